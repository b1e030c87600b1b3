"""Finding phrases among a batch's units, in a time that does not grow with the list."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpus_platform.core.compiled import I64, U64, I64Matrix, kernel, subroutine
from corpus_platform.core.hashing import GOLDEN, scramble
from corpus_platform.text.units import Units, split_units

_OPENING_SHIFT, _SECOND_SHIFT = np.uint64(64 - 14), np.uint64(64 - 6)


@dataclass(frozen=True)
class PhraseIndex:
    """A hash table of every start of a phrase, behind a filter on its first two units."""

    openings: U64
    keys: U64
    numbers: I64
    """The phrase that ends at each key, or -1."""

    @classmethod
    def of(cls, phrases: pa.Array) -> PhraseIndex:
        units = split_units(phrases)
        return cls(*_build(units.hashes, units.offsets))

    def find(self, units: Units) -> tuple[I64, I64]:
        """The document and the phrase of each match."""
        found = _find(units.hashes, units.offsets, self.openings, self.keys, self.numbers)
        return found[:, 0], found[:, 1]


@kernel
def _build(hashes: U64, offsets: I64) -> tuple[U64, U64, I64]:
    size = 16
    while size < 2 * len(hashes):
        size *= 2
    openings = np.zeros(1 << 14, np.uint64)
    keys, numbers = np.zeros(size, np.uint64), np.full(size, -1, np.int64)
    for phrase in range(len(offsets) - 1):
        words = hashes[offsets[phrase] : offsets[phrase + 1]]
        if not len(words):
            continue
        second = np.uint64(1) << (words[1] >> _SECOND_SHIFT) if len(words) > 1 else ~np.uint64(0)
        openings[words[0] >> _OPENING_SHIFT] |= second
        key, slot = GOLDEN, np.int64(0)
        for word in words:
            key = scramble(key ^ word)
            slot = np.int64(key >> np.uint64(1)) & (size - 1)
            while keys[slot] and keys[slot] != key:
                slot = (slot + 1) & (size - 1)
            keys[slot] = key
        numbers[slot] = phrase
    return openings, keys, numbers


@kernel
def _find(hashes: U64, offsets: I64, openings: U64, keys: U64, numbers: I64) -> I64Matrix:
    found = [(0, 0)]  # Gives the list its type.
    mask = len(keys) - 1
    for doc in range(len(offsets) - 1):
        text = hashes[offsets[doc] : offsets[doc + 1]]
        start = _next_opening(text, 0, openings)
        while start < len(text):
            key = GOLDEN
            for at in range(start, len(text)):
                key = scramble(key ^ text[at])
                slot = np.int64(key >> np.uint64(1)) & mask
                while keys[slot] and keys[slot] != key:
                    slot = (slot + 1) & mask
                if not keys[slot]:
                    break
                if numbers[slot] >= 0:
                    found.append((doc, numbers[slot]))
            start = _next_opening(text, start + 1, openings)
    return np.asarray(found)[1:]


@subroutine
def _next_opening(text: U64, start: int, openings: U64) -> int:
    """Where a phrase may start, as the last unit always may."""
    while start + 1 < len(text):
        first, second = text[np.uint64(start)], text[np.uint64(start + 1)]
        if openings[first >> _OPENING_SHIFT] >> (second >> _SECOND_SHIFT) & np.uint64(1):
            break
        start += 1
    return start
