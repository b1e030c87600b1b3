import functools
from itertools import pairwise

import orjson
import pyarrow as pa
import sentencepiece
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.tokenizing.files import JSON, MODEL, complete_files
from corpus_platform.tokenizing.merging import Merges
from corpus_platform.tokenizing.settings import TokenizerSettings
from corpus_platform.tokenizing.training import train_model
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.tokenizing.models import TRAINING_TEXTS


@functools.cache
def encoders():
    model = train_model(TRAINING_TEXTS, TokenizerSettings())
    definition = orjson.loads(complete_files({MODEL: model}, None)[0][JSON])
    return Merges.of(definition), sentencepiece.SentencePieceProcessor(model_proto=model)


PARTS = st.sampled_from([*"a =\t\n的𠮷\0", *bilingual(2), "the", " the river", "</s>", "=" * 300])


@given(st.lists(st.lists(PARTS).map("".join)))
def test_encoding_gives_the_librarys_ids(texts):
    ours, library = encoders()
    ids, offsets = ours.encode(pa.array(texts, pa.string()))
    assert [ids[a:b].tolist() for a, b in pairwise(offsets)] == list(map(library.encode, texts))
