"""Signals from lines, paragraphs and sentences. Blank lines separate paragraphs."""

from typing import Annotated, Any

import numpy as np

from corpus_platform.core.arrays import text_buffers
from corpus_platform.core.compiled import I64, U8, U32, U64, WRITABLE, I64Matrix, kernel, subroutine
from corpus_platform.core.hashing import GOLDEN, scramble
from corpus_platform.filtering.words import Measures, ratio
from corpus_platform.text.scanning import BLOCK, count_marks, first_in, marks_below, marks_in
from corpus_platform.text.tables import (
    CLASSES,
    DIGIT,
    FULL_STOP,
    HAN,
    LATIN_UPPER,
    NEWLINE,
    PUNCTUATION,
    SPACE,
)
from corpus_platform.text.units import Units

# Widths count a Chinese character as three, which makes them comparable between languages.
SHORT_LINE_WIDTH = 30
SHORT_SENTENCE_WIDTH = 15
PROSE_SENTENCE_WIDTH = 40
# A line this wide may have been wrapped in mid-sentence.
_WRAPPED_LINE_WIDTH = 50
# After this many different lines, paragraphs and sentences of a document, they are forgotten.
MAX_REMEMBERED = 1 << 22

(
    _LINES, _LINE_CHARS, _REPEATED_LINES, _REPEATED_LINE_CHARS, _SHORT_LINES, _PUNCTUATED_LINES,
    _BULLET_LINES, _ELLIPSIS_LINES, _PROSE_CHARS, _PROSE_SENTENCES,
    _PARAGRAPHS, _REPEATED_PARAGRAPHS, _REPEATED_PARAGRAPH_CHARS,
    _SENTENCES, _SHORT_SENTENCES, _REPEATED_SENTENCES,
    _ELLIPSES, _COLUMNS,
) = range(18)  # fmt: skip
_BULLETS = tuple(map(ord, "•●◦▪■□◆◇‣·・-*–►▶★☆※"))
_DOT, _ELLIPSIS = ord("."), ord("…")
_BREAKS = ((NEWLINE, NEWLINE), (FULL_STOP, FULL_STOP))
_WIDE, _IN_UNITS = ((HAN, CLASSES),), ((DIGIT, CLASSES),)
_HALF, _ODD = np.uint64(32), np.uint64(0xC2B2AE3D27D4EB4F)
_LINE, _PARAGRAPH, _SENTENCE = np.uint64(1), np.uint64(2), np.uint64(3)


def measure_lines(units: Units) -> Measures:
    breaks = units.count(1 << NEWLINE) * 3 + units.count(1 << FULL_STOP) + 3
    breaks = np.minimum(breaks, MAX_REMEMBERED)
    room = np.empty(4 * breaks.max(initial=0) + 1, np.uint64)
    counts = _count_lines(units.points, units.classes, units.point_offsets, breaks, room).T
    lines, line_chars, sentences = counts[_LINES], counts[_LINE_CHARS], counts[_SENTENCES]
    words = np.diff(units.offsets)
    return {
        "lines": lines,
        "paragraphs": counts[_PARAGRAPHS],
        "sentences": sentences,
        "curly_brackets": _count_byte(*text_buffers(units.texts), ord("{")),
        "hash_ratio": ratio(_count_byte(*text_buffers(units.texts), ord("#")), words),
        "ellipsis_ratio": ratio(counts[_ELLIPSES], words),
        "short_line_ratio": ratio(counts[_SHORT_LINES], lines),
        "punctuated_line_ratio": ratio(counts[_PUNCTUATED_LINES], lines),
        "bullet_line_ratio": ratio(counts[_BULLET_LINES], lines),
        # One line that trails off says nothing about a document.
        "ellipsis_line_ratio": ratio(counts[_ELLIPSIS_LINES], lines * (lines > 2)),
        "prose_sentences": counts[_PROSE_SENTENCES],
        "prose_chars": counts[_PROSE_CHARS],
        "prose_ratio": ratio(counts[_PROSE_CHARS], line_chars),
        "short_sentence_ratio": ratio(counts[_SHORT_SENTENCES], sentences),
        "duplicate_line_ratio": ratio(counts[_REPEATED_LINES], lines),
        "duplicate_line_char_ratio": ratio(counts[_REPEATED_LINE_CHARS], line_chars),
        "duplicate_paragraph_ratio": ratio(counts[_REPEATED_PARAGRAPHS], counts[_PARAGRAPHS]),
        "duplicate_paragraph_char_ratio": ratio(counts[_REPEATED_PARAGRAPH_CHARS], line_chars),
        "duplicate_sentence_ratio": ratio(counts[_REPEATED_SENTENCES], sentences),
    }


@kernel
def _count_byte(data: U8, offsets: I64, byte: int) -> I64:
    counts = np.zeros(len(offsets) - 1, np.int64)
    for doc in range(len(counts)):
        for block in range(offsets[doc], offsets[doc + 1], BLOCK):
            own = marks_below(offsets[doc + 1] - block)
            counts[doc] += count_marks(marks_in(data, block, ((byte, byte),)) & own)
    return counts


@kernel
def _count_lines(
    points: U32, classes: U8, offsets: I64, most_entries: I64, room: Annotated[U64, WRITABLE]
) -> I64Matrix:
    counts = np.zeros((len(offsets) - 1, _COLUMNS), np.int64)
    for doc in range(len(counts)):
        size = 2
        while size < 2 * most_entries[doc]:
            size *= 2
        room[: size + 1] = 0
        span = slice(offsets[doc], offsets[doc + 1])
        _count_document(points[span], classes[span], room[: size + 1], counts[doc])
    return counts


@subroutine
def _count_document(points: U32, classes: U8, seen: Any, counts: Any) -> None:
    paragraph, paragraph_chars, start, unfinished = _PARAGRAPH, 0, 0, 0
    while start <= len(points):
        while start < len(points) and classes[start] == SPACE:
            start += 1
        goes_on = start < len(points) and classes[start] > DIGIT and classes[start] != LATIN_UPPER
        end, line, width, unfinished = _read_line(
            points, classes, start, unfinished * goes_on, seen, counts
        )
        unfinished *= width >= _WRAPPED_LINE_WIDTH
        if end > start:
            _count_line(points, classes, start, end, width, counts)
            repeated = _was_seen(seen, line)
            counts[_REPEATED_LINES] += repeated
            counts[_REPEATED_LINE_CHARS] += repeated * (end - start)
            paragraph, paragraph_chars = scramble(paragraph + line), paragraph_chars + end - start
        if paragraph_chars and (end == start or end == len(points)):
            repeated = _was_seen(seen, paragraph)
            counts[_PARAGRAPHS] += 1
            counts[_REPEATED_PARAGRAPHS] += repeated
            counts[_REPEATED_PARAGRAPH_CHARS] += repeated * paragraph_chars
            paragraph, paragraph_chars = _PARAGRAPH, 0
        start = end + 1


@subroutine
def _read_line(
    points: U32, classes: U8, at: int, unfinished: int, seen: Any, counts: Any
) -> tuple[int, Any, int, int]:
    """Count the line's sentences; return its end, its hash, its width and its unfinished tail."""
    line, line_width = _LINE, 0
    while at < len(points) and classes[at] != NEWLINE:
        start, stopped, is_ended = at, False, False
        while not is_ended:
            at = first_in(classes, at, _BREAKS)
            if at == len(points) or classes[at] == NEWLINE:
                break
            at += 1
            is_ended = _ends_sentence(points, classes, at, counts)
        sentence, end = _hash_of(points, start, at), at
        width, content = _width_of(classes, start, at)
        if is_ended:
            stopped = not _trails_off(points, at)
            while at < len(points) and classes[at] == SPACE:
                at += 1
        # Informal Chinese joins clauses with commas, and often leaves out the last stop.
        stopped = stopped or _count_commas(points, start, end) > 1
        if stopped and width + unfinished >= PROSE_SENTENCE_WIDTH:
            counts[_PROSE_SENTENCES] += 1
            counts[_PROSE_CHARS] += at - start + unfinished
        unfinished = 0 if stopped else unfinished + at - start
        if content:
            counts[_SENTENCES] += 1
            counts[_SHORT_SENTENCES] += width < SHORT_SENTENCE_WIDTH
            counts[_REPEATED_SENTENCES] += _was_seen(seen, sentence)
        line, line_width = (line ^ sentence) * GOLDEN, line_width + width
    return at, line, line_width, unfinished


@subroutine
def _count_commas(points: U32, start: int, end: int) -> int:
    """In 32 bits, so that eight characters are compared at once."""
    count = np.uint32(0)
    for at in range(np.uint64(start), np.uint64(end)):
        count = np.uint32(count + (points[at] == np.uint32(ord("，"))))
    return int(count)


@subroutine
def _hash_of(points: U32, start: int, end: int) -> Any:
    """Four characters a step. The last step repeats the last character where it has too few."""
    state = _SENTENCE + np.uint64(end - start << 2)
    while start + 4 < end:
        state = _mixed(state, points, start, start + 1, start + 2, start + 3)
        start += 4
    last = end - 1
    return _mixed(state, points, start, min(start + 1, last), min(start + 2, last), last)


@subroutine
def _mixed(state: Any, points: U32, first: int, second: int, third: int, fourth: int) -> Any:
    low = np.uint64(points[np.uint64(first)]) | np.uint64(points[np.uint64(second)]) << _HALF
    high = np.uint64(points[np.uint64(third)]) | np.uint64(points[np.uint64(fourth)]) << _HALF
    return (state * GOLDEN ^ state >> _HALF) + low * _ODD + high


@subroutine
def _width_of(classes: U8, start: int, end: int) -> tuple[int, bool]:
    """And whether it holds a letter or a digit."""
    wide = content = 0
    for block in range(start, end, BLOCK):
        own = marks_below(end - block)
        wide += count_marks(marks_in(classes, block, _WIDE) & own)
        content |= marks_in(classes, block, _IN_UNITS) & own
    return end - start + 2 * wide, content != 0


@subroutine
def _ends_sentence(points: U32, classes: U8, after: int, counts: Any) -> bool:
    """An ASCII stop followed by a letter or digit is part of a number, a name or a URL."""
    following = classes[after] if after < len(points) else NEWLINE
    if following == FULL_STOP:
        return False
    counts[_ELLIPSES] += _trails_off(points, after)
    return bool(points[after - 1] > 127 or not DIGIT <= following < HAN)


@subroutine
def _trails_off(points: U32, end: int) -> bool:
    dots = end > 2 and points[end - 1] == points[end - 2] == points[end - 3] == _DOT
    return bool(dots or points[end - 1] == _ELLIPSIS)


@subroutine
def _count_line(points: U32, classes: U8, start: int, end: int, width: int, counts: Any) -> None:
    # A closing quote or bracket may follow the stop.
    last = end - 1 - ((end - start > 1) & (classes[end - 1] == PUNCTUATION))
    punctuated = classes[last] == FULL_STOP or points[end - 1] in (ord('"'), ord("”"), ord("；"))
    counts[_LINES] += 1
    counts[_LINE_CHARS] += end - start
    counts[_SHORT_LINES] += width <= SHORT_LINE_WIDTH
    counts[_PUNCTUATED_LINES] += punctuated
    counts[_BULLET_LINES] += points[start] in _BULLETS
    counts[_ELLIPSIS_LINES] += _trails_off(points, end)


@subroutine
def _was_seen(seen: Any, value: Any) -> bool:
    """Add to an open-addressed set, and tell whether the value was there. Its size comes last."""
    if seen[-1] == MAX_REMEMBERED:
        seen[:] = 0
    value = scramble(value) | np.uint64(1)
    mask = np.uint64(len(seen) - 2)
    slot = value >> np.uint64(1) & mask
    while seen[slot] and seen[slot] != value:
        slot = slot + np.uint64(1) & mask
    found = seen[slot] == value
    seen[slot] = value
    seen[-1] += np.uint64(not found)
    return bool(found)
