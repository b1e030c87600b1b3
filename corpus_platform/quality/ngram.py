"""An interpolated Kneser-Ney language model over units and punctuation.

The reference text is split in two folds, with a model each. Every document, reference or not, is
scored by the model of the fold that it would not fall in. A MinHash value picks the fold, so that
copies and most near-copies of a reference document gain nothing either.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import text_batches
from corpus_platform.core.compiled import F32, I32, I64, U8, U32, U64, kernel, subroutine
from corpus_platform.core.hashing import GOLDEN, scramble
from corpus_platform.text.tables import DIGIT, FULL_STOP, PUNCTUATION
from corpus_platform.text.units import Units, split_units

# A model from fewer tokens than this measures little but chance.
MIN_FOLD_TOKENS = 200
_STOP, _PAUSE, _NUMBER = (np.uint64(n) for n in (1, 2, 3))
# A slot holds 32 bits of the n-gram's hash, then its cost and its back-off cost in 16 bits each.
_STEPS_PER_NAT = 2048
_HIGH, _MIDDLE, _FIELD = np.uint64(32), np.uint64(16), np.uint64(0xFFFF)
_SHINGLE_SHIFT = np.uint64(13)
_CHUNK = 1024


@dataclass(frozen=True)
class Tokens:
    """Each document starts with a full stop, as context. All numbers are one token."""

    values: U64
    offsets: I64
    minhashes: U64


def tokenize(units: Units) -> Tokens:
    return Tokens(
        *_tokenize(
            units.hashes, units.kinds, units.ends, units.classes, units.offsets, units.point_offsets
        )
    )


@dataclass(frozen=True)
class NgramModel:
    order: int
    unknown_cost: int
    slots: U64

    @classmethod
    def train(cls, stream: U64, order: int) -> NgramModel:
        keys, costs, back_offs = list[U64](), list[U64](), list[U64]()
        shorter_rows = np.zeros(len(stream), np.int64)
        shorter = np.empty(0)
        for grams, firsts, rows, counts in _counts(stream, order):
            if not keys:
                shorter = np.array([1 / (len(grams) + 1)])
            once, twice = np.count_nonzero(counts == 1), np.count_nonzero(counts == 2)
            discount = once / (once + 2 * twice) if once and twice else 0.75
            contexts = shorter_rows[firsts - 1]
            totals = np.bincount(contexts, counts, len(shorter))
            left_over = discount * np.bincount(contexts, minlength=len(shorter)) / totals
            chances = (counts - discount) / totals[contexts]
            chances += left_over[contexts] * shorter[shorter_rows[firsts]]
            back_offs.append(_cost(left_over if keys else left_over * shorter))
            keys.append(grams)
            costs.append(_cost(chances))
            shorter, shorter_rows = chances, rows
        unknown, *by_order = (*back_offs, np.zeros(len(shorter), np.uint64))
        values = np.concatenate(costs) << _MIDDLE | np.concatenate(by_order)
        return cls(order, int(unknown[0]), _fill(np.concatenate(keys), values))

    def perplexity(self, tokens: Tokens, rows: I64) -> F32:
        """Per token, and NaN for a document without units."""
        return _score(
            tokens.values, tokens.offsets, rows, self.slots, self.order, self.unknown_cost
        )


@dataclass(frozen=True)
class FoldedModel:
    boundary: int
    """Documents whose MinHash is below it belong to the first fold."""
    folds: tuple[NgramModel, NgramModel]

    @classmethod
    def train(cls, texts: pa.ChunkedArray, order: int) -> FoldedModel | None:
        """None if there is too little text for two folds."""
        batches = [tokenize(split_units(batch)) for batch in text_batches(texts)]
        minhashes = np.concatenate([batch.minhashes for batch in batches])
        lengths = np.concatenate([np.diff(batch.offsets) for batch in batches])
        stream = np.concatenate([batch.values for batch in batches])
        distinct, places = np.unique(minhashes, return_inverse=True)
        sizes = np.bincount(places, lengths)
        below = np.cumsum(sizes) - sizes
        boundary = distinct[np.abs(2 * below - len(stream)).argmin()]
        in_first = np.repeat(minhashes < boundary, lengths)
        halves = [_without_doubled_stops(stream[chosen]) for chosen in (in_first, ~in_first)]
        if min(map(len, halves)) < MIN_FOLD_TOKENS:
            return None
        first, second = (NgramModel.train(half, order) for half in halves)
        return cls(int(boundary), (first, second))

    def perplexity(self, units: Units) -> F32:
        tokens, values = tokenize(units), np.empty(len(units), np.float32)
        in_first = tokens.minhashes < np.uint64(self.boundary)
        for model, unseen in zip(self.folds, (~in_first, in_first), strict=True):
            values[unseen] = model.perplexity(tokens, np.flatnonzero(unseen))
        return values

    def to_bytes(self) -> bytes:
        first, second = self.folds
        header = [self.boundary, first.order, first.unknown_cost, second.unknown_cost]
        parts = np.array([*header, len(first.slots)], np.uint64), first.slots, second.slots
        return b"".join(part.astype("<u8", copy=False).data for part in parts)

    @classmethod
    def from_bytes(cls, content: Any) -> FoldedModel:
        words = np.frombuffer(content, "<u8")
        boundary, order, first_unknown, second_unknown, size = words[:5].tolist()
        first = NgramModel(order, first_unknown, words[5 : 5 + size])
        return cls(boundary, (first, NgramModel(order, second_unknown, words[5 + size :])))


def _without_doubled_stops(stream: U64) -> U64:
    kept: U64 = stream[(stream != _STOP) | (np.roll(stream, 1) != _STOP)]
    return kept


def _counts(stream: U64, order: int) -> Iterator[tuple[U64, I64, I64, I64]]:
    """Per order: the n-grams, where each ends once, the one at each position, and their counts.

    The stream is a ring, so that every context is an n-gram too. Below the top order, an n-gram
    counts once for each distinct token seen before it.
    """
    hashes, levels = np.zeros(len(stream), np.uint64), []
    for back in range(order):
        hashes = _extend.function(hashes, np.roll(stream, back))
        rows, places = _number(hashes)
        levels.append((hashes[places], places, rows))
    for n, (grams, places, rows) in enumerate(levels, 1):
        yield grams, places, rows, np.bincount(rows if n == order else rows[levels[n][1]])


def _cost(chances: Any) -> U64:
    steps: U64 = np.clip(np.rint(-np.log(chances) * _STEPS_PER_NAT), 0, 0xFFFF).astype(np.uint64)
    return steps


@subroutine
def _extend(gram: Any, earlier: Any) -> Any:
    mixed = (gram + earlier + GOLDEN) * GOLDEN
    return mixed ^ mixed >> _HIGH


@subroutine
def _home(key: Any, size: int) -> Any:
    return (key & np.uint64(0xFFFFFFFF)) * np.uint64(size) >> _HIGH


@subroutine
def _check(key: Any) -> Any:
    return key >> _HIGH | np.uint64(1)


@kernel
def _tokenize(
    hashes: U64, kinds: U32, ends: I32, classes: U8, offsets: I64, point_offsets: I64
) -> tuple[U64, I64, U64]:
    documents = len(offsets) - 1
    tokens = np.empty(2 * len(hashes) + documents + 1, np.uint64)
    token_offsets, minhashes = np.zeros(documents + 1, np.int64), np.empty(documents, np.uint64)
    count = np.uint64(0)
    for doc in range(documents):
        tokens[count] = _STOP
        count += np.uint64(1)
        shingle, least, last_char = np.uint64(0), ~np.uint64(0), point_offsets[doc + 1] - 1
        for unit in range(np.uint64(offsets[doc]), np.uint64(offsets[doc + 1])):
            token = _NUMBER if kinds[unit] == 1 << DIGIT else hashes[unit]
            after = classes[np.uint64(min(ends[unit], last_char))]
            tokens[count] = token
            tokens[count + np.uint64(1)] = _STOP if after == FULL_STOP else _PAUSE
            count += np.uint64(1 + ((after == FULL_STOP) | (after == PUNCTUATION)))
            # Shifting forgets all but the last five units.
            shingle = shingle << _SHINGLE_SHIFT ^ token
            least = min(least, shingle * GOLDEN)
        token_offsets[doc + 1], minhashes[doc] = count, scramble(least)
    return tokens[:count], token_offsets, minhashes


@kernel
def _number(keys: U64) -> tuple[I64, I64]:
    """A number for each key, in order of first occurrence, and where each number first occurs."""
    slots, count = np.full(2 * len(keys), -1, np.int32), 0
    rows, firsts = np.empty(len(keys), np.int64), np.empty(len(keys), np.int64)
    for place in range(len(keys)):
        at = np.int64(_home(keys[place], len(slots)))
        while slots[at] >= 0 and keys[slots[at]] != keys[place]:
            at = (at + 1) * (at + 1 < len(slots))
        if slots[at] < 0:
            slots[at], rows[place], firsts[count], count = place, count, place, count + 1
        rows[place] = rows[slots[at]]
    return rows, firsts[:count]


@kernel
def _fill(keys: U64, values: U64) -> U64:
    """Open addressing, at most half full."""
    slots = np.zeros(2 * len(keys) + 1, np.uint64)
    for row in range(len(keys)):
        at = np.int64(_home(keys[row], len(slots)))
        while slots[at]:
            at = (at + 1) % len(slots)
        slots[at] = _check(keys[row]) << _HIGH | values[row]
    return slots


@subroutine
def _find(slots: U64, keys: Any, count: Any, entries: Any, scratch: Any) -> None:
    """Each key's slot, or 0. They probe in rounds, with no branch to guess wrong."""
    waiting, places, size = scratch[5], scratch[6], np.uint64(len(slots))
    for n in range(count):
        waiting[n], places[n] = n, _home(keys[n], len(slots))
    while count:
        for turn in range(count):
            entries[waiting[turn]] = slots[places[turn]]
        left = np.uint64(0)
        for turn in range(count):
            n, at = waiting[turn], places[turn] + np.uint64(1)
            waiting[left], places[left] = n, at * np.uint64(at < size)
            left += np.uint64((entries[n] != 0) & (entries[n] >> _HIGH != _check(keys[n])))
        count = left


@kernel
def _score(tokens: U64, offsets: I64, rows: I64, slots: U64, order: int, unknown: int) -> F32:
    """An order at a time over short chunks, so that the table's cache misses overlap."""
    values = np.empty(len(rows), np.float32)
    scratch = np.empty((7, _CHUNK + 2), np.uint64)
    for place in range(len(rows)):
        text = tokens[offsets[rows[place]] : offsets[rows[place] + 1]]
        total = 0
        for first in range(1, len(text), _CHUNK):
            # The token before the chunk gives the first one its back-off costs.
            end = min(first + _CHUNK, len(text))
            total += _chunk_cost(text, first - 1, end, slots, order, unknown, scratch)
        values[place] = np.exp(total / _STEPS_PER_NAT / (len(text) - 1)) if total else np.nan
    return values


@subroutine
def _chunk_cost(
    text: U64, start: int, end: int, slots: U64, order: int, unknown: int, scratch: Any
) -> int:
    keys, entries, alive = scratch[0], scratch[1], scratch[2]
    costs, back_offs = scratch[3], scratch[4]
    size = end - start
    living, total = np.uint64(size), np.uint64(0)
    for n in range(living):
        keys[n], alive[n], costs[n], back_offs[n] = 0, n, unknown, 0
    for back in range(order):
        for n in range(living):
            keys[n] = _extend(keys[n], text[start + np.int64(alive[n]) - back])
        _find(slots, keys, living, entries, scratch)
        found = np.uint64(0)
        for n in range(living):
            at, entry = alive[n], entries[n]
            keys[found], entries[found], alive[found] = keys[n], entry, at
            found += np.uint64((entry != 0) & (start + np.int64(at) >= back))
        living = found
        # A longer match replaces the cost, and spares the back-off from its context.
        for n in range(living):
            costs[alive[n]] = entries[n] >> _MIDDLE & _FIELD
            total -= back_offs[alive[n]]
        for n in range(living):
            following = alive[n] + np.uint64(1)
            back_offs[following] = entries[n] & _FIELD
            total += back_offs[following] * np.uint64(following < np.uint64(size))
    return int(np.int64(total + costs[1:size].sum()))
