"""Finding passages that an earlier document has, and the spans that cut them out.

A passage is a window: the shortest run of sentences, or of lines, that is large enough, read
forwards and backwards from each one. Windows cover any repeated run of that size to its edges.
Each batch of pages claims its windows, `award` gives each window to its best claimant, and the
other pages lose it.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import Column, numbers, offsets_of, whole
from corpus_platform.core.compiled import I64, U64, Bools, I64Matrix, kernel, subroutine
from corpus_platform.core.hashing import GOLDEN
from corpus_platform.dedup.sentences import (
    ENDS_WITH_STOP,
    HAS_DIGITS,
    HAS_SIGNS,
    OPENS_LINE,
    OPENS_LOW,
    PROTECTED,
    UNIQUE,
    WORD,
    Records,
    Sentences,
)
from corpus_platform.dedup.settings import PassageSettings

# What a document may lose.
NOTHING, LINES, PASSAGES = range(3)
_STAYS = PROTECTED | UNIQUE
# A line counts its words, one more for being a line, and more if it has signs or digits.
_MENU_SIZE = 6 * WORD
# A line of plain sentences shorter than this may be a reply, and counts for nothing.
_REPLY_SIZE = 7 * WORD
_MAX_WINDOW = 64
_LAST = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Cuts:
    """Spans of bytes in order, and for each whether its document is left a stub."""

    documents: I64
    starts: I64
    ends: I64
    is_stub: Bools


class Pages:
    """A batch of documents and their windows. `exposure` is `NOTHING`, `LINES` or `PASSAGES`."""

    def __init__(self, sentences: Sentences, exposure: I64, settings: PassageSettings) -> None:
        self._sentences, self._settings = sentences, settings
        self._hashes, facts = _windows(
            sentences.table,
            sentences.offsets,
            exposure,
            settings.paragraph_words * WORD,
            settings.span_words * WORD,
            settings.min_pages,
        )
        self._firsts, self._ends, self.documents, self._pages_needed = facts.T

    def claims(self, standing: I64, place: I64) -> pa.Table:
        """Each `window` once, with its `pages` and the best one's `standing` and `place`."""
        codes, hashes = _encode(pa.array(self._hashes))
        pairs = np.sort(codes << 32 | self.documents)
        pages = np.bincount(pairs[np.diff(pairs, prepend=-1) > 0] >> 32)
        best = _best(codes, len(hashes), standing[self.documents], place[self.documents])
        return pa.table([hashes, pages, *best], ["window", "pages", "standing", "place"])

    def cuts(self, place: I64, awards: pa.Table) -> Cuts:
        found = pc.index_in(pa.array(self._hashes), whole(awards["window"]))
        windows, found = np.flatnonzero(numbers(found.is_valid())), numbers(found.drop_null())
        is_lost = numbers(awards["place"])[found] != place[self.documents[windows]]
        lost = windows[is_lost & (numbers(awards["pages"])[found] >= self._pages_needed[windows])]
        opened, closed = (
            np.bincount(edges[lost], minlength=len(self._sentences.table) + 1)
            for edges in (self._firsts, self._ends)
        )
        repeated = (opened - closed).cumsum()[:-1] > 0
        return _cuts(self._sentences, repeated, self._settings.stub_words)


def award(claims: pa.Table) -> pa.Table:
    """The claims to windows that several pages have, now with all `pages` and the best `place`."""
    codes, hashes = _encode(claims["window"])
    _, place = _best(codes, len(hashes), numbers(claims["standing"]), numbers(claims["place"]))
    pages = np.bincount(codes, numbers(claims["pages"])).astype(np.int64)[codes]
    awards = claims.drop_columns(["pages", "standing", "place"])
    return (
        awards.append_column("pages", [pages])
        .append_column("place", [place[codes]])
        .filter(pages > 1)
    )


def _encode(hashes: Column) -> tuple[I64, pa.Array]:
    encoded = whole(hashes).dictionary_encode()
    return numbers(encoded.indices).astype(np.int64), encoded.dictionary


def _best(codes: I64, count: int, standing: I64, place: I64) -> tuple[I64, I64]:
    best_standing, best_place = np.full((2, count), _LAST)
    np.minimum.at(best_standing, codes, standing)
    np.minimum.at(best_place, codes, np.where(standing == best_standing[codes], place, _LAST))
    return best_standing, best_place


def _cuts(sentences: Sentences, repeated: Bools, stub_words: int) -> Cuts:
    table, offsets = sentences.table, sentences.offsets
    is_edge = np.zeros(len(table) + 1, np.bool_)
    is_edge[offsets] = True
    chosen = np.flatnonzero(repeated)
    firsts = chosen[is_edge[chosen] | ~repeated[chosen - 1]]
    lasts = chosen[is_edge[chosen + 1] | ~repeated[(chosen + 1) % max(1, len(table))]]
    first, last = table[firsts], table[lasts]
    before, after = table[firsts - 1], table[(lasts + 1) % max(1, len(table))]
    # The space after a cut goes with it, unless that holds a line break which is still needed.
    takes_space_before = is_edge[lasts + 1] | (after["flags"] & ~first["flags"] & OPENS_LINE > 0)
    starts = np.where(takes_space_before, before["end"], first["start"]) * ~is_edge[firsts]
    ends = np.where(takes_space_before, last["end"], after["start"])
    documents = np.searchsorted(offsets, firsts, "right") - 1
    left = np.diff(offsets_of(table["size"] * ~repeated)[offsets])
    is_stub = left[documents] < stub_words * WORD
    return Cuts(documents, starts.astype(np.int64), ends.astype(np.int64), is_stub)


@kernel
def _windows(
    table: Records, offsets: I64, exposure: I64, paragraph: int, span: int, min_pages: int
) -> tuple[U64, I64Matrix]:
    """Hashes; and first and end sentence, document, and how many pages it takes to cut each."""
    room, count = 4 * len(table) + len(exposure), 0
    values, found = np.empty(room, np.uint64), np.empty((room, 4), np.int64)
    bounds, weights = np.empty(len(table) + 1, np.int64), np.empty(len(table), np.int64)
    for doc in range(len(exposure)):
        first, end, emitted, of_lines = offsets[doc], offsets[doc + 1], count, 0
        for by_line in (True, False):
            items, of_lines = 0, count
            for sentence in range(first, end):
                bounds[items] = sentence
                weights[items] = (
                    -1 if table[sentence]["flags"] & _STAYS else table[sentence]["size"]
                )
                items += not by_line or table[sentence]["flags"] & OPENS_LINE > 0
            bounds[items] = end
            for line in range(items if by_line else 0):
                weights[line] = _evidence(table, bounds[line], bounds[line + 1], exposure[doc])
            count = _slide(bounds, weights[:items], _MENU_SIZE if by_line else span, found, count)
            if by_line and items and _is_footer(table[end - 1], exposure[doc]):
                found[count, 0], found[count, 1] = end - 1, end
                count += 1
        for window in range(emitted, count):
            value, size = np.uint64(1), 0
            for sentence in range(found[window, 0], found[window, 1]):
                value = (value ^ value >> np.uint64(32)) * GOLDEN + table[sentence]["hash"]
                size += table[sentence]["size"]
            if exposure[doc] == PASSAGES and (window >= of_lines or size >= paragraph):
                needed = 2
            else:
                needed = min_pages if exposure[doc] >= LINES and window < of_lines else _LAST
            values[window], found[window, 2], found[window, 3] = value, doc, needed
    return values[:count], found[:count]


@subroutine
def _is_footer(last: Any, exposure: int) -> bool:
    """Some sources join a footer to the last paragraph. A sentence with figures is a fact."""
    is_fact = last["flags"] & (HAS_DIGITS | HAS_SIGNS) == HAS_DIGITS
    is_joined = not last["flags"] & (OPENS_LINE | _STAYS)
    return is_joined and exposure != LINES and not is_fact and last["size"] >= _REPLY_SIZE


@subroutine
def _evidence(table: Records, first: int, end: int, exposure: int) -> int:
    """How far a line that recurs goes to show a menu or footer; -1 if it must stay."""
    size = longest = seen = 0
    for sentence in range(first, end):
        size, longest = size + table[sentence]["size"], max(longest, table[sentence]["size"])
        seen |= table[sentence]["flags"]
    if seen & _STAYS or (exposure == LINES and table[first]["flags"] & OPENS_LOW):
        return -1
    if seen & HAS_SIGNS:
        return size + 3 * WORD
    if seen & HAS_DIGITS:
        # A number alone is a table's cell.
        return size + 2 * WORD if size > 2 * WORD else 0
    is_reply = longest < _REPLY_SIZE and size < 2 * _REPLY_SIZE
    is_speech = table[end - 1]["flags"] & ENDS_WITH_STOP and (is_reply or exposure == LINES)
    return 0 if is_speech else size + WORD


@subroutine
def _slide(bounds: I64, weights: I64, needed: int, found: Any, count: int) -> int:
    """Append the first and end sentence of each shortest run of items that weighs enough."""
    for item in range(len(weights)):
        end, total = item, 0
        while total < needed and end < min(len(weights), item + _MAX_WINDOW) and weights[end] >= 0:
            total += weights[end]
            end += 1
        if total >= needed:
            found[count, 0], found[count, 1] = bounds[item], bounds[end]
            count += 1
        first, total = item + 1, 0
        while total < needed and first > max(0, item + 1 - _MAX_WINDOW) and weights[first - 1] >= 0:
            first -= 1
            total += weights[first]
        # Unless reading forwards from `first` gave the same window.
        if first < item and total - weights[item] >= needed:
            found[count, 0], found[count, 1] = bounds[first], bounds[item + 1]
            count += 1
    return count
