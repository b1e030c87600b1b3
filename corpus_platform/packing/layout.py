"""Which piece of which document goes in which row, planned from lengths alone."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from corpus_platform.core.arrays import offsets_of
from corpus_platform.core.compiled import F64, I64, U64, kernel, subroutine
from corpus_platform.core.hashing import lottery
from corpus_platform.core.shuffling import enumerate_repeats, group_by, ranks, spread

# Steps of this size spread any number of pieces evenly over [0, 1).
_GOLDEN_STEP = (math.sqrt(5) - 1) / 2
# Keeping repeats apart may cost this share of rows, or two rows. Packing by pile adds a little.
_MAX_EXTRA_ROWS = 0.0045


@dataclass(frozen=True)
class Layout:
    """Pieces in output order; row `r` holds the pieces `row_offsets[r]:row_offsets[r + 1]`."""

    documents: I64
    starts: I64
    lengths: I64
    row_offsets: I64


@dataclass(frozen=True)
class Shuffle:
    """What the order of the documents has achieved, and that of the rows must keep."""

    positions: F64
    """In [0, 1). The k copies of a document lie a k-th apart."""
    strata: I64
    most_copies: int


def concatenate(lengths: I64, seq_len: int) -> Layout:
    """The documents in order, cut wherever a row is full."""
    offsets = offsets_of(lengths)
    row_starts = np.arange(0, offsets[-1], seq_len)
    cuts = np.union1d(offsets, row_starts)
    documents = np.searchsorted(offsets, cuts[:-1], "right") - 1
    row_offsets = np.append(np.searchsorted(cuts, row_starts), len(documents))
    return Layout(documents, cuts[:-1] - offsets[documents], np.diff(cuts), row_offsets)


def best_fit(lengths: I64, seq_len: int, seed: int, shuffle: Shuffle | None = None) -> Layout:
    """Best-fit-decreasing. The rows come out shuffled, since packing sorts them by length."""
    documents, chunks = enumerate_repeats(-(-lengths // seq_len))
    starts = chunks * seq_len
    sizes = np.minimum(lengths[documents] - starts, seq_len)
    longest_first = group_by(seq_len - sizes, seq_len)[0]
    rows, openers = _pack(sizes, [longest_first], seq_len)
    windows = np.zeros(len(openers), np.int64)
    if shuffle and shuffle.most_copies > 1:
        positions = (shuffle.positions[documents] + chunks * _GOLDEN_STEP) % 1
        allowed = len(openers) + max(2, int(_MAX_EXTRA_ROWS * len(openers)))
        # Copies have equal lengths, so packed all at once they would share a row. Instead pack
        # the output window by window: with three for each copy, a whole window parts any two.
        for per_copy, overlap in ((3, True), (2, True), (1, False)):
            count = per_copy * shuffle.most_copies
            window_of = (positions * count).astype(np.int64)
            order, bounds = group_by(window_of[longest_first], count)
            parts = [longest_first[order[a:b]] for a, b in pairwise(bounds.tolist())]
            apart = _pack(sizes, parts, seq_len, overlap=overlap)
            if len(apart[1]) <= allowed:
                (rows, openers), windows = apart, window_of[apart[1]]
                break
    strata = shuffle.strata[documents[openers]] if shuffle else 0 * windows
    luck = lottery(np.arange(len(openers), dtype=np.uint64), seed, "rows")
    within = spread(windows * (strata.max() + 1) + strata, np.ones(len(luck), np.int64), luck)
    order, row_offsets = group_by(ranks((windows + within).argsort(kind="stable"))[rows], len(luck))
    return Layout(documents[order], starts[order], sizes[order], row_offsets)


def _pack(
    sizes: I64, windows: list[I64], seq_len: int, *, overlap: bool = False
) -> tuple[I64, I64]:
    """Each piece's row, and each row's first piece.

    With `overlap`, the rows that a window opens are still offered to the next.
    """
    rows, openers = np.empty(len(sizes), np.int64), []
    offered, count = np.empty(0, np.int64), 0
    for pieces in windows:
        own, firsts, rooms = _assign(sizes[pieces], offered, seq_len)
        rows[pieces] = own + (count - len(offered))
        openers.append(pieces[firsts])
        count += len(firsts)
        offered = rooms if overlap else offered
    return rows, np.concatenate(openers)


@kernel
def _assign(sizes: I64, offered: I64, seq_len: int) -> tuple[I64, I64, I64]:
    """Each piece's row, counting the offered rooms first; each new row's first piece and room.

    Open rows are stacked by their free room, and a bitmap finds the tightest stack.
    """
    most = len(offered) + len(sizes)
    rows, firsts = np.empty(len(sizes), np.int64), np.empty(most, np.int64)
    below, rooms = np.empty(most, np.int64), np.empty(most, np.int64)
    top = np.full(seq_len + 1, -1, np.int64)
    occupied = np.zeros(seq_len // 64 + 1, np.uint64)
    count = len(offered)
    for row, room in enumerate(offered):
        below[row], top[room] = top[room], row
        occupied[room >> 6] |= np.uint64(1) << np.uint64(room & 63)
    for piece, size in enumerate(sizes):
        room = _next_set_bit(occupied, size)
        if room < 0:
            row, room, count = count, seq_len, count + 1
            firsts[row] = piece
        else:
            row = top[room]
            top[room] = below[row]
            if top[room] < 0:
                occupied[room >> 6] ^= np.uint64(1) << np.uint64(room & 63)
        room -= size
        rows[piece], rooms[row] = row, room
        below[row], top[room] = top[room], row
        occupied[room >> 6] |= np.uint64(1) << np.uint64(room & 63)
    return rows, firsts[len(offered) : count], rooms[len(offered) : count]


@subroutine
def _next_set_bit(bitmap: U64, start: int) -> int:
    for word in range(start >> 6, len(bitmap)):
        first = max(start - 64 * word, 0)
        bits = bitmap[word] >> np.uint64(first)
        if bits:
            lowest = bits & (~bits + np.uint64(1))
            return 64 * word + first + math.frexp(float(lowest))[1] - 1
    return -1
