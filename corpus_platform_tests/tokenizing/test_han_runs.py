import functools

import numpy as np
import pyarrow as pa
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.tokenizing.encoding import Encoder
from corpus_platform.tokenizing.files import JSON, complete_files

# The vocabulary joins some of these to a space, a letter or one another, and leaves others alone.
WORDS = ["中文", " 的", "a国", "民b", "的", "人", "一二三", "，", "の字"]
LETTERS = "中文的国民人一二三四龥龦㐀𠮷，の字ab'1 \n"


@functools.cache
def tokenizers_of(words):
    reference = tokenizers.ByteLevelBPETokenizer()
    reference.train_from_iterator(words * 3, 400, special_tokens=["</s>"], show_progress=False)
    files, vocabulary = complete_files({JSON: reference.to_str().encode()}, None)
    return reference, Encoder(files, vocabulary, "tokenizers", fast=True)


@given(st.lists(st.text(LETTERS, max_size=60), min_size=1))
def test_the_shortcut_gives_the_librarys_ids(texts):
    reference, encoder = tokenizers_of(tuple(WORDS))
    assert encoder._han
    found = encoder.encode(pa.array(texts)).to_pylist()
    assert [np.frombuffer(ids, "<u2")[:-1].tolist() for ids in found] == [
        reference.encode(text).ids for text in texts
    ]
