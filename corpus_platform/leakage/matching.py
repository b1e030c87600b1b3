"""Whether a stretch of a document holds one entry: a question with its choices."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from corpus_platform.leakage.letters import LONG_SENTENCE, SENTENCE_END, Letters

# 4 Han characters, or about 3 English words.
GRAM = 12
LONG_UNITS = 13
_COVERAGE = 0.8
# A match on less than a whole item needs this many n-grams that are not stock phrases.
MIN_OWN_GRAMS = 4
# Exams quote laws and books, which training data may well hold.
_QUOTED = re.compile('“.*?”|「.*?」|『.*?』|"[^"]*"'.encode(), re.DOTALL)
_ASKS = "(?i)[?？]|下列|以下|哪|什么|多少|如何|which|what|following"


class Gram(NamedTuple):
    letters: bytes
    is_stock: bool = False
    is_quoted: bool = False


class Match(NamedTuple):
    kind: str
    start: int
    end: int


@dataclass(frozen=True)
class Entry:
    question: list[Gram]
    choices: list[Gram]
    stands_alone: bool
    """The question is long enough to be a leak without its choices."""
    sentences: list[bytes]
    """Those of the question that are long, its own and not quoted."""

    def match(self, window: bytes, anchor: int) -> Match | None:
        """`anchor` is a place in the window that is near the entry, if it is there."""
        places = {gram: _nearest(window, gram.letters, anchor) for gram in self.question}

        def covered(grams: list[Gram], share: float) -> bool:
            found = sum(len(gram.letters) for gram in grams if places[gram] >= 0)
            return found >= share * sum(len(gram.letters) for gram in grams)

        everything = self.question + self.choices
        is_short = sum(len(gram.letters) for gram in everything) < LONG_SENTENCE + GRAM
        share = 1 if is_short else _COVERAGE
        own = [gram for gram in self.question if not gram.is_stock]
        framing = [gram for gram in self.question if not gram.is_quoted]
        if all(covered(grams, share) for grams in (self.question, own, framing)):
            after = max(places.values(), default=anchor)
            places |= {gram: _nearest(window, gram.letters, after) for gram in self.choices}
            is_whole = covered(self.choices, share)
            if is_whole or (self.stands_alone and len(own) >= MIN_OWN_GRAMS):
                grams = [g for g in (everything if is_whole else self.question) if places[g] >= 0]
                start = min(places[gram] for gram in grams)
                end = max(places[gram] + len(gram.letters) for gram in grams)
                return Match("item" if is_whole else "question", start, end)
        spans = [(at, at + len(each)) for each in self.sentences if (at := window.find(each)) >= 0]
        if spans:
            return Match("sentence", min(spans)[0], max(spans)[1])
        return None


def _nearest(window: bytes, letters: bytes, anchor: int) -> int:
    place = window.find(letters, anchor)
    return place if place >= 0 else window.rfind(letters)


def make_entry(
    letters: Letters, parts: range, starts: list[int], is_stock: list[bool], *, is_answer: bool
) -> Entry:
    """`parts` are the question and then the choices; `starts` are those of their n-grams."""
    bounds = letters.offsets[parts.start : parts.stop + 1].tolist()
    is_quoted, sentence_bounds, asks = _structure(letters, parts.start)

    def cut(start: int, end: int) -> bytes:
        return letters.data[start:end].tobytes()

    def grams(first: int, end: int) -> Iterator[Gram]:
        if 0 < end - first < GRAM:
            yield Gram(cut(first, end))
        for start, stock in zip(starts, is_stock, strict=True):
            if first <= start < end:
                own = is_quoted[start - bounds[0] : start - bounds[0] + GRAM]
                yield Gram(cut(start, start + GRAM), stock, bool(len(own) and own.all()))

    def is_telling(first: int, end: int) -> bool:
        own = [at for at, stock in zip(starts, is_stock, strict=True) if not stock]
        return (
            sum(first <= at <= end - GRAM for at in own) >= MIN_OWN_GRAMS
            and not is_quoted[first - bounds[0] : end - bounds[0]].any()
            and is_long(first, end)
        )

    def is_long(first: int, end: int) -> bool:
        text = letters.source[letters.origins[first] : letters.origins[end - 1]].tobytes()
        return end - first >= LONG_SENTENCE and (
            len(text.split()) >= LONG_UNITS or not cut(first, end).isascii()
        )

    # A statement that the choices complete is often a law's or a textbook's own sentence.
    is_statement = len(parts) > 1 and not asks
    spans = [] if is_answer or is_statement else pairwise(sentence_bounds)
    sentences = (span for span in spans if is_telling(*span))
    return Entry(
        list(grams(*bounds[:2])),
        [gram for span in pairwise(bounds[1:]) for gram in grams(*span)],
        not is_statement and bounds[1] > bounds[0] and is_long(*bounds[:2]),
        [cut(*span) for span in sentences],
    )


def _structure(letters: Letters, part: int) -> tuple[np.ndarray, list[int], bool]:
    """Which of its letters are quoted, where its sentences end, and whether it reads as a task."""
    (first, end), (base, limit) = (
        offsets[part : part + 2].tolist() for offsets in (letters.offsets, letters.source_offsets)
    )
    text, origins = letters.source[base:limit].tobytes(), letters.origins[first:end] - base
    is_quoted = np.zeros(end - first, np.bool_)
    for found in _QUOTED.finditer(text):
        is_quoted[slice(*np.searchsorted(origins, found.span()))] = True
    ends = np.searchsorted(origins, [found.end() for found in SENTENCE_END.finditer(text)])
    bounds = sorted({first, end, *(ends + first).tolist()})
    asks = len(bounds) > 2 or is_quoted.any() or re.search(_ASKS, text.decode())
    return is_quoted, bounds, bool(asks)
