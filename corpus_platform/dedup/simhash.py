"""SimHash: 64 bits per document, in which similar texts differ little."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import numbers
from corpus_platform.core.compiled import I64, U64, U8Matrix, kernel
from corpus_platform.core.hashing import GOLDEN, scramble
from corpus_platform.dedup.minhash import ALL_BANDS
from corpus_platform.text.units import Units

BITS = 64
# Keys of three blocks have some 32 bits, so buckets stay small among billions of documents.
_BLOCKS_PER_KEY = 3
_LOW_BITS = np.uint64(0x0101010101010101)


@dataclass(frozen=True)
class SimHash:
    """Matches documents within a Hamming distance. Every such pair shares a key."""

    distance: int
    width: ClassVar[int] = BITS

    @property
    def bands(self) -> int:
        return math.comb(self.distance + _BLOCKS_PER_KEY, _BLOCKS_PER_KEY)

    @property
    def needed(self) -> int:
        return BITS - self.distance

    @property
    def exact_only(self) -> bool:
        return False

    def values(self, fingerprints: pa.Table) -> U8Matrix:
        return np.unpackbits(numbers(fingerprints["simhash"]).view(np.uint8)).reshape(-1, BITS)

    def keys(self, values: U8Matrix, chosen: slice = ALL_BANDS) -> U64:
        blocks = self.distance + _BLOCKS_PER_KEY
        masks = [sum(1 << bit for bit in range(block, BITS, blocks)) for block in range(blocks)]
        bands = np.array([sum(some) for some in combinations(masks, _BLOCKS_PER_KEY)], np.uint64)
        return bands[chosen, None] & np.packbits(values).view(np.uint64)

    def similarity(self, matching: Any) -> Any:
        """The share of equal bits."""
        return matching / BITS


def simhash(units: Units, shingle: int) -> U64:
    return _simhash(units.hashes, units.offsets, shingle)


@kernel
def _simhash(hashes: U64, offsets: I64, shingle: int) -> U64:
    prints = np.zeros(len(offsets) - 1, np.uint64)
    # Each byte of a lane counts one bit, so eight additions count all 64.
    lanes, ones = np.zeros(8, np.uint64), np.zeros(BITS, np.int64)
    for doc in range(len(prints)):
        words = hashes[offsets[doc] : offsets[doc + 1]]
        size = min(shingle, len(words))
        count = len(words) - size + 1
        ones[:] = 0
        for first in range(0, count, 255):
            lanes[:] = 0
            for start in range(first, min(first + 255, count)):
                value = np.uint64(0)
                for at in range(start, start + size):
                    value = value * GOLDEN + words[np.uint64(at)]
                value = scramble(value)
                for lane in range(8):
                    lanes[lane] += value >> np.uint64(lane) & _LOW_BITS
            for bit in range(BITS):
                ones[bit] += np.int64(lanes[bit & 7] >> np.uint64(bit & 56) & np.uint64(255))
        for bit in range(BITS):
            prints[doc] |= np.uint64(2 * ones[bit] > count) << np.uint64(bit)
    return prints
