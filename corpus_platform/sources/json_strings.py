"""Cutting the text out of lines of JSON, so that it stays UTF-8 and never becomes a `str`.

That is over half of the cost of parsing. The parser still judges the rest of each line.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import orjson

from corpus_platform.core.compiled import I64, U8, kernel, subroutine
from corpus_platform.sources.json_numbers import has_huge_integer
from corpus_platform.text.scanning import BLOCK, byte_ranges, lowest_mark, marks_in

# Stands where the text was, and so shows that the parser takes that place for the field.
_STAND_IN = 730_184_629_517_403_861
_GAP = 0xFF
_QUOTE, _BACKSLASH, _NEWLINE = b'"\\\n'
_SPECIAL = byte_ranges(b"\x00\x1f", b'"', b"\\")
_UNESCAPED = np.zeros(256, np.uint8)
_UNESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_DIGITS = np.full(256, -1, np.int64)
_DIGITS[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]


def quick_records(lines: bytes, field: str) -> Iterator[dict[str, Any] | None]:
    """For each line its record, with `field` as a memoryview, or None if anything is unusual.

    Every line must end with a newline.
    """
    label = np.frombuffer(orjson.dumps(field) + b":", np.uint8)
    rests, texts, offsets = _cut_texts(np.frombuffer(lines, np.uint8), label)
    view, mended = texts.data, rests.tobytes().replace(bytes([_GAP]), b"%d" % _STAND_IN)
    may_round = has_huge_integer(mended)
    for rest, (start, end) in zip(mended.split(b"\n"), pairwise(offsets.tolist()), strict=False):
        is_usual = rest and not (may_round and has_huge_integer(rest))
        try:
            record = orjson.loads(rest) if is_usual else None
        except orjson.JSONDecodeError:
            record = None
        if type(record) is dict and record.get(field) == _STAND_IN:
            record[field] = view[start:end]
            yield record
        else:
            yield None


@kernel
def _cut_texts(lines: U8, label: U8) -> tuple[U8, U8, I64]:
    """The lines with a gap for the first string after `label`, or else empty, and those strings."""
    count, is_valid = 0, _is_utf8(lines)
    for index in range(len(lines)):
        count += lines[index] == _NEWLINE
    rests, texts = np.empty(len(lines), np.uint8), np.empty(len(lines), np.uint8)
    offsets = np.zeros(count + 1, np.int64)
    at = size = 0
    for row in range(count):
        first, end = size, -1
        is_sought = is_valid
        while lines[at] != _NEWLINE:
            if is_sought and lines[at] == _QUOTE and _follows(lines, at, label):
                is_sought = False
                end, at = _unescape(lines, at + 1, texts, offsets[row])
                rests[size] = _GAP
            else:
                rests[size] = lines[at]
                at += 1
            size += 1
        size = first if end < 0 else size
        rests[size] = _NEWLINE
        at, size, offsets[row + 1] = at + 1, size + 1, max(end, offsets[row])
    return rests[:size], texts, offsets


@subroutine
def _is_utf8(lines: U8) -> bool:
    """Four views and no branch, so that it runs on vectors. It may be wrong to say no."""
    own, back_one, back_two = lines[3:], lines[2:], lines[1:]
    is_bad = len(own) == 0 or lines[0] > 0x7F or lines[1] > 0x7F or 0x7F < lines[2] < 0xC2
    for index in range(len(own)):
        byte, last = own[index], back_one[index]
        must_continue = (last >= 0xC0) | (back_two[index] >= 0xE0) | (lines[index] >= 0xF0)
        is_bad |= must_continue != ((byte >= 0x80) & (byte < 0xC0))
        is_bad |= (last == 0xC0) | (last == 0xC1) | (last > 0xF4)
        is_bad |= ((last == 0xE0) & (byte < 0xA0)) | ((last == 0xED) & (byte > 0x9F))
        is_bad |= ((last == 0xF0) & (byte < 0x90)) | ((last == 0xF4) & (byte > 0x8F))
    return not is_bad


@subroutine
def _follows(lines: U8, at: int, label: U8) -> bool:
    start = at - len(label) - (at > 0 and lines[at - 1] == ord(" "))
    same = 0
    while start >= 0 and same < len(label) and lines[start + same] == label[same]:
        same += 1
    return same == len(label)


@subroutine
def _unescape(lines: U8, at: int, out: Any, size: int) -> tuple[int, int]:
    """The new size of `out`, or -1 if the string is not sound, and where reading ended."""
    while True:
        plain = BLOCK
        while plain == BLOCK:
            _copy_block(lines, at, out, size)
            plain = lowest_mark(marks_in(lines, at, _SPECIAL))
            at, size = at + plain, size + plain
        if lines[at] != _BACKSLASH:
            return (size, at + 1) if lines[at] == _QUOTE else (-1, at)
        if _UNESCAPED[lines[at + 1]]:
            out[size] = _UNESCAPED[lines[at + 1]]
            at, size = at + 2, size + 1
            continue
        while lines[at] == _BACKSLASH and not _UNESCAPED[lines[at + 1]]:
            code, width = _escaped_character(lines, at)
            if code < 0:
                return -1, at
            at, size = at + width, _encode(code, out, size)


@subroutine
def _copy_block(lines: U8, at: int, out: Any, size: int) -> None:
    """A fixed length is quickest. What is copied too much is overwritten."""
    for index in range(min(BLOCK, len(lines) - at)):
        out[np.uint64(size + index)] = lines[np.uint64(at + index)]


@subroutine
def _escaped_character(lines: U8, at: int) -> tuple[int, int]:
    """Its code point, negative if it has none, and the width of its one or two escapes."""
    high = _code_unit(lines, at)
    if not 0xD800 <= high < 0xE000:
        return high, 6
    low = _code_unit(lines, at + 6)
    is_pair = high < 0xDC00 <= low < 0xE000
    return 0x10000 + (high - 0xD800 << 10) + low - 0xDC00 if is_pair else -1, 12


@subroutine
def _code_unit(lines: U8, at: int) -> int:
    if at + 6 > len(lines) or lines[at] != _BACKSLASH or lines[at + 1] != ord("u"):
        return -1
    code = 0
    for index in range(at + 2, at + 6):
        code = code << 4 | _DIGITS[lines[np.uint64(index)]]
    return code


@subroutine
def _encode(code: int, out: Any, size: int) -> int:
    more = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000)
    out[size] = code >> 6 * more | (0xFF80 >> more if more else 0)
    for place in range(1, more + 1):
        out[size + place] = 0x80 | code >> 6 * (more - place) & 0x3F
    return size + more + 1
