"""Text as its letters and digits alone, and finding n-grams in it.

Case, width, spacing, punctuation and the Chinese script are gone, so no change to them can hide a
match. A Han character takes three bytes and a Latin letter one, so an n-gram of so many bytes is
about as telling in either language.
"""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import offsets_of, text_buffers
from corpus_platform.core.compiled import I32, I64, U8, U32, U64, kernel
from corpus_platform.core.hashing import GOLDEN
from corpus_platform.text.simplified import simplified_table
from corpus_platform.text.tables import CLASS_SHIFT, DIGIT, FOLD_MASK
from corpus_platform.text.utf8 import decode_at

# 13 English words, or 20 Han characters.
LONG_SENTENCE = 60
SENTENCE_END = re.compile("[.!?]+[\"')]*\\s|\n|。|！|？".encode())


@dataclass(frozen=True)
class Letters:
    data: U8
    offsets: I64
    """Text `t` is `data[offsets[t]:offsets[t + 1]]`."""
    origins: I32
    """For each byte of `data`, where its character starts in `source`."""
    source: U8
    source_offsets: I64

    @classmethod
    def of(cls, texts: pa.Array) -> Letters:
        source, source_offsets = text_buffers(texts)
        return cls(*_letters(source, source_offsets, simplified_table()), source, source_offsets)

    def owners(self, places: I64) -> I64:
        return np.searchsorted(self.offsets, places, "right") - 1

    def span_in_text(self, text: int, start: int, end: int) -> tuple[int, int]:
        """The bytes of the text that these letters came from."""
        first, last, base = self.origins[start], self.origins[end - 1], self.source_offsets[text]
        return int(first - base), int(last - base) + decode_at(self.source, last)[1]

    def sentence_offsets(self) -> I64:
        ends = [found.end() for found in SENTENCE_END.finditer(self.source.data)]
        return np.union1d(self.offsets, np.searchsorted(self.origins, np.array(ends, np.int32)))


def tiles(offsets: I64, size: int) -> tuple[I64, I64]:
    """N-grams that cover each range, the last flush with its end: their ranges, and starts."""
    lengths = np.diff(offsets)
    counts = np.where(lengths >= size, -(-lengths // size), 0)
    owners = np.repeat(np.arange(len(counts)), counts)
    steps = np.arange(len(owners)) - offsets_of(counts)[owners]
    return owners, np.minimum(offsets[owners] + steps * size, offsets[owners + 1] - size)


class Grams:
    """A set of n-grams of one size, numbered in the order of their hashes."""

    def __init__(self, hashes: U64, size: int) -> None:
        self.size = size
        self.keys, self.numbers = np.unique(hashes, return_inverse=True)
        # Most positions end at one bit of a sieve that fits the processor's cache.
        bits = max(len(self.keys).bit_length(), 10)
        slots = self.keys >> np.uint64(64 - bits - 5)
        self._sieve = np.zeros(1 << bits, np.uint32)
        masks = np.uint32(1) << (slots & np.uint64(31)).astype(np.uint32)
        words = (slots >> np.uint64(5)).astype(np.int64)
        np.bitwise_or.at(self._sieve, words, masks)
        self._firsts = offsets_of(np.bincount(words, minlength=1 << bits))
        self._shift = 64 - bits - 5

    def find(self, letters: Letters) -> tuple[I64, I64]:
        """The number and the start of each occurrence, in order."""
        return _find(
            letters.data, letters.offsets, self.size,
            self.keys, self._sieve, self._firsts, self._shift,
        )  # fmt: skip


@kernel
def _letters(source: U8, source_offsets: I64, table: U32) -> tuple[U8, I64, I32]:
    # Folding can widen a character.
    data, origins = np.empty(2 * len(source) + 3, np.uint8), np.empty(2 * len(source) + 3, np.int32)
    offsets, size = np.zeros(len(source_offsets), np.int64), np.uint64(0)
    one, two = np.uint64(1), np.uint64(2)
    for text in range(len(offsets) - 1):
        position, end = source_offsets[text], source_offsets[text + 1]
        while position < end:
            point, width = decode_at(source, position)
            entry = table[np.uint64(point)]
            folded, is_letter = entry & FOLD_MASK, np.uint64(entry >> CLASS_SHIFT >= DIGIT)
            origins[size] = position
            if folded < 0x80:
                data[size] = folded
                size += is_letter
            else:
                origins[size + one] = origins[size + two] = position
                data[size], data[size + one] = 0xC0 | folded >> 6 & 0x3F, 0x80 | folded & 0x3F
                data[size + two] = 0x80 | folded >> 12 & 0x7F
                size += is_letter * (two + np.uint64(folded >= 0x800))
            position += width
        offsets[text + 1] = size
    return data[:size], offsets, origins[:size]


@kernel
def gram_hashes(data: U8, starts: I64, size: int) -> U64:
    hashes = np.zeros(len(starts), np.uint64)
    for gram in range(len(starts)):
        for byte in data[starts[gram] : starts[gram] + size]:
            hashes[gram] = (hashes[gram] + byte) * GOLDEN
    return hashes


@kernel
def _find(
    data: U8, offsets: I64, size: int, keys: U64, sieve: U32, firsts: I64, shift: int
) -> tuple[I64, I64]:
    numbers, starts, count = np.empty(len(data), np.int64), np.empty(len(data), np.int64), 0
    leaving = np.uint64(1)
    for _ in range(size):
        leaving *= GOLDEN
    for text in range(len(offsets) - 1):
        letters, value = data[offsets[text] : offsets[text + 1]], np.uint64(0)
        for byte in letters[: size - 1]:
            value = (value + byte) * GOLDEN
        entering = letters[size - 1 :]
        for at in range(len(entering)):
            value = (value + entering[at]) * GOLDEN
            slot = value >> np.uint64(shift)
            word = slot >> np.uint64(5)
            if sieve[word] >> (slot & np.uint64(31)) & np.uint64(1):
                for number in range(firsts[word], firsts[word + np.uint64(1)]):
                    if keys[number] == value:
                        numbers[count], starts[count] = number, offsets[text] + at
                        count += 1
            value -= letters[at] * leaving
    return numbers[:count], starts[:count]
