"""Signals from counts of characters and units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_platform.core.arrays import byte_lengths
from corpus_platform.core.compiled import I32, I64, U8, U32, I64Matrix, kernel
from corpus_platform.text import tables
from corpus_platform.text.tables import (
    CJK_BITS,
    LATIN_BITS,
    LETTER_BITS,
    OTHER_SCRIPT_BITS,
    SPACED_LETTER_BITS,
)
from corpus_platform.text.units import Units

Measures = dict[str, NDArray[Any]]


def ratio(part: NDArray[Any], total: NDArray[Any]) -> NDArray[np.float32]:
    """NaN, which is stored as null, where the total is zero."""
    quotient: NDArray[np.float64] = part / np.where(total > 0, total, np.nan)
    return quotient.astype(np.float32)


def measure_words(units: Units, stop_numbers: U8) -> Measures:
    chars, words = np.diff(units.point_offsets), np.diff(units.offsets)
    visible = chars - units.count(1 << tables.SPACE | 1 << tables.NEWLINE)
    with_letter, spaced, spaced_chars, longest, stops, distinct_stops, capitalised = _count_words(
        units.starts, units.ends, units.kinds, units.classes, stop_numbers, units.offsets
    ).T
    scripts = np.array([units.count(bits) for bits in (LATIN_BITS, CJK_BITS, OTHER_SCRIPT_BITS)])
    letters = scripts.sum(axis=0)
    # Measures of words mean little in a text where words are the exception.
    worded = spaced * (2 * spaced >= with_letter)
    special = 1 << tables.OPERATOR | 1 << tables.SYMBOL | 1 << tables.GARBLED
    return {
        "chars": chars,
        "bytes": byte_lengths(units.texts),
        "words": words,
        "mean_word_length": ratio(spaced_chars, worded),
        "longest_word": longest,
        "alpha_word_ratio": ratio(with_letter, words),
        "capitalised_word_ratio": ratio(capitalised, worded),
        "stop_words": distinct_stops,
        "stop_word_ratio": ratio(stops, with_letter),
        "letter_ratio": ratio(letters, visible),
        "digit_ratio": ratio(units.count(1 << tables.DIGIT), visible),
        "uppercase_ratio": ratio(units.count(1 << tables.LATIN_UPPER), letters),
        "special_char_ratio": ratio(units.count(special), visible),
        "garbled_char_ratio": ratio(units.count(1 << tables.GARBLED), visible),
        "foreign_char_ratio": ratio(letters - scripts.max(axis=0), letters),
        "newline_ratio": ratio(units.count(1 << tables.NEWLINE), words),
    }


@kernel
def _count_words(
    starts: I32, ends: I32, kinds: U32, classes: U8, stop_numbers: U8, offsets: I64
) -> I64Matrix:
    counts = np.zeros((len(offsets) - 1, 7), np.int64)
    last_seen_in = np.full(256, -1, np.int64)
    for doc in range(len(counts)):
        with_letter = spaced = spaced_chars = longest = stops = distinct = capitalised = 0
        for unit in range(np.uint64(offsets[doc]), np.uint64(offsets[doc + 1])):
            length = ends[unit] - starts[unit]
            is_spaced = kinds[unit] & SPACED_LETTER_BITS != 0
            with_letter += kinds[unit] & LETTER_BITS != 0
            spaced += is_spaced
            spaced_chars += length * is_spaced
            longest = max(longest, length)
            capitalised += classes[np.uint32(starts[unit])] == tables.LATIN_UPPER
            stops += stop_numbers[unit] != 0
            last_seen_in[stop_numbers[unit]] = doc
        for number in range(1, 256):
            distinct += last_seen_in[number] == doc
        for column, count in enumerate(
            (with_letter, spaced, spaced_chars, longest, stops, distinct, capitalised)
        ):
            counts[doc, column] = count
    return counts
