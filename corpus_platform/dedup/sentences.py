"""Each document as a list of hashed sentences, from which passages of any size are composed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import Column, text_array, text_buffers
from corpus_platform.core.compiled import I32, I64, U8, U32, U64, kernel, subroutine
from corpus_platform.core.hashing import GOLDEN
from corpus_platform.text.tables import DIGIT, FULL_STOP, HAN, LATIN_LOWER, LATIN_UPPER, NEWLINE
from corpus_platform.text.units import Units

# `start` and `end` count bytes in the document. `size` is in thirds of a word.
SENTENCE = np.dtype(
    [("hash", "<u8"), ("start", "<u4"), ("end", "<u4"), ("size", "<u2"), ("flags", "u1")]
)
WORD, HAN_CHARACTER = 3, 2
OPENS_LINE, PROTECTED, ENDS_WITH_STOP, HAS_SIGNS, HAS_DIGITS, OPENS_LOW = 1, 2, 4, 8, 16, 32

_NOTATION, _SIGN, _CLOSER = 1, 2, 4
_ROLES = np.zeros(0x10000, np.uint8)
_ROLES[[*map(ord, "{}\\=^$"), *range(0x2200, 0x2300)]] = _NOTATION
_ROLES[[*map(ord, "|｜·•»›©®@")]] = _SIGN
_ROLES[[*map(ord, "\"'”’」』）)]】")]] = _CLOSER
# A line with a sign of notation for every so many characters is code or a formula.
_CHARACTERS_PER_NOTATION = 40
_VOWELS = sum(1 << (ord(vowel) & 31) for vowel in "aeiouy")


@dataclass(frozen=True)
class Sentences:
    """Document `d` has `table[offsets[d]:offsets[d + 1]]`."""

    table: Any
    offsets: I64

    @classmethod
    def of(cls, column: Column) -> "Sentences":
        data, offsets = text_buffers(column)
        return cls(data.view(SENTENCE), offsets // SENTENCE.itemsize)


def sentences(units: Units) -> pa.Array:
    """Per document, its `SENTENCE` records as bytes. Blank lines belong to no sentence."""
    hashes, facts, offsets = _split(
        units.points,
        units.classes,
        units.point_offsets,
        units.hashes,
        units.starts,
        units.kinds,
        _ROLES,
    )
    table = np.empty(len(hashes), SENTENCE)
    table["hash"] = hashes
    for place, name in enumerate(("start", "end", "size", "flags")):
        table[name] = facts[place::4]
    return text_array(table.view(np.uint8), offsets * SENTENCE.itemsize, pa.large_binary())


@kernel
def _split(
    points: U32,
    classes: U8,
    point_offsets: I64,
    unit_hashes: U64,
    unit_starts: I32,
    kinds: U32,
    roles: U8,
) -> tuple[U64, U32, I64]:
    offsets = np.zeros(len(point_offsets), np.int64)
    room = len(points) // 2 + len(offsets)
    hashes, facts = np.empty(room, np.uint64), np.empty(4 * room, np.uint32)
    count = unit = 0
    for doc in range(len(offsets) - 1):
        at, last = point_offsets[doc], point_offsets[doc + 1]
        byte, fenced = 0, False
        while at < last:
            line, first_sentence, notation, ends_line = at, count, 0, False
            while not ends_line:
                end, size, marks, flags = _sentence(points, classes, roles, at, last)
                after = end
                while after < last and classes[after] < NEWLINE:
                    after += 1
                ends_line = after == last or classes[after] == NEWLINE
                after += ends_line and after < last
                value, weight = np.uint64(0), 0
                while unit < len(unit_starts) and unit_starts[np.uint64(unit)] < end:
                    value = value * GOLDEN + unit_hashes[np.uint64(unit)]
                    weight += WORD - (kinds[np.uint64(unit)] >= 1 << HAN) * (WORD - HAN_CHARACTER)
                    unit += 1
                if end > at:
                    hashes[count] = value
                    facts[4 * count], facts[4 * count + 1] = byte, byte + size
                    facts[4 * count + 2] = min(weight, 0xFFFF)
                    facts[4 * count + 3] = flags | (OPENS_LINE if at == line else 0)
                    count += 1
                notation += marks
                byte += size + _utf8_length(points[end:after])
                at = after
            if count > first_sentence:
                is_fence = _opens_with(points[line:end], "`", 3)
                if fenced or is_fence or _is_notation(points[line:end], notation):
                    for sentence in range(first_sentence, count):
                        facts[4 * sentence + 3] |= PROTECTED
                fenced ^= is_fence
        offsets[doc + 1] = count
    return hashes[:count], facts[: 4 * count], offsets


@subroutine
def _sentence(points: U32, classes: U8, roles: U8, start: int, last: int) -> tuple[int, ...]:
    """Its end without trailing space, its bytes, its signs of notation, and its flags."""
    at, notation = start, 0
    # Menus and footers open with a capital or a Han character, and code seldom does.
    flags = OPENS_LOW if points[at] < 128 and classes[at] != LATIN_UPPER else 0
    while at < last:
        kind = classes[np.uint64(at)]
        # One comparison: a branch that told letters from spaces would be mispredicted.
        if np.uint8(kind - NEWLINE) > DIGIT - NEWLINE:
            at += 1
            continue
        if kind == NEWLINE:
            break
        role = roles[min(points[at], 0xFFFF)]
        notation += role & _NOTATION
        flags |= HAS_DIGITS if kind == DIGIT else HAS_SIGNS if role & _SIGN else 0
        at += 1
        if kind == FULL_STOP:
            stop = at - 1
            while at < last and (
                classes[at] == FULL_STOP or roles[min(points[at], 0xFFFF)] & _CLOSER
            ):
                at += 1
            if _ends_sentence(points, classes, start, stop, at, last):
                flags |= ENDS_WITH_STOP
                break
    while at > start and classes[at - 1] < NEWLINE:
        at -= 1
    return at, _utf8_length(points[start:at]), notation, flags


@subroutine
def _ends_sentence(points: U32, classes: U8, start: int, stop: int, after: int, last: int) -> bool:
    """An ASCII stop also stands in decimals, URLs and abbreviations."""
    if points[stop] > 127 or after == last or classes[after] == NEWLINE or classes[after] >= HAN:
        return True
    if stop > start and classes[stop - 1] >= HAN:
        return True
    if classes[after] > NEWLINE or (after + 1 < last and classes[after + 1] == LATIN_LOWER):
        return False
    # An initial, or a title such as Mrs: a capital, and then no vowel.
    word = stop - 1
    while word > start and classes[word] == LATIN_LOWER and not _VOWELS >> (points[word] & 31) & 1:
        word -= 1
    is_title = word >= start and classes[word] == LATIN_UPPER and points[stop] == ord(".")
    return not (is_title and (word == start or classes[word - 1] < DIGIT))


@subroutine
def _utf8_length(points: U32) -> int:
    extra = np.uint32(0)
    for at in range(len(points)):
        point = points[np.uint64(at)]
        extra = np.uint32(extra + (point >= 0x80) + (point >= 0x800) + (point >= 0x10000))
    return len(points) + int(extra)


@subroutine
def _opens_with(line: U32, char: str, times: int) -> bool:
    at = 0
    while at < len(line) and line[at] <= ord(" "):
        at += 1
    first = at
    while at < len(line) and line[at] == ord(char):
        at += 1
    return at - first >= times


@subroutine
def _is_notation(line: U32, notation: int) -> bool:
    """Code, a formula, a table's row or a Markdown heading."""
    if notation * _CHARACTERS_PER_NOTATION >= len(line):
        return True
    is_indented = line[0] == ord("\t") or (len(line) > 4 and line[:4].max() == ord(" "))
    is_statement = line[-1] == ord(";") and len(line) > 1 and line[-2] == ord(")")
    is_row = line[0] == ord("|") and line[-1] == ord("|")
    is_comment = _opens_with(line, "#", 1) or _opens_with(line, "/", 2)
    return bool(is_indented or is_statement or is_row or is_comment)
