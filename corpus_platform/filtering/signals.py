"""Every built-in signal, measured over one batch of units."""

import functools

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import TEXT
from corpus_platform.core.resources import Resource
from corpus_platform.filtering.language import identify, language_columns
from corpus_platform.filtering.language_model import apply_model
from corpus_platform.filtering.lines import measure_lines
from corpus_platform.filtering.phrase_index import PhraseIndex
from corpus_platform.filtering.phrases import PHRASES, measure_phrases
from corpus_platform.filtering.repetition import measure_repetition
from corpus_platform.filtering.spam import TERMS, measure_spam
from corpus_platform.filtering.words import measure_words
from corpus_platform.text.stop_words import stop_words
from corpus_platform.text.units import Units


def measure(units: Units, language_model: Resource | None = None) -> dict[str, pa.Array]:
    stop_numbers = stop_words().find(units)
    verdicts = identify(units, stop_numbers)
    if language_model:
        apply_model(units, verdicts, language_model)
    docs, found = _index().find(units)
    is_spam = found >= len(PHRASES)
    measures = (
        measure_words(units, stop_numbers)
        | measure_lines(units)
        | measure_repetition(units)
        | measure_phrases(units, docs[~is_spam], found[~is_spam])
        | measure_spam(units, docs[is_spam], found[is_spam] - len(PHRASES))
    )
    return language_columns(units, verdicts) | {
        name: pa.array(values, mask=np.isnan(values))
        if values.dtype == np.float32
        else pa.array(values.astype(np.int32))
        for name, values in measures.items()
    }


@functools.cache
def _index() -> PhraseIndex:
    """One for both lists, so that the units are read once."""
    return PhraseIndex.of(pa.array([*PHRASES, *TERMS], TEXT))
