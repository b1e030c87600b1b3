"""Looking up every unit of a batch in a short word list."""

from dataclasses import dataclass

import numpy as np

from corpus_platform.core.compiled import U8, U64, kernel
from corpus_platform.text.units import Units, unit_hashes

_SLOT_BITS = 14


@dataclass(frozen=True)
class WordList:
    """Up to 255 units, in a table without collisions, so that a look-up is one comparison."""

    keys: U64
    numbers: U8
    shift: int

    @classmethod
    def of(cls, words: str) -> WordList:
        hashes = unit_hashes(words)
        for shift in range(64 - _SLOT_BITS + 1):
            slots = hashes >> np.uint64(shift) & np.uint64((1 << _SLOT_BITS) - 1)
            if len(set(slots.tolist())) == len(hashes) < 256:
                keys = np.zeros(1 << _SLOT_BITS, np.uint64)
                numbers = np.zeros(1 << _SLOT_BITS, np.uint8)
                keys[slots], numbers[slots] = hashes, np.arange(1, len(hashes) + 1)
                return cls(keys, numbers, shift)
        raise ValueError("a word list holds at most 255 distinct words")

    def find(self, units: Units) -> U8:
        """For each unit its place in the list, counted from 1, or 0."""
        return _find(units.hashes, self.keys, self.numbers, self.shift)


@kernel
def _find(hashes: U64, keys: U64, numbers: U8, shift: int) -> U8:
    found = np.empty(len(hashes), np.uint8)
    mask = np.uint64(len(keys) - 1)
    for unit in range(len(hashes)):
        slot = hashes[unit] >> np.uint64(shift) & mask
        found[unit] = numbers[slot] * (keys[slot] == hashes[unit])
    return found
