"""MinHash sketches, and the bands that find similar ones.

Each shingle is hashed once into one of 256 bins, and each bin keeps its minimum; further rounds
with new hashes fill the bins that stayed empty. That estimates Jaccard similarity at least as well
as 256 permutations (standard error 0.03 or less) for the price of one. A bin stores eight bits.
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import byte_matrix
from corpus_platform.core.compiled import I64, U64, U8Matrix, kernel, subroutine
from corpus_platform.core.hashing import GOLDEN, scramble
from corpus_platform.text.units import Units

BINS = 256
_WORDS = BINS // 8
SKETCH = pa.binary(BINS)
MIN_RECALL = 0.95
ALL_BANDS = slice(None)
_EMPTY = np.uint64(2**64 - 1)
_ROUND_SHIFT = np.uint64(48)
_ROUNDS_BEFORE_SIFTING = 12


@dataclass(frozen=True)
class Banding:
    bands: int
    rows: int

    @classmethod
    def for_threshold(cls, threshold: float) -> Banding:
        """The longest bands that still pair 95% of the documents exactly at the threshold."""
        options = (cls(BINS // rows, rows) for rows in range(32, 0, -1))
        return next(option for option in options if option.recall(threshold) >= MIN_RECALL)

    def recall(self, similarity: float) -> float:
        """The chance that a pair shares a band."""
        return 1 - (1 - similarity**self.rows) ** self.bands

    def keys(self, sketches: U8Matrix, chosen: slice = ALL_BANDS) -> U64:
        """One row of keys per band."""
        first, end, _ = chosen.indices(self.bands)
        words = sketches.ravel().view(np.uint64)
        return _band_keys(words, first, end, self.rows).reshape(end - first, -1)


@dataclass(frozen=True)
class MinHash:
    """Matches documents that share a band, and whose sketches then reach the threshold."""

    threshold: float
    banding: Banding
    width: ClassVar[int] = BINS

    @property
    def bands(self) -> int:
        return self.banding.bands

    @property
    def needed(self) -> int:
        return bins_needed(self.threshold)

    @property
    def exact_only(self) -> bool:
        return self.threshold == 1

    def values(self, fingerprints: pa.Table) -> U8Matrix:
        return byte_matrix(fingerprints["sketch"])

    def keys(self, values: U8Matrix, chosen: slice = ALL_BANDS) -> U64:
        return self.banding.keys(values, chosen)

    def similarity(self, matching: Any) -> Any:
        return similarity(matching)

    def removal(self, jaccard: float) -> float:
        """The chance that a pair is matched, if bins agree independently."""
        if self.exact_only:
            return float(jaccard == 1)
        agrees = jaccard + (1 - jaccard) / 256
        return sum(
            math.comb(BINS, bins)
            * agrees**bins
            * (1 - agrees) ** (BINS - bins)
            * self.banding.recall(bins / BINS)
            for bins in range(self.needed, BINS + 1)
        )


def sketch(units: Units, shingle: int) -> pa.Array:
    """Zeros for a document without units. One shorter than a shingle is a single shingle."""
    sketches = _sketch(units.hashes, units.offsets, shingle)
    return pa.Array.from_buffers(SKETCH, len(units), [None, pa.py_buffer(sketches)])


def similarity(matching_bins: Any) -> Any:
    """Jaccard similarity, allowing for the bins that match by chance."""
    return (matching_bins - 1) / (BINS - 1)


def bins_needed(threshold: float) -> int:
    return int(np.ceil(threshold * (BINS - 1) + 1))


@kernel
def _sketch(hashes: U64, offsets: I64, shingle: int) -> U8Matrix:
    sketches = np.zeros((len(offsets) - 1, BINS), np.uint8)
    most = 0
    for doc in range(len(sketches)):
        most = max(most, offsets[doc + 1] - offsets[doc])
    shingles, minima = np.empty(most, np.uint64), np.empty(BINS, np.uint64)
    recent = np.zeros(4096, np.uint64)
    for doc in range(len(sketches)):
        words = hashes[offsets[doc] : offsets[doc + 1]]
        if not len(words):
            continue
        count = _hash_shingles(words, min(shingle, len(words)), shingles)
        minima[:] = _EMPTY
        turn = filled = 0
        while filled < BINS:
            _throw(shingles, count, np.uint64(turn), minima)
            while filled < BINS and minima[filled] != _EMPTY:
                filled += 1
            turn += 1
            if turn == _ROUNDS_BEFORE_SIFTING and count > BINS:
                count = _drop_repeats(shingles[:count], recent)
        for bin_ in range(BINS):
            sketches[doc, bin_] = minima[bin_] * GOLDEN >> np.uint64(56)
    return sketches


@subroutine
def _hash_shingles(words: U64, size: int, shingles: Any) -> int:
    rolling, leaving = np.uint64(0), np.uint64(1)
    for word in words[: size - 1]:
        rolling, leaving = rolling * GOLDEN + word, leaving * GOLDEN
    entering = words[size - 1 :]
    for index in range(len(entering)):
        rolling = rolling * GOLDEN + entering[index]
        # Odd, so that its multiples reach every bin.
        shingles[index] = rolling ^ rolling >> np.uint64(32) | np.uint64(1)
        rolling -= words[index] * leaving
    return len(entering)


@subroutine
def _throw(shingles: U64, count: int, turn: Any, minima: Any) -> None:
    """One round. A later round never displaces an earlier one."""
    factor = scramble(turn + GOLDEN) | np.uint64(1)
    for index in range(count):
        drawn = shingles[np.uint64(index)] * factor
        bin_, value = drawn >> np.uint64(56), drawn << np.uint64(8) >> np.uint64(16)
        minima[bin_] = min(minima[bin_], turn << _ROUND_SHIFT | value)


@subroutine
def _drop_repeats(shingles: Any, recent: Any) -> int:
    """Without this, a long text that says one thing would be read in a thousand rounds."""
    recent[:] = 0
    kept = 0
    for shingle in shingles:
        slot = shingle * GOLDEN >> np.uint64(52)
        shingles[kept] = shingle
        kept += recent[slot] != shingle
        recent[slot] = shingle
    return kept


@kernel
def _band_keys(words: U64, first: int, end: int, rows: int) -> U64:
    """The sketches come as words, so that a band is read eight bins at a time."""
    count = len(words) // _WORDS
    keys = np.zeros((end - first) * count, np.uint64)
    # A few documents at a time, so that they stay in the processor's cache from band to band.
    for block in range(0, count, 64):
        for band in range(first, end):
            for start in range(band * rows, (band + 1) * rows, 8):
                last, shift = min(start + 8, (band + 1) * rows) - 1, np.uint64(8 * (start & 7))
                for doc in range(block, min(block + 64, count)):
                    low = words[np.uint64(doc * _WORDS + (start >> 3))] >> shift
                    high = words[np.uint64(doc * _WORDS + (last >> 3))] << np.uint64(1)
                    bins = (low | high << np.uint64(63) - shift) << np.uint64(
                        56 - 8 * (last - start)
                    )
                    at = np.uint64((band - first) * count + doc)
                    keys[at] = (keys[at] + (bins ^ bins >> np.uint64(32))) * GOLDEN
    return keys
