"""The whole mix: each phase's budget, and the draws that fill it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from corpus_platform.core.compiled import F64, I64
from corpus_platform.core.errors import RecipeError
from corpus_platform.core.hashing import lottery
from corpus_platform.mixing.budget import Order
from corpus_platform.mixing.fitting import apportion
from corpus_platform.mixing.pool import Pool
from corpus_platform.mixing.sampling import Draws, Urn
from corpus_platform.mixing.settings import MixSettings, Phase

# The groups together may fall this share of a phase short before documents are cut to fill it.
_SLACK = 3e-4


@dataclass(frozen=True)
class Delivery:
    """One phase, or the whole of a mix that has none."""

    phase: Phase | None
    order: Order
    amounts: I64
    """Ordered from each of the order's groups."""
    draws: Draws


def schedule(pool: Pool, settings: MixSettings, seed: int, longest_row: float) -> list[Delivery]:
    """In training order. No document is drawn again while its group has one that is less used."""
    main = settings.blend()
    phases = settings.stretches
    sizes = _phase_sizes(pool, settings)
    drawer = _Drawer(pool, settings, seed, longest_row)
    deliveries: dict[int, Delivery] = {}
    # Phases with a blend of their own choose first, so that the others do not use it up.
    for index, phase in enumerate(phases):
        if phase and (blend := settings.blend(phase)) != main:
            order = Order.of(pool, blend, settings, f"mix.phases.{phase.name}")
            drawn = order.groups.sums(drawer.drawn)
            amounts = order.allocate(sizes[index], drawn, complete_epochs=False)
            deliveries[index] = drawer.deliver(phase, order, amounts)
    if plain := [index for index in range(len(phases)) if index not in deliveries]:
        order = Order.of(pool, main, settings)
        own = np.array([sizes[index] or 0 for index in plain])
        before = order.groups.sums(drawer.drawn)
        whole = order.allocate(int(own.sum()) or None, before)
        for index, so_far in zip(plain, _running_amounts(whole, own), strict=True):
            # What whole documents left unfilled in one phase goes to the next.
            amounts = (so_far + before - order.groups.sums(drawer.drawn)).clip(0)
            deliveries[index] = drawer.deliver(phases[index], order, amounts)
    return [deliveries[index] for index in range(len(phases))]


def _running_amounts(whole: I64, sizes: I64) -> Iterator[I64]:
    for size in np.cumsum(sizes)[:-1].tolist():
        yield apportion(whole * (size / whole.sum()), size, whole)
    yield whole


def _phase_sizes(pool: Pool, settings: MixSettings) -> list[int | None]:
    phases, total = settings.phases, settings.budget
    if not phases:
        return [total]
    if not total and all(phase.tokens for phase in phases):
        return [phase.tokens for phase in phases]
    if not total:
        order = Order.of(pool, settings.blend(), settings)
        total = int(order.allocate(None, 0 * order.groups.available).sum())
    wanted: F64 = np.array(
        [phase.tokens or total * (phase.share or 0.0) for phase in phases], float
    )
    left, has_rest = total - wanted.sum(), not wanted.all()
    if left < 1 if has_rest else abs(left) > 1e-9 * total:
        raise RecipeError(
            f"mix.phases come to {wanted.sum():,.0f} tokens, and the budget is {total:,}. "
            "Change them, or leave one phase without `tokens` and `share` to take what is left."
        )
    wanted[wanted == 0] = left
    return [max(1, size) for size in apportion(wanted, total, np.full(len(phases), total)).tolist()]


class _Drawer:
    """Remembers how much of each document the phases so far have taken."""

    def __init__(self, pool: Pool, settings: MixSettings, seed: int, longest_row: float) -> None:
        self.drawn = np.zeros(len(pool.sizes), np.int64)
        self._pool, self._is_divisible = pool, (pool.sizes > longest_row) | (pool.documents > 1)
        self._max_synthetic = settings.max_synthetic
        self._luck = lottery(pool.identities, seed, "draw")

    def deliver(self, phase: Phase | None, order: Order, amounts: I64) -> Delivery:
        groups, preferences = order.groups, self._pool.preferences(order.blend)
        slack = int(_SLACK * amounts.sum() / max(1, int(np.count_nonzero(amounts))))

        def draw(index: int, amount: int) -> Draws:
            own = groups.members[index]
            urn = Urn(
                self._pool.sizes[own],
                self._luck[own],
                self.drawn[own],
                math.ceil(order.caps[index]),
                self._is_divisible[own],
                None if preferences is None else preferences[own],
            )
            found = urn.draw(amount, slack=slack)
            return Draws(own[found.documents], found.starts, found.ends)

        parts = [draw(n, int(amounts[n])) for n in np.flatnonzero(~groups.is_synthetic).tolist()]
        # The limit is on what is delivered, and real text may have come a little short.
        scale, synthetic = 1.0, np.flatnonzero(groups.is_synthetic)
        if self._max_synthetic < 1 and amounts[synthetic].any():
            real = sum(int(part.lengths.sum()) for part in parts)
            allowed = real * self._max_synthetic / (1 - self._max_synthetic)
            scale = min(1, allowed / amounts[synthetic].sum())
        draws = Draws.joined(parts + [draw(n, int(amounts[n] * scale)) for n in synthetic.tolist()])
        if not len(draws.documents):
            place = f"mix.phases.{phase.name}" if phase else "mix.tokens"
            raise RecipeError(f"{place}: no document fits a budget of {amounts.sum():,}.")
        self.drawn += draws.per_document(len(self.drawn))
        return Delivery(phase, order, amounts, draws)
