"""Learning BPE merges: the ones that SentencePiece learns, several times sooner.

Each distinct word lies once in a row of cells, a cell per character, with its count as a weight.
A pair of symbols knows the cells where it starts, so a merge visits only those.
"""

import heapq
from collections.abc import Iterator
from itertools import pairwise
from typing import Annotated, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import numbers, text_array, text_buffers
from corpus_platform.core.compiled import I32, I64, U32, WRITABLE, I32Matrix, kernel, subroutine
from corpus_platform.core.shuffling import group_by
from corpus_platform.text.scanning import prefetch
from corpus_platform.tokenizing.conversion import SPACE_MARK

_MAX_PIECE = 16
# A piece keeps to one script. Scripts that are not named here count as one.
_SCRIPTS = (
    r"\p{Common}",
    r"\p{Latin}",
    r"\p{Han}\p{Hiragana}\p{Katakana}ー",
    *(rf"\p{{{name}}}" for name in ("Greek", "Cyrillic", "Hangul", "Arabic", "Devanagari")),
)
_LONER, _SPACE, _MARK, _OTHER_SCRIPT = range(4)
# The symbol between words, which joins nothing.
_GAP = 0
# A symbol stands in its first and its last cell. The first also names the pair that starts there.
_SYMBOL, _PAIR, _WEIGHT = range(3)
_LEFT, _RIGHT, _COUNT, _FIRST, _END = range(5)
_LENGTH, _SPACES = range(2)
_NO_PAIR = 0
_CHUNKS_AT_ONCE = 512
# The cells of a pair lie far apart, so they are fetched this many steps early.
_AHEAD = 16


def learn_merges(chunks: list[str], alphabet: list[str], *, split_digits: bool) -> Iterator[str]:
    """The pieces in order: the commonest pair first, then the shortest, then by spelling."""
    pieces, cells = ["\0", *alphabet], _cells(chunks, alphabet, split_digits)
    room = 3 * len(cells)
    symbols = np.empty((len(pieces) + len(cells), 2), np.int32)
    symbols[: len(pieces)] = [(1, piece == SPACE_MARK) for piece in pieces]
    pairs, places = np.zeros((room, 5), np.int32), np.empty(room, np.int32)
    counts, state = pairs[:, _COUNT], (cells, symbols, pairs, places)

    def entries(chosen: I64) -> Iterator[tuple[int, int, str, int]]:
        for pair in chosen.tolist():
            left, right, count, _, _ = pairs[pair].tolist()
            yield -count, len(piece := pieces[left] + pieces[right]), piece, pair

    known, partners = _NO_PAIR + 1, np.zeros(symbols.shape, np.int32)
    order, bounds = group_by(cells[:, _SYMBOL].astype(np.int64), len(pieces))
    for symbol, (start, end) in enumerate(pairwise(bounds[1:].tolist()), 1):
        known = _list_pairs(order[start:end], symbol, known, partners, *state)
    del order
    # Most pairs are too rare ever to be merged, so the heap holds only those above a falling floor.
    while (floor := (int(counts[:known].max()) + 1) // 2) > 0:
        heap = sorted(entries(np.flatnonzero(counts[:known] >= floor)))
        while heap:
            negated, length, piece, pair = heapq.heappop(heap)
            if (count := int(counts[pair])) == -negated:
                yield piece
                changed = _merge(pair, len(pieces), *state)
                first, known = known, _list_pairs(changed, len(pieces), known, partners, *state)
                pieces.append(piece)
                for entry in entries(first + (counts[first:known] >= floor).nonzero()[0]):
                    heapq.heappush(heap, entry)
            elif count >= floor:
                heapq.heappush(heap, (-count, length, piece, pair))


def _cells(chunks: list[str], alphabet: list[str], split_digits: bool) -> I32Matrix:
    symbol_of = np.full(0x110000, _GAP, np.uint32)
    symbol_of[list(map(ord, alphabet))] = np.arange(len(alphabet)) + 1
    symbol_of[ord(" ")] = symbol_of[ord(SPACE_MARK)]
    kinds, words = np.append(_LONER, _kinds(alphabet, split_digits)), []
    for start in range(0, len(chunks) + 1, _CHUNKS_AT_ONCE):
        text = "\0".join(chunks[start : start + _CHUNKS_AT_ONCE]) + "\0"
        points = np.frombuffer(text.encode("utf-32-le"), np.uint32)
        spelt, offsets = _words(points, symbol_of, kinds)
        words.append(text_array(spelt, offsets * spelt.itemsize, pa.large_binary()))
    distinct, counts = pa.chunked_array(words).value_counts().flatten()
    data, offsets = text_buffers(distinct)
    cells = np.zeros((1 + len(data) // 4, 3), np.int32)
    cells[1:, _SYMBOL] = data.view(np.uint32)
    cells[1:, _WEIGHT] = np.repeat(numbers(counts), np.diff(offsets) // 4)
    return cells


def _kinds(alphabet: list[str], split_digits: bool) -> I64:
    patterns = {_OTHER_SCRIPT + 1 + place: script for place, script in enumerate(_SCRIPTS)}
    patterns |= {_MARK: r"\p{Inherited}", _SPACE: SPACE_MARK}
    patterns |= {_LONER: "0-9０-９"} if split_digits else {}
    kinds, characters = np.full(len(alphabet), _OTHER_SCRIPT), pa.array(alphabet)
    for kind, pattern in patterns.items():
        kinds[numbers(pc.match_substring_regex(characters, f"[{pattern}]"))] = kind
    return kinds


@kernel
def _words(points: U32, symbol_of: U32, kinds: I64) -> tuple[U32, I64]:
    """Spaces and then a run of one script, each followed by a gap. The text ends in a loner."""
    spelt, offsets = np.empty(2 * len(points), np.uint32), np.empty(len(points) + 1, np.int64)
    offsets[0] = size = words = 0
    script = _LONER
    for point in points:
        symbol = symbol_of[point]
        kind = kinds[symbol]
        if kind != script and kind != _MARK:
            if size > offsets[words] and (kind <= _SPACE or script > _MARK):
                spelt[size] = _GAP
                size, words = size + 1, words + 1
                offsets[words] = size
            script = kind
        elif kind == _MARK and script < _MARK:
            script = kind
        spelt[size] = symbol
        size += kind != _LONER
    return spelt[:size], offsets[: words + 1]


@subroutine
def _may_join(left: int, right: int, symbols: Any) -> Any:
    """A piece is all spaces, or has at most one, at its start."""
    length = symbols[left, _LENGTH] + symbols[right, _LENGTH]
    spaces = symbols[left, _SPACES] + symbols[right, _SPACES]
    return (
        (left != _GAP)
        & (right != _GAP)
        & (length <= _MAX_PIECE)
        & ((spaces <= 1) | (spaces == length))
    )


@kernel
def _list_pairs(
    starts: I64, symbol: int, known: int, partners: Annotated[I32Matrix, WRITABLE],
    cells: Annotated[I32Matrix, WRITABLE], symbols: I32Matrix,
    pairs: Annotated[I32Matrix, WRITABLE], places: Annotated[I32, WRITABLE],
) -> int:  # fmt: skip
    """Add the pairs that start at these cells, all of them new. Returns how many are known.

    Each holds `symbol`, so `partners` finds it by its other half and that half's side.
    """
    first = known
    for step in range(len(starts)):
        prefetch(cells[starts[min(step + _AHEAD, len(starts) - 1)]])
        start = starts[step]
        left = cells[start, _SYMBOL]
        right = cells[start + symbols[left, _LENGTH], _SYMBOL]
        if _may_join(left, right, symbols):
            partner, side = (right, 1) if left == symbol else (left, 0)
            pair = partners[partner, side]
            if pair < first:
                partners[partner, side] = pair = known
                pairs[pair, _LEFT], pairs[pair, _RIGHT], known = left, right, known + 1
            cells[start, _PAIR] = pair
            pairs[pair, _COUNT] += cells[start, _WEIGHT]
            pairs[pair, _END] += 1
    end = pairs[first - 1, _END]
    for pair in range(first, known):
        pairs[pair, _FIRST], pairs[pair, _END], end = end, end, end + pairs[pair, _END]
    for step in range(len(starts)):
        prefetch(cells[starts[min(step + _AHEAD, len(starts) - 1)]])
        start = starts[step]
        pair = cells[start, _PAIR]
        if pair:
            places[pairs[pair, _END]] = start
            pairs[pair, _END] += 1
    return known


@kernel
def _merge(
    pair: int, symbol: int, cells: Annotated[I32Matrix, WRITABLE],
    symbols: Annotated[I32Matrix, WRITABLE], pairs: Annotated[I32Matrix, WRITABLE], places: I32,
) -> I64:  # fmt: skip
    """Make the pair a symbol, from left to right. Returns the cells where new pairs start."""
    left, right = pairs[pair, _LEFT], pairs[pair, _RIGHT]
    for fact in (_LENGTH, _SPACES):
        symbols[symbol, fact] = symbols[left, fact] + symbols[right, fact]
    changed, count = np.empty(2 * (pairs[pair, _END] - pairs[pair, _FIRST]), np.int64), 0
    last = pairs[pair, _END] - 1
    for place in range(pairs[pair, _FIRST], last + 1):
        prefetch(cells[places[min(place + _AHEAD, last)]])
        start = np.int64(places[place])
        if cells[start, _PAIR] != pair:
            continue
        neighbour = cells[start - 1, _SYMBOL]
        before = start - symbols[neighbour, _LENGTH]
        for cell in (before, start, start + symbols[left, _LENGTH]):
            pairs[cells[cell, _PAIR], _COUNT] -= cells[cell, _WEIGHT]
            cells[cell, _PAIR] = _NO_PAIR
        cells[start, _SYMBOL] = cells[start + symbols[symbol, _LENGTH] - 1, _SYMBOL] = symbol
        changed[count] = before
        count += (neighbour != _GAP) & (neighbour != symbol)
        changed[count] = start
        count += 1
    return changed[:count]
