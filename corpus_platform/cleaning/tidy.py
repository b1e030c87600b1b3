"""The compiled pass over all text: line ends, invisible characters and spaces.

It also notes the few documents that need a closer look, so that Python reads no others.
"""

import functools
import string
import unicodedata
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from corpus_platform.cleaning.mojibake import gbk_misreadings, utf8_continuations
from corpus_platform.cleaning.settings import Change, CleaningSettings
from corpus_platform.core.arrays import text_array, text_buffers
from corpus_platform.core.compiled import I64, U8, Bools, kernel, subroutine
from corpus_platform.text.scanning import byte_ranges, first_in
from corpus_platform.text.tables import CODE_POINTS, cached_table
from corpus_platform.text.utf8 import decode_at

# Traits of a code point.
INVISIBLE, ODD_SPACE, JOINER, NOT_NFC, NOT_NFKC, CONTINUATION, GBK_MISREAD = (
    1 << bit for bit in range(7)
)
# Suspicions about a document; NOT_NFC and NOT_NFKC carry over.
MAYBE_MOJIBAKE, MAYBE_HTML, HAS_ESCAPES = 1 << 8, 1 << 9, 1 << 10

_LINE_ENDS, _INVISIBLE, _SPACES = int(Change.LINE_ENDS), int(Change.INVISIBLE), int(Change.SPACES)
_TAB, _LF, _VT, _FF, _CR, _ESC, _SPACE = 9, 10, 11, 12, 13, 27, 32
_MAX_NEWLINES = 3  # Two blank lines, as between Python functions.


def _byte_set(characters: str) -> U8:
    table = np.zeros(256, np.uint8)
    table[list(characters.encode())] = 1
    return table


_CODE_MARKS = byte_ranges(b"=", b"{}", b"\\", b"`", b"\t")
_LINE_FEED, _EQUALS = byte_ranges(b"\n"), byte_ranges(b"=")
_STATEMENT_ENDS = _byte_set(";{}()[]:,")
_BLOCK_ENDS = _byte_set(";{}")
_NOT_PLAIN = byte_ranges(b"\x00\x08", b"\x0b\x1f", b"&", b"<", b"\x7f\xff")
_IN_ENTITY = _byte_set(f"#_{string.ascii_letters}{string.digits}")
_OPENS_TAG = _byte_set(f"/!{string.ascii_letters}")


class Tidied(NamedTuple):
    texts: pa.Array
    changes: I64
    suspicions: I64
    is_code: Bools


def tidy(texts: pa.Array, settings: CleaningSettings, *, all_code: bool) -> Tidied:
    remove = INVISIBLE | (JOINER if settings.remove_joiners else 0)
    data, offsets, *notes = _tidy(
        *text_buffers(texts), _traits(), remove, settings.spaces, all_code
    )
    return Tidied(text_array(data, offsets), *notes)  # type: ignore[arg-type]


@functools.cache
def _traits() -> U8:
    return cached_table("cleaning-traits-1", _make_traits)


def _make_traits() -> U8:
    table = np.zeros(CODE_POINTS, np.uint8)
    for point in range(CODE_POINTS):
        char = chr(point)
        category = unicodedata.category(char)
        if category in ("Cn", "Co", "Cs"):
            continue
        # Marks and Hangul jamo may compose with the character before them.
        composes = category[0] == "M" or 0x1160 <= point <= 0x11FF
        table[point] = (
            INVISIBLE * (category == "Cc" and char not in "\t\n")
            | ODD_SPACE * (category == "Zs" and char not in " \u3000")
            | NOT_NFC * (composes or not unicodedata.is_normalized("NFC", char))
            | NOT_NFKC * (composes or not unicodedata.is_normalized("NFKC", char))
        )
    hidden = [0xAD, 0x180E, 0x200B, 0x200E, 0x200F, 0x2060, 0xFEFF, 0xFFFC, 0xFFFE, 0xFFFF]
    table[[*hidden, *range(0x202A, 0x202F), *range(0x2066, 0x2070)]] |= INVISIBLE
    table[[0x200C, 0x200D]] |= JOINER
    table[[ord(char) for char in utf8_continuations()]] |= CONTINUATION
    table[[ord(char) for char in gbk_misreadings()]] |= GBK_MISREAD
    return table


@kernel
def _tidy(
    data: U8, offsets: I64, traits: U8, remove: int, squeeze: bool, all_code: bool
) -> tuple[U8, I64, I64, I64, Bools]:
    documents = len(offsets) - 1
    out = np.empty(len(data), np.uint8)
    out_offsets = np.zeros(documents + 1, np.int64)
    changes, suspicions = np.zeros(documents, np.int64), np.zeros(documents, np.int64)
    is_code = np.zeros(documents, np.bool_)
    end = 0
    for doc in range(documents):
        text = out[end:]
        size, changed, suspicions[doc], odd_spaces = _copy_visible(
            data[offsets[doc] : offsets[doc + 1]], text, traits, remove
        )
        is_code[doc] = all_code or _looks_like_code(text[:size])
        if squeeze and not is_code[doc] and (odd_spaces or _has_loose_spaces(text[:size])):
            squeezed = _squeeze(text[:size], traits, odd_spaces)
            changed |= _SPACES * (squeezed != size)
            size = squeezed
        end += size
        changes[doc], out_offsets[doc + 1] = changed, end
    return out[:end], out_offsets, changes, suspicions, is_code


@subroutine
def _copy_visible(text: U8, out: Any, traits: U8, remove: int) -> tuple[int, int, int, bool]:
    """Copy with LF line ends and without invisible characters, noting what is suspect."""
    position = copied = size = changed = suspect = seen = 0
    lead_end = misread_at = -100
    misread_run = 0
    while position < len(text):
        if text[np.uint64(position)] < 0x80:
            position = first_in(text, position, _NOT_PLAIN)
            if position == len(text):
                break
        point, width = decode_at(text, position)
        trait = traits[np.uint64(point)]
        if trait or point < 0x2030:
            seen |= trait
            following = text[position + width] if position + width < len(text) else 0
            if position == lead_end and (
                trait & CONTINUATION or (0xC0 <= point <= 0xFF and misread_run > 2)
            ):
                suspect |= MAYBE_MOJIBAKE
            if 0xB0 <= point <= 0xFF or trait & GBK_MISREAD:
                misread_run = misread_run + 1 if position - misread_at <= 9 else 1
                misread_at = position
                if point <= 0xFF:
                    lead_end = position + width
                elif misread_run > 1:
                    suspect |= MAYBE_MOJIBAKE
            elif point == ord("<"):
                suspect |= MAYBE_HTML * _OPENS_TAG[following]
            elif point == ord("&"):
                suspect |= MAYBE_HTML * _is_entity(text, position)
            elif point == _ESC:
                suspect |= HAS_ESCAPES
            elif 0x80 <= point <= 0x9F:
                suspect |= MAYBE_MOJIBAKE
            if _VT <= point <= _CR or point in (0x85, 0x2028, 0x2029):
                changed |= _LINE_ENDS
                size, copied = _append(text, copied, position, out, size), position + width
                if point != _CR or following != _LF:
                    out[size] = _LF
                    size += 1
            elif trait & remove:
                changed |= _INVISIBLE
                size, copied = _append(text, copied, position, out, size), position + width
        position += width
    size = _append(text, copied, position, out, size)
    return size, changed, suspect | seen & (NOT_NFC | NOT_NFKC), seen & ODD_SPACE != 0


@subroutine
def _append(text: U8, start: int, end: int, out: Any, size: int) -> int:
    for at in range(end - start):
        out[np.uint64(size + at)] = text[np.uint64(start + at)]
    return size + end - start


@subroutine
def _is_entity(text: U8, start: int) -> bool:
    end = start + 1
    while end < len(text) and _IN_ENTITY[text[end]]:
        end += 1
    return bool(start + 2 < end < len(text) and text[end] == ord(";"))


@subroutine
def _looks_like_code(text: U8) -> bool:
    """A fifth of the lines, over the first 16 KB, are shaped like statements."""
    text = text[:16384]
    lines = statements = start = 0
    while start < len(text):
        end = first_in(text, start, _LINE_FEED)
        if end > start:
            lines += 1
            last = text[end - 1]
            indented = text[start] == _TAB or (
                text[start] == text[min(start + 1, end - 1)] == _SPACE
            )
            if end - start <= 160 and (indented or _STATEMENT_ENDS[last]):
                marked = first_in(text[:end], start, _EQUALS) < end
                statements += bool(
                    (
                        _BLOCK_ENDS[last]
                        and (last != ord(";") or text[max(start, end - 2)] == ord(")"))
                    )
                    or (indented and ((_STATEMENT_ENDS[last] and last != ord(",")) or marked))
                    or (marked and _STATEMENT_ENDS[last])
                )
        start = end + 1
    return lines > 1 and 5 * statements >= lines


@subroutine
def _has_loose_spaces(text: U8) -> bool:
    """A cheap test, with false alarms, of whether `_squeeze` has anything to do."""
    if len(text) < 4:
        return True
    loose = text[0] <= _SPACE or text[-1] <= _SPACE or text[-1] == 0x80
    for at in range(len(text) - 3):
        first, second = text[np.uint64(at)], text[np.uint64(at + 1)]
        third, fourth = text[np.uint64(at + 2)], text[np.uint64(at + 3)]
        loose |= (first <= _SPACE) & (second <= _SPACE) & (first != _LF)
        loose |= (first == 0x80) & (second == 0x80) & (third == _LF)
        loose |= (first == _LF) & (second == _LF) & (third == _LF) & (fourth == _LF)
    return bool(loose)


@subroutine
def _squeeze(text: Any, traits: U8, odd_spaces: bool) -> int:
    """Tidy the spaces of prose in place. Indentation, fenced blocks and lines of code stay."""
    size = start = newlines = 0
    fenced = False
    while start < len(text):
        end = first_in(text, start, _LINE_FEED)
        body = start
        while body < end and text[body] <= _SPACE:
            body += 1
        stop = end if fenced else _without_trailing_space(text, body, end, traits)
        is_fence = end - body >= 3 and text[body] == text[body + 1] == text[body + 2] == ord("`")
        if stop > body or fenced:
            for _ in range(min(newlines, _MAX_NEWLINES) if size else 0):
                text[size] = _LF
                size += 1
            newlines = 0
            verbatim = (
                fenced or body - start >= 4 or first_in(text[:stop], start, _CODE_MARKS) < stop
            )
            start = start if size or verbatim else body
            if not verbatim and (odd_spaces or _has_double_space(text[body:stop])):
                size = _append(text, start, body, text, size)
                size = _copy_single_spaced(text, body, stop, size, traits)
            else:
                size = _append(text, start, stop, text, size)
        fenced ^= is_fence and (end - body == 3 or text[end - 1] != ord("`"))
        newlines += 1
        start = end + 1
    return size


@subroutine
def _has_double_space(text: U8) -> bool:
    found = False
    for at in range(len(text) - 1):
        found |= (text[np.uint64(at)] == _SPACE) & (text[np.uint64(at + 1)] == _SPACE)
    return found


@subroutine
def _without_trailing_space(text: U8, start: int, end: int, traits: U8) -> int:
    while end > start:
        last = end - 1
        while text[last] & 0xC0 == 0x80:
            last -= 1
        point, _ = decode_at(text, last)
        if point > _SPACE and point != 0x3000 and not traits[point] & ODD_SPACE:
            break
        end = last
    return end


@subroutine
def _copy_single_spaced(text: Any, position: int, stop: int, size: int, traits: U8) -> int:
    after_space = False
    while position < stop:
        byte, width = text[np.uint64(position)], 1
        if byte in (0xC2, 0xE1, 0xE2):
            point, odd_width = decode_at(text, position)
            if traits[point] & ODD_SPACE:
                byte, width = np.uint8(_SPACE), odd_width
        text[np.uint64(size)] = byte
        size += not (after_space & (byte == _SPACE))
        after_space = byte == _SPACE
        position += width
    return size
