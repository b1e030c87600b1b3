"""What the layout of a text says about its domain."""

from typing import Any

import numpy as np

from corpus_platform.core.compiled import F64, I64, U8, U32, I64Matrix, kernel, subroutine
from corpus_platform.text.tables import DIGIT, HAN, LATIN_LOWER, LATIN_UPPER, NEWLINE, SPACE
from corpus_platform.text.units import Units

_LINES, _CODE_LINES, _INDENTED, _SPEAKERS, _QUESTIONS, _SHORT_SENTENCES = range(6)
_COMMANDS, _SUMS, _DOLLARS, _CALLS, _QUOTES, _HEADING, _COLUMNS = range(6, 13)
_STATEMENT_ENDS = tuple(map(ord, ";{"))
_SENTENCE_ENDS = tuple(map(ord, ".!?。！？～~"))
_QUESTION_MARKS = tuple(map(ord, "?？"))
_COLONS = tuple(map(ord, ":："))
_OPERATORS = tuple(map(ord, "=+*×÷^"))
_OPENING_QUOTES = tuple(map(ord, '“「"'))
_SPEAKER_CHARS = 32


def structure_strengths(units: Units) -> dict[str, F64]:
    """Per domain; 1 settles it."""
    counts = _count_structure(units.points, units.classes, units.point_offsets).T
    lines = np.maximum(counts[_LINES], 1)

    def share(column: int, of_at_least: int) -> Any:
        return counts[column] / np.maximum(lines, of_at_least)

    formulas = np.minimum(counts[_COMMANDS] / 12, 1.5) + np.minimum(counts[_DOLLARS] / 30, 0.6)
    # Turns without speakers: short sentences on lines of their own, many of them questions.
    turns = np.minimum(share(_QUESTIONS, 8) / 0.2, 1) * share(_SHORT_SENTENCES, 8) ** 2
    return {
        # Lists in contracts end in semicolons too, but call nothing.
        "code": np.minimum(share(_CODE_LINES, 8) / 0.3, np.where(counts[_CALLS] > 0, 1.2, 0.6))
        + np.minimum(counts[_CALLS] / 16, 0.6)
        + share(_INDENTED, 8) * (counts[_CALLS] > 1),
        "math": formulas + np.minimum(counts[_SUMS] / 5, 1.5),
        "dialogue": np.maximum(share(_SPEAKERS, 5) / 0.6, 1.1 * turns),
        "books": np.minimum(counts[_QUOTES] / 20, 0.3),
        "encyclopedia": 0.5 * counts[_HEADING],
    }


@kernel
def _count_structure(points: U32, classes: U8, offsets: I64) -> I64Matrix:
    counts = np.zeros((len(offsets) - 1, _COLUMNS), np.int64)
    for doc in range(len(counts)):
        span, own = slice(offsets[doc], offsets[doc + 1]), counts[doc]
        text, kinds, start = points[span], classes[span], 0
        for at in range(len(text)):
            kind = kinds[np.uint64(at)]
            if kind >= DIGIT or kind == SPACE:
                continue
            if kind == NEWLINE:
                _count_line(text[start:at], kinds[start:at], own)
                own[_HEADING] |= start == 0 and _is_repeated_title(text, at)
                start = at + 1
            elif 0 < at < len(text) - 2:
                _count_mark(text, kinds, at, own)
        _count_line(text[start:], kinds[start:], own)
    return counts


@subroutine
def _count_mark(text: Any, kinds: Any, at: int, counts: Any) -> None:
    mark, before, after = text[at], kinds[at - 1], kinds[at + 1]
    is_after_name = before in (LATIN_LOWER, LATIN_UPPER)
    if mark == ord("\\"):
        # Two letters, so that `\n` in a program's strings is no command.
        counts[_COMMANDS] += after == LATIN_LOWER and kinds[at + 2] == LATIN_LOWER
    elif mark == ord("$"):
        counts[_DOLLARS] += after != DIGIT
    elif mark in (ord("("), ord("_")):
        counts[_CALLS] += is_after_name
    elif mark in _OPENING_QUOTES:
        counts[_QUOTES] += 1
    elif mark in _OPERATORS:
        left = kinds[at - 2] if before == SPACE and at > 1 else before
        right = kinds[at + 2] if after == SPACE else after
        counts[_SUMS] += left == DIGIT and (right == DIGIT or mark == ord("="))


@subroutine
def _count_line(text: Any, kinds: Any, counts: Any) -> None:
    first, last = 0, len(text) - 1
    while last >= 0 and kinds[last] == SPACE:
        last -= 1
    while first < last and kinds[first] == SPACE:
        first += 1
    if last < 0:
        return
    counts[_LINES] += 1
    counts[_INDENTED] += text[0] == ord("\t") or (text[0] == ord(" ") and first > 1)
    is_comment = first < last and text[first] == ord("/") and text[first + 1] in (47, 42)
    opens_block = first < last and text[last] == ord(":") and text[last - 1] == ord(")")
    closes_block = text[first] == ord("}")
    is_statement = closes_block or (text[last] in _STATEMENT_ENDS and text[first] != ord("\\"))
    counts[_CODE_LINES] += last - first < 120 and (is_comment or opens_block or is_statement)
    is_sentence = text[last] in _SENTENCE_ENDS
    counts[_QUESTIONS] += text[last] in _QUESTION_MARKS
    counts[_SHORT_SENTENCES] += is_sentence and last < (90 if kinds[first] >= HAN else 200)
    reach = _SPEAKER_CHARS // 4 if kinds[first] >= HAN else _SPEAKER_CHARS
    if is_sentence and (kinds[first] >= HAN or kinds[first] == LATIN_UPPER):
        for at in range(first + 1, min(last, first + reach)):
            if text[at] in _COLONS:
                counts[_SPEAKERS] += 1
                break


@subroutine
def _is_repeated_title(text: Any, length: int) -> bool:
    """An entry opens with its title, and names it again at once."""
    if not 2 <= length <= 50:
        return False
    size = min(length, 5)
    for start in range(length, min(length + 12, len(text) - size)):
        matched = 0
        while matched < size and text[start + matched] == text[matched]:
            matched += 1
        if matched == size:
            return True
    return False
