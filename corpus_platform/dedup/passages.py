"""Finding passages that an earlier document has, and the spans that cut them out.

A passage is a window: the shortest run of sentences, or of lines, that is large enough, read
forwards and backwards from each one. Windows cover any repeated run of that size to its edges.
Their hashes spill to files by their top bits, and each file is counted on its own.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import numpy as np

from corpus_platform.core.arrays import offsets_of
from corpus_platform.core.compiled import I64, U8, U64, WRITABLE, I64Matrix, kernel, subroutine
from corpus_platform.core.hashing import GOLDEN, scramble
from corpus_platform.dedup.sentences import (
    ENDS_WITH_STOP,
    HAS_DIGITS,
    HAS_SIGNS,
    OPENS_LINE,
    OPENS_LOW,
    PROTECTED,
    WORD,
    Sentences,
)
from corpus_platform.dedup.settings import PassageSettings

# What a document may lose.
NOTHING, LINES, PASSAGES = range(3)
# A line counts its words, one more for being a line, and more if it has signs or digits.
_MENU_SIZE = 6 * WORD
# A line of plain sentences shorter than this may be a reply, and counts for nothing.
_REPLY_SIZE = 7 * WORD
_MAX_WINDOW = 64
_SENTENCES_PER_FILE, _MAX_FILE_BITS = 1 << 17, 12
# A window is three numbers: its hash; its first sentence; and these three packed together.
_RANK_SHIFT, _LENGTH_SHIFT, _LENGTH_MASK = 24, 2, (1 << 22) - 1
_IS_LARGE, _MAY_CUT = 1, 2


@dataclass(frozen=True)
class Batch:
    sentences: Sentences
    ranks: I64
    """Each document's place in the order of preference."""
    exposure: I64
    """`NOTHING`, `LINES` or `PASSAGES`."""


@dataclass(frozen=True)
class Cuts:
    """Spans of bytes in order, and one entry per document of whether it is a stub."""

    documents: I64
    starts: I64
    ends: I64
    is_stub: Any


def find_cuts(
    batches: Sequence[Callable[[], Batch]], expected: int, settings: PassageSettings, scratch: Path
) -> Iterator[Cuts]:
    """Each batch is loaded twice. `expected` is about how many sentences there are in all."""
    bits = min((expected // _SENTENCES_PER_FILE).bit_length(), _MAX_FILE_BITS)
    files, starts = [scratch / f"windows-{n}" for n in range(1 << bits)], [0]
    for load in batches:
        batch = load()
        table = batch.sentences.table
        windows, bounds = _windows(
            table["hash"].copy(),
            table["flags"].copy(),
            table["size"].astype(np.int64),
            batch.sentences.offsets,
            batch.ranks,
            batch.exposure,
            starts[-1],
            settings.paragraph_words * WORD,
            settings.span_words * WORD,
            bits,
        )
        for number in np.flatnonzero(np.diff(bounds)).tolist():
            with files[number].open("ab") as file:
                file.write(windows[bounds[number] : bounds[number + 1]].data)
        starts.append(starts[-1] + len(table))
    repeated = np.asarray(np.memmap(scratch / "repeated", np.uint8, "w+", shape=starts[-1] + 1))
    for path in filter(Path.exists, files):
        _mark(np.fromfile(path, np.int64).reshape(-1, 3), settings.min_pages, repeated)
        path.unlink()
    for load, start, end in zip(batches, starts, starts[1:], strict=False):
        yield _cuts(load().sentences, repeated[start:end].view(np.bool_), settings.stub_words)


def _cuts(sentences: Sentences, repeated: Any, stub_words: int) -> Cuts:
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
    is_stub = np.zeros(len(left), np.bool_)
    is_stub[documents] = left[documents] < stub_words * WORD
    return Cuts(documents, starts.astype(np.int64), ends.astype(np.int64), is_stub)


@kernel
def _windows(
    hashes: U64, flags: U8, sizes: I64, offsets: I64, ranks: I64, exposure: I64,
    base: int, paragraph: int, span: int, bits: int,
) -> tuple[I64Matrix, I64]:  # fmt: skip
    """The windows of all documents, grouped by file, and where each file's windows begin."""
    found, count = np.empty((4 * len(hashes) + len(ranks), 3), np.int64), 0
    every = np.arange(len(hashes) + 1)
    lines, evidence = np.empty(len(hashes) + 1, np.int64), np.empty(len(hashes), np.int64)
    weights = np.where(flags & PROTECTED, -1, sizes)
    for doc in range(len(ranks)):
        first, end = offsets[doc], offsets[doc + 1]
        if first == end:
            continue
        emitted, total = count, 0
        for sentence in range(first, end):
            if flags[sentence] & OPENS_LINE:
                lines[total] = sentence
                total += 1
        lines[total] = end
        for line in range(total):
            evidence[line] = _evidence(flags, sizes, lines[line], lines[line + 1], exposure[doc])
        count = _slide(lines[: total + 1], evidence[:total], _MENU_SIZE, found, count)
        # Some sources join a footer to the last paragraph. A sentence with figures is a fact.
        is_fact = flags[end - 1] & (HAS_DIGITS | HAS_SIGNS) == HAS_DIGITS
        is_joined = not flags[end - 1] & OPENS_LINE and exposure[doc] != LINES
        if is_joined and not is_fact and weights[end - 1] >= _REPLY_SIZE:
            found[count, 1], found[count, 2] = end - 1, end
            count += 1
        of_lines = count
        count = _slide(every[first : end + 1], weights[first:end], span, found, count)
        for window in range(emitted, count):
            start, stop = found[window, 1], found[window, 2]
            value, size = np.uint64(1), 0
            for sentence in range(start, stop):
                value = (value ^ value >> np.uint64(32)) * GOLDEN + hashes[np.uint64(sentence)]
                size += sizes[np.uint64(sentence)]
            is_large = exposure[doc] == PASSAGES and (window >= of_lines or size >= paragraph)
            may_cut = exposure[doc] >= (LINES if window < of_lines else PASSAGES)
            found[window, 0], found[window, 1] = np.int64(scramble(value)), base + start
            found[window, 2] = (
                ranks[doc] << _RANK_SHIFT
                | min(stop - start, _LENGTH_MASK) << _LENGTH_SHIFT
                | is_large * _IS_LARGE
                | may_cut * _MAY_CUT
            )
    bounds, mask = np.zeros((1 << bits) + 1, np.int64), (1 << bits) - 1
    for window in range(count):
        bounds[(found[window, 0] >> 48 & mask) + 1] += 1
    bounds = bounds.cumsum()
    grouped, places = np.empty((count, 3), np.int64), bounds.copy()
    for window in range(count):
        file = found[window, 0] >> 48 & mask
        for field in range(3):
            grouped[places[file], field] = found[window, field]
        places[file] += 1
    return grouped, bounds


@subroutine
def _evidence(flags: U8, sizes: I64, first: int, end: int, exposure: int) -> int:
    """How far a line that recurs goes to show a menu or footer; -1 if it must stay."""
    size = longest = seen = 0
    for sentence in range(first, end):
        size, longest = size + sizes[sentence], max(longest, sizes[sentence])
        seen |= flags[sentence]
    if seen & PROTECTED or (exposure == LINES and flags[first] & OPENS_LOW):
        return -1
    if seen & HAS_SIGNS:
        return size + 3 * WORD
    if seen & HAS_DIGITS:
        # A number alone is a table's cell.
        return size + 2 * WORD if size > 2 * WORD else 0
    is_reply = longest < _REPLY_SIZE and size < 2 * _REPLY_SIZE
    is_speech = flags[end - 1] & ENDS_WITH_STOP and (is_reply or exposure == LINES)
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
            found[count, 1], found[count, 2] = bounds[item], bounds[end]
            count += 1
        first, total = item + 1, 0
        while total < needed and first > max(0, item + 1 - _MAX_WINDOW) and weights[first - 1] >= 0:
            first -= 1
            total += weights[first]
        # Unless reading forwards from `first` gave the same window.
        if first < item and total - weights[item] >= needed:
            found[count, 1], found[count, 2] = bounds[first], bounds[item + 1]
            count += 1
    return count


@kernel
def _mark(windows: I64Matrix, min_pages: int, repeated: Annotated[U8, WRITABLE]) -> None:
    """Flag the sentences of each window that recurs enough, except in its best document."""
    mask = 1
    while mask < 2 * len(windows):
        mask = 2 * mask + 1
    slots, leaders = np.full(mask + 1, -1, np.int32), np.empty(len(windows), np.int32)
    # By leader. A document's windows lie together, so `latest` tells a new page from a refrain.
    best, latest = np.empty(len(windows), np.int64), np.empty(len(windows), np.int64)
    pages = np.ones(len(windows), np.int32)
    for window in range(len(windows)):
        key, rank = windows[window, 0], windows[window, 2] >> _RANK_SHIFT
        slot = key & mask
        while slots[slot] >= 0 and windows[slots[slot], 0] != key:
            slot = slot + 1 & mask
        if slots[slot] < 0:
            slots[slot], best[window], latest[window] = window, rank, rank
        leader = leaders[window] = slots[slot]
        pages[leader] += latest[leader] != rank
        best[leader], latest[leader] = min(best[leader], rank), rank
    for window in range(len(windows)):
        first, facts, leader = windows[window, 1], windows[window, 2], leaders[window]
        recurs = facts & _IS_LARGE or pages[leader] >= min_pages
        if facts >> _RANK_SHIFT != best[leader] and facts & _MAY_CUT and recurs:
            repeated[first : first + (facts >> _LENGTH_SHIFT & _LENGTH_MASK)] = 1
