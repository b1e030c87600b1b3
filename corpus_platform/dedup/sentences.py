"""Each document as a list of hashed sentences, from which passages of any size are composed.

A sentence's hash is that of its folded letters and digits alone.
"""

import functools
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpus_platform.core.arrays import Column, text_array, text_buffers
from corpus_platform.core.compiled import I64, U8, U32, U64, kernel, subroutine
from corpus_platform.core.hashing import lottery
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

_NOTATION, _SIGN, _CLOSER = 1, 2, 4
# A line with a sign of notation for every so many characters is code or a formula.
_CHARACTERS_PER_NOTATION = 40
_CONSONANTS = sum(1 << (ord(letter) & 31) for letter in "bcdfghjklmnpqrstvwxz")
_FACTORS = 1024
# A character's tally has a field of 20 bits for each thing that a sentence counts.
_LETTER, _WORD, _HAN, _NOTABLE = 1, 1 << 20, 1 << 40, 1 << 60
# No letter lies beyond this plane, nor any other character that matters here.
_LAST_POINT = 0x3FFFF


@dataclass(frozen=True)
class Sentences:
    """Document `d` has `table[offsets[d]:offsets[d + 1]]`."""

    table: Records
    offsets: I64

    @classmethod
    def of(cls, column: Column) -> "Sentences":
        data, offsets = text_buffers(column)
        return cls(data.view(SENTENCE), offsets // SENTENCE.itemsize)

    def column(self) -> pa.Array:
        offsets = self.offsets * SENTENCE.itemsize
        return text_array(self.table.view(np.uint8), offsets, pa.large_binary())


def sentences(texts: pa.Array, *, fold_traditional: bool = False) -> pa.Array:
    """Per document, its `SENTENCE` records as bytes. Blank lines belong to no sentence."""
    data, offsets = text_buffers(texts)
    return Sentences(*_split(data, offsets, *_tables(fold_traditional))).column()


@functools.cache
def _tables(fold_traditional: bool) -> tuple[U32, U8, U32, I64, U64]:
    """By character its class, role, folded letter and tally; and the factors of the hash."""
    table = simplified_table() if fold_traditional else character_table()
    kinds = table[: _LAST_POINT + 1] >> CLASS_SHIFT
    roles = np.zeros(len(kinds), np.uint8)
    roles[[*map(ord, "{}\\=^$"), *range(0x2200, 0x2300)]] = _NOTATION
    roles[[*map(ord, "|｜·•»›©®@")]] = _SIGN
    roles[[*map(ord, "\"'”’」』）)]】")]] = _CLOSER
    by_class = np.zeros(CLASSES, np.int64)
    by_class[DIGIT:HAN], by_class[HAN:] = _LETTER | _WORD, _LETTER | _HAN
    by_class[[NEWLINE, FULL_STOP, DIGIT]] |= _NOTABLE
    tallies = by_class[kinds]
    tallies[roles & (_NOTATION | _SIGN) > 0] |= _NOTABLE
    letters = (table[: len(kinds)] & FOLD_MASK) * (kinds >= DIGIT)
    return table, roles, letters, tallies, lottery(np.arange(_FACTORS, dtype=np.uint64), 0, "hash")


@kernel
def _split(
    data: U8, byte_offsets: I64, table: U32, roles: U8, letters: U32, tallies: I64, factors: U64
) -> tuple[Records, I64]:
    offsets = np.zeros(len(byte_offsets), np.int64)
    records, count = np.empty(len(data) // 2 + len(offsets), SENTENCE), 0
    for doc in range(len(offsets) - 1):
        base, last, fenced = byte_offsets[doc], byte_offsets[doc + 1], False
        at = base
        while at < last:
            line, first_sentence, notation, ends_line = at, count, 0, False
            while not ends_line:
                end, value, size, marks, flags = _sentence(
                    data, table, roles, letters, tallies, factors, at, last
                )
                after = end
                while after < last and _class_at(data, table, after) == SPACE:
                    after += decode_at(data, after)[1]
                ends_line = after == last or data[after] == ord("\n")
                if end > at:
                    record = records[count]
                    record["hash"], record["size"] = value, min(size, MAX_SIZE)
                    record["start"], record["end"] = at - base, end - base
                    record["flags"] = flags | (OPENS_LINE if at == line else 0)
                    count += 1
                notation += marks
                at = after + ends_line
            if count > first_sentence:
                is_fence = _opens_with(data, line, end, ord("`"), 3)
                if fenced or is_fence or _is_notation(data, line, end, notation):
                    for sentence in range(first_sentence, count):
                        records[sentence]["flags"] |= PROTECTED
                fenced ^= is_fence
        offsets[doc + 1] = count
    return records[:count], offsets


@subroutine
def _sentence(
    data: U8, table: U32, roles: U8, letters: U32, tallies: I64, factors: U64, start: int, last: int
) -> tuple[int, Any, int, int, int]:
    """Its end without trailing space, its hash and size, its signs of notation, and its flags."""
    at, value, total, tally, notation = start, np.uint64(0), 0, 0, 0
    # Menus and footers open with a capital or a Han character, and code seldom does.
    flags = OPENS_LOW if data[at] < 128 and _class_at(data, table, at) != LATIN_UPPER else 0
    while at < last and not flags & ENDS_WITH_STOP:
        # Letters, spaces and commas take no branch of their own, which would be mispredicted.
        while True:
            point, width = decode_at(data, at)
            index, previous = np.uint64(min(point, _LAST_POINT)), tally
            value += letters[index] * factors[np.uint64(total & _FACTORS - 1)]
            tally = tallies[index]
            total += tally & ~(previous & _WORD)
            at += width
            if tally >= _NOTABLE or at >= last:
                break
        kind = table[index] >> CLASS_SHIFT
        if kind == NEWLINE:
            at -= 1
            break
        notation += roles[index] & _NOTATION
        flags |= HAS_DIGITS if kind == DIGIT else HAS_SIGNS if roles[index] & _SIGN else 0
        if kind == FULL_STOP:
            stop = at - width
            while at < last:
                point, width = decode_at(data, at)
                is_stop = table[point] >> CLASS_SHIFT == FULL_STOP
                if not is_stop and not roles[min(point, _LAST_POINT)] & _CLOSER:
                    break
                at += width
            if previous & _HAN or _ends_sentence(data, table, start, stop, at, last):
                flags |= ENDS_WITH_STOP
    while at > start and _class_at(data, table, _before(data, at)) == SPACE:
        at = _before(data, at)
    size = WORD * (total % _HAN // _WORD) + HAN_CHARACTER * (total % _NOTABLE // _HAN)
    return at, value, size if at - start < _WORD else MAX_SIZE, notation, flags


@subroutine
def _ends_sentence(data: U8, table: U32, start: int, stop: int, after: int, last: int) -> bool:
    """An ASCII stop also stands in decimals, URLs and abbreviations."""
    if data[stop] > 127 or after == last:
        return True
    point, width = decode_at(data, after)
    following = table[point] >> CLASS_SHIFT
    if following != SPACE:
        return bool(following == NEWLINE or following >= HAN)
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
def _opens_with(data: U8, at: int, end: int, byte: int, times: int) -> bool:
    while at < end and data[at] <= ord(" "):
        at += 1
    first = at
    while at < end and data[at] == byte:
        at += 1
    return at - first >= times


@subroutine
def _is_notation(data: U8, start: int, end: int, notation: int) -> bool:
    """Whether a line is code, a formula, a table's row or a Markdown heading."""
    characters = 0
    for at in range(start, end if notation else start):
        characters += data[np.uint64(at)] >> 6 != 2
    if notation and notation * _CHARACTERS_PER_NOTATION >= characters:
        return True
    indent = 0
    while data[start + indent] <= ord(" ") and start + indent < end - 1:
        indent += 1
    is_indented = data[start] == ord("\t") or indent >= 4
    is_statement = data[end - 1] == ord(";") and end - start > 1 and data[end - 2] == ord(")")
    is_row = data[start] == ord("|") and data[end - 1] == ord("|")
    is_comment = data[start + indent] == ord("#") or _opens_with(data, start, end, ord("/"), 2)
    return bool(is_indented or is_statement or is_row or is_comment)
