"""Drawing documents, and putting the draws in one global order."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from corpus_platform.core.compiled import F64, I64, U64, Bools, kernel
from corpus_platform.core.shuffling import enumerate_repeats, group_by, ranks, spread
from corpus_platform.mixing.fitting import level


@dataclass(frozen=True)
class Draws:
    """Each is the tokens `start:end` of a document; nearly always all of them."""

    documents: I64
    starts: I64
    ends: I64

    @classmethod
    def joined(cls, parts: Sequence[Draws]) -> Draws:
        columns = zip(*((part.documents, part.starts, part.ends) for part in parts), strict=True)
        return cls(*map(np.concatenate, columns))

    @property
    def lengths(self) -> I64:
        return self.ends - self.starts

    def per_document(self, documents: int) -> I64:
        """The tokens drawn from each."""
        return np.bincount(self.documents, self.lengths, documents).astype(np.int64)


@dataclass(frozen=True)
class Urn:
    """The documents of one group."""

    sizes: I64
    luck: U64
    drawn: I64
    """The tokens that other phases took from each."""
    limit: int
    is_divisible: Bools
    preferences: F64 | None = None

    def draw(self, amount: int, *, slack: int) -> Draws:
        """Whole documents, the least used first.

        If they leave more than `slack` unfilled, the start of a divisible one fills it.
        """
        parts = []
        for document in np.flatnonzero(self.drawn % self.sizes).tolist():
            # Another phase stopped inside this one, so go on from there.
            start = int(self.drawn[document] % self.sizes[document])
            if length := min(int(self.sizes[document]) - start, amount):
                parts.append((document, start, start + length))
                amount -= length
        expected = self._expected_uses(amount)
        uses = (expected + 1e-12).astype(np.int64)
        chances = expected - uses
        hopeful = np.flatnonzero(chances > 1e-12)
        hopeful = hopeful[(self.luck[hopeful] / chances[hopeful]).argsort(kind="stable")]
        sizes, rest = self.sizes[hopeful], amount - int(uses @ self.sizes)
        taken = _fill(sizes, rest)
        rest = _swap(sizes, taken, rest - int(sizes[taken].sum()))
        uses[hopeful[taken]] += 1
        if rest > slack:
            long = hopeful[~taken & (sizes > rest) & self.is_divisible[hopeful]]
            parts += [(int(document), 0, rest) for document in long[:1]]
        whole = np.repeat(np.arange(len(uses)), uses)
        partial = Draws(*np.array(parts, np.int64).reshape(-1, 3).T)
        return Draws.joined([Draws(whole, np.zeros_like(whole), self.sizes[whole]), partial])

    def _expected_uses(self, amount: int) -> F64:
        started = -(-self.drawn // self.sizes)
        if not amount or (self.preferences is None and not started.any()):
            return np.full(len(started), amount / self.sizes.sum())
        weights = np.ones(len(started)) if self.preferences is None else self.preferences
        low, high = np.array([started * self.sizes, self.limit * self.sizes], np.float64)
        factor = level(weights * self.sizes, low, high, amount + low.sum())
        return np.array((factor * weights).clip(started, self.limit) - started)


@kernel
def _fill(sizes: I64, room: int) -> Bools:
    taken = np.zeros(len(sizes), np.bool_)
    for index in range(len(sizes)):
        taken[index] = sizes[index] <= room
        room -= sizes[index] * taken[index]
    return taken


def _swap(sizes: I64, taken: Bools, rest: int) -> int:
    """Trade one taken document for the longer one that leaves least room. Returns that room."""
    inside, outside = np.flatnonzero(taken), np.flatnonzero(~taken)
    if rest <= 0 or not len(inside) or not len(outside):
        return rest
    outside = outside[sizes[outside].argsort(kind="stable")]
    partners = outside[np.searchsorted(sizes[outside], sizes[inside] + rest, "right") - 1]
    gains = sizes[partners] - sizes[inside]
    best = np.where(gains <= rest, gains, 0).argmax()
    if not 0 < gains[best] <= rest:
        return rest
    taken[inside[best]], taken[partners[best]] = False, True
    return rest - int(gains[best])


def shuffle(draws: Draws, strata: I64, luck: U64) -> tuple[I64, F64]:
    """The order of the draws, and in that order the position of each in [0, 1).

    The k draws of a document lie a k-th apart, and every stratum is spread evenly.
    """
    order, bounds = group_by(draws.documents, len(luck))
    documents = np.flatnonzero(np.diff(bounds))
    counts = np.diff(bounds)[documents]
    classes = strata[documents] * (counts.max() - counts.min() + 1) + counts - counts.min()
    phases = spread(classes, draws.per_document(len(luck))[documents], luck[documents])
    owners, turns = enumerate_repeats(counts)
    positions = ((turns + phases[owners]) / counts[owners])[ranks(order)]
    order = positions.argsort(kind="stable")
    return order, positions[order]
