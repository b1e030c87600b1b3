"""Each document as a list of hashed sentences, from which passages of any size are composed.

A sentence's hash is that of its folded letters and digits alone.
"""

import functools
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpus_platform.core.arrays import Column, text_array, text_buffers
from corpus_platform.core.compiled import I64, U8, U32, kernel, subroutine
from corpus_platform.core.hashing import scramble
from corpus_platform.text.simplified import simplified_table
from corpus_platform.text.tables import (
    CLASS_SHIFT,
    CLASSES,
    DIGIT,
    FOLD_MASK,
    FULL_STOP,
    HAN,
    LATIN_LOWER,
    LATIN_UPPER,
    NEWLINE,
    SPACE,
    character_table,
)
from corpus_platform.text.utf8 import decode_at

# `start` and `end` count bytes in the document. `size` is in thirds of a word.
SENTENCE = np.dtype(
    [("hash", "<u8"), ("start", "<u4"), ("end", "<u4"), ("size", "<u2"), ("flags", "u1")]
)
Records = Annotated[NDArray[np.void], SENTENCE, 1]
WORD, HAN_CHARACTER, MAX_SIZE = 3, 2, 0xFFFF
OPENS_LINE, PROTECTED, ENDS_WITH_STOP, HAS_SIGNS, HAS_DIGITS, OPENS_LOW = 1, 2, 4, 8, 16, 32
# Set later, on a sentence that occurs once in the corpus.
UNIQUE = 64

# A line with a sign of notation for every so many characters is code or a formula.
_CHARACTERS_PER_NOTATION = 40
_CONSONANTS = sum(1 << (ord(letter) & 31) for letter in "bcdfghjklmnpqrstvwxz")
# A character's tally has a field of 16 bits for each thing that a sentence counts, and then flags.
_WORD, _HAN, _NOTATION = (1 << 16 * field for field in range(3))
_DIGIT, _SIGN, _CLOSER, _STOP = (1 << bit for bit in range(56, 60))
_BREAKS = -(1 << 63)
# No letter lies beyond, nor any other character that matters here.
_POINTS = 0x33500


@dataclass(frozen=True)
class Sentences:
    """Document `d` has `table[offsets[d]:offsets[d + 1]]`."""

    table: Records
    offsets: I64

    @classmethod
    def of(cls, column: Column) -> Sentences:
        data, offsets = text_buffers(column)
        return cls(data.view(SENTENCE), offsets // SENTENCE.itemsize)

    def column(self) -> pa.Array:
        offsets = self.offsets * SENTENCE.itemsize
        return text_array(self.table.view(np.uint8), offsets, pa.large_binary())


def sentences(texts: pa.Array, *, fold_traditional: bool = False) -> pa.Array:
    """Per document, its `SENTENCE` records as bytes. Blank lines belong to no sentence."""
    data, offsets = text_buffers(texts)
    records, bounds = _split(data, offsets, *_tables(fold_traditional))
    # A copy frees the room that the kernel set aside for the worst case.
    return Sentences(records.view(np.uint8).copy().view(SENTENCE), bounds).column()


@functools.cache
def _tables(fold_traditional: bool) -> tuple[U32, I64]:
    """By character its class; and in turn its tally and, for a letter, a random number."""
    table = simplified_table() if fold_traditional else character_table()
    kinds, by_class = table[:_POINTS] >> CLASS_SHIFT, np.zeros(CLASSES, np.int64)
    by_class[DIGIT:HAN], by_class[HAN:] = _WORD, _HAN
    by_class[[DIGIT, FULL_STOP, NEWLINE]] |= [_DIGIT, _STOP | _BREAKS, _BREAKS]
    traits = np.zeros(2 * len(table), np.int64)
    tallies, numbers = traits[: 2 * _POINTS].reshape(-1, 2).T
    tallies[:] = by_class[kinds]
    tallies[[*map(ord, "{}\\=^$"), *range(0x2200, 0x2300)]] |= _NOTATION
    tallies[[*map(ord, "|｜·•»›©®@")]] |= _SIGN
    tallies[[*map(ord, "\"'”’」』）)]】")]] |= _CLOSER
    letters = ((table[:_POINTS] & FOLD_MASK) * (kinds >= DIGIT)).astype(np.uint64)
    numbers[:] = scramble(letters).view(np.int64)
    return table, traits


@kernel
def _split(data: U8, byte_offsets: I64, table: U32, traits: I64) -> tuple[Records, I64]:
    offsets = np.zeros(len(byte_offsets), np.int64)
    records, count = np.empty(len(data) // 2 + len(offsets), SENTENCE), 0
    for doc in range(len(offsets) - 1):
        base, last, fenced = byte_offsets[doc], byte_offsets[doc + 1], False
        at = base
        while at < last:
            line, first_sentence, notation, ends_line = at, count, 0, False
            while not ends_line:
                end, value, size, marks, flags = _sentence(data, table, traits, at, last)
                after = end
                while after < last and _class_at(data, table, after) == SPACE:
                    after += decode_at(data, after)[1]
                ends_line = after == last or data[after] == ord("\n")
                if end > at:
                    record = records[count]
                    record["hash"], record["size"] = value, size
                    record["start"], record["end"] = at - base, end - base
                    record["flags"] = flags | (OPENS_LINE if at == line else 0)
                    count += 1
                notation += marks
                at = after + ends_line
            if count > first_sentence:
                is_fence, is_notation = _read_line(data, line, end, notation)
                if fenced | is_fence | is_notation:
                    for sentence in range(first_sentence, count):
                        records[sentence]["flags"] |= PROTECTED
                fenced ^= is_fence
        offsets[doc + 1] = count
    return records[:count], offsets


@subroutine
def _sentence(
    data: U8, table: U32, traits: I64, start: int, last: int
) -> tuple[int, int, int, int, int]:
    """Its end without trailing space, its hash and size, its signs of notation, and its flags."""
    at, value, total, tally, seen, flags = start, 0, 0, 0, 0, 0
    while at < last and not flags:
        # Only a stop or a line's end takes a branch, since most others would be mispredicted.
        while True:
            point, width = decode_at(data, at)
            previous, tally = tally, traits[np.uint64(2 * point)]
            letter = traits[np.uint64(2 * point + 1)]
            value = (value ^ letter) * (letter | 1)
            total, seen, at = total + (tally & ~(previous & _WORD)), seen | tally, at + width
            if tally < 0 or at >= last:
                break
        if point == ord("\n"):
            at -= 1
            break
        if tally & _STOP:
            stop = at - width
            while at < last:
                point, width = decode_at(data, at)
                if not traits[np.uint64(2 * point)] & (_STOP | _CLOSER):
                    break
                at += width
            is_plain = previous & _HAN or at == last or data[at] == ord("\n") or data[stop] > 127
            if is_plain or _ends_sentence(data, table, start, stop, at, last):
                flags = ENDS_WITH_STOP
    while not flags and at > start and _class_at(data, table, _before(data, at)) == SPACE:
        at = _before(data, at)
    # Menus and footers open with a capital or a Han character, and code seldom does.
    flags |= OPENS_LOW * ((data[start] < 128) & (np.uint8(data[start] - ord("A")) >= 26))
    flags |= HAS_DIGITS * (seen & _DIGIT > 0) | HAS_SIGNS * (seen & _SIGN > 0)
    size = WORD * (total % _HAN) + HAN_CHARACTER * (total % _NOTATION // _HAN)
    # In a longer one the fields may have run into each other.
    size = min(size, MAX_SIZE) if at - start < _HAN else MAX_SIZE
    return at, value, size, total % _DIGIT // _NOTATION, flags


@subroutine
def _ends_sentence(data: U8, table: U32, start: int, stop: int, after: int, last: int) -> bool:
    """An ASCII stop also stands in decimals, URLs and abbreviations."""
    point, width = decode_at(data, after)
    following = table[point] >> CLASS_SHIFT
    if following != SPACE:
        return bool(following >= HAN)
    if after + width < last and _class_at(data, table, after + width) == LATIN_LOWER:
        return False
    # An initial, or a title such as Mrs: a capital, and then no vowel.
    word = stop
    while word > start and data[word - 1] >> 5 == 3 and _CONSONANTS >> (data[word - 1] & 31) & 1:
        word -= 1
    if word == start or data[stop] != ord("."):
        return True
    capital = _before(data, word)
    is_inner = capital > start and _class_at(data, table, _before(data, capital)) >= DIGIT
    return is_inner or _class_at(data, table, capital) != LATIN_UPPER


@subroutine
def _class_at(data: U8, table: U32, at: int) -> int:
    return int(table[np.uint64(decode_at(data, at)[0])] >> CLASS_SHIFT)


@subroutine
def _before(data: U8, at: int) -> int:
    """Where the previous character starts."""
    at -= 1
    while data[at] >> 6 == 2:
        at -= 1
    return at


@subroutine
def _read_line(data: U8, start: int, end: int, notation: int) -> tuple[bool, bool]:
    """Whether it is a fence; and whether it is code, a formula, a table's row or a heading."""
    characters, at = 0, start
    for place in range(start, end if notation else start):
        characters += data[np.uint64(place)] >> 6 != 2
    while data[at] <= ord(" ") and at < end - 1:
        at += 1
    first, second, third = data[at], data[min(at + 1, end - 1)], data[min(at + 2, end - 1)]
    is_fence = (first == ord("`")) & (second == first) & (third == first) & (at + 2 < end)
    is_comment = (first == ord("#")) | (first == ord("/")) & (second == first) & (at + 1 < end)
    is_formula = (notation > 0) & (notation * _CHARACTERS_PER_NOTATION >= characters)
    is_indented = (data[start] == ord("\t")) | (at - start >= 4)
    is_statement = (data[end - 1] == ord(";")) & (data[max(end - 2, start)] == ord(")"))
    is_row = (data[start] == ord("|")) & (data[end - 1] == ord("|"))
    return is_fence, is_comment | is_formula | is_indented | is_statement | is_row
