"""Cleaning and masking for text that is compared with documents, such as a benchmark's items."""

from collections.abc import Sequence

import pyarrow as pa

from corpus_platform.cleaning.clean import clean
from corpus_platform.cleaning.pii.finder import Finder
from corpus_platform.cleaning.pii.masking import replace_finds
from corpus_platform.cleaning.pii.names import NameModel
from corpus_platform.cleaning.pii.settings import PiiSettings
from corpus_platform.cleaning.settings import CleaningSettings


def prepare(
    texts: pa.Array,
    cleaning: CleaningSettings | None,
    pii: PiiSettings | None,
    name_models: Sequence[NameModel] = (),
) -> pa.Array:
    """The texts as the `cleaned` stage would store them."""
    if cleaning:
        texts = clean(texts, cleaning, all_code=False).texts
    if pii:
        texts = replace_finds(texts, Finder(pii.kinds("mask", "drop"), name_models)(texts).finds)
    return texts
