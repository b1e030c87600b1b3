"""Best-fit-decreasing packing. Only a document longer than a row is split."""

import math
from dataclasses import dataclass

import numpy as np

from corpus_platform.core.arrays import offsets_of
from corpus_platform.core.compiled import I64, U64, kernel, subroutine
from corpus_platform.core.hashing import lottery


@dataclass(frozen=True)
class Layout:
    """Pieces in output order; row `r` holds the pieces `row_offsets[r]:row_offsets[r + 1]`."""

    documents: I64
    starts: I64
    lengths: I64
    row_offsets: I64


def best_fit(lengths: I64, seq_len: int, seed: int) -> Layout:
    """The rows come out shuffled, since packing alone would sort them by length."""
    counts = -(-lengths // seq_len)
    documents = np.repeat(np.arange(len(lengths)), counts)
    starts = (np.arange(len(documents)) - offsets_of(counts)[documents]) * seq_len
    sizes = np.minimum(lengths[documents] - starts, seq_len)
    rows, row_count = _assign(sizes, _group(seq_len - sizes, seq_len)[0], seq_len)
    places = np.empty(row_count, np.int64)
    places[lottery(np.arange(row_count, dtype=np.uint64), seed, "rows").argsort()] = np.arange(
        row_count
    )
    order, row_offsets = _group(places[rows], row_count)
    return Layout(documents[order], starts[order], sizes[order], row_offsets)


@kernel
def _group(keys: I64, groups: int) -> tuple[I64, I64]:
    """A stable counting sort: the order, and where each key's run starts."""
    offsets = np.zeros(groups + 2, np.int64)
    for key in keys:
        offsets[key + 2] += 1
    for key in range(groups):
        offsets[key + 2] += offsets[key + 1]
    order = np.empty(len(keys), np.int64)
    for index in range(len(keys)):
        order[offsets[keys[index] + 1]] = index
        offsets[keys[index] + 1] += 1
    return order, offsets[:-1]


@kernel
def _assign(sizes: I64, longest_first: I64, seq_len: int) -> tuple[I64, int]:
    """Open rows are stacked by their free room, and a bitmap finds the tightest stack."""
    rows, below = np.empty(len(sizes), np.int64), np.empty(len(sizes), np.int64)
    top = np.full(seq_len + 1, -1, np.int64)
    occupied = np.zeros(seq_len // 64 + 1, np.uint64)
    count = 0
    for piece in longest_first:
        room = _next_set_bit(occupied, sizes[piece])
        if room < 0:
            row, room, count = count, seq_len, count + 1
        else:
            row = top[room]
            top[room] = below[row]
            if top[room] < 0:
                occupied[room >> 6] ^= np.uint64(1) << np.uint64(room & 63)
        rows[piece] = row
        room -= sizes[piece]
        below[row], top[room] = top[room], row
        occupied[room >> 6] |= np.uint64(1) << np.uint64(room & 63)
    return rows, count


@subroutine
def _next_set_bit(bitmap: U64, start: int) -> int:
    for word in range(start >> 6, len(bitmap)):
        first = max(start - 64 * word, 0)
        bits = bitmap[word] >> np.uint64(first)
        if bits:
            lowest = bits & (~bits + np.uint64(1))
            return 64 * word + first + math.frexp(float(lowest))[1] - 1
    return -1
