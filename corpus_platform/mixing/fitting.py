"""Amounts that meet several sets of shares at once, within bounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from corpus_platform.core.arrays import offsets_of
from corpus_platform.core.compiled import F64, I64, Bools

_SWEEPS = 300
_TOLERANCE = 1e-11


@dataclass(frozen=True)
class Demand:
    """These groups together make up a share of the total."""

    key: str
    """The place in the recipe that asks for it."""
    groups: Bools
    share: float
    kind: Literal["exactly", "at least", "at most"] = "exactly"


def level(weights: F64, low: F64, high: F64, target: float) -> float:
    """The factor at which `clip(factor * weights, low, high)` sums to `target`, or comes near."""
    live = weights > 0
    if not live.any():
        return 1.0
    # The sum is piecewise linear in the factor: each item starts to grow, and later stops.
    corners = np.concatenate([low[live], high[live]]) / np.tile(weights[live], 2)
    order = corners.argsort(kind="stable")
    slopes = np.cumsum(np.concatenate([weights[live], -weights[live]])[order]).clip(0)
    sums = low.sum() + np.append(0, np.cumsum(slopes[:-1] * np.diff(corners[order])))
    return float(np.interp(target, sums, corners[order]))


def fit(
    natural: F64, low: F64, high: F64, demands: Sequence[Demand], total: float
) -> tuple[F64, bool]:
    """Iterative proportional fitting: the amounts nearest in proportion to the natural ones.

    The flag says whether they meet every demand.
    """
    demands = [Demand("", np.ones(len(natural), np.bool_), 1), *demands]
    free, factors = natural * total / natural.sum(), np.ones(len(demands))
    for _ in range(_SWEEPS):
        before = free.clip(low, high)
        for index, demand in enumerate(demands):
            own = demand.groups
            plain = free[own] / factors[index]
            factor = level(plain, low[own], high[own], demand.share * total)
            least = 1 if demand.kind == "at least" else 1e-15
            factors[index] = np.clip(factor, least, 1 if demand.kind == "at most" else 1e15)
            free[own] = plain * factors[index]
        amounts = free.clip(low, high)
        if np.abs(amounts - before).max() <= _TOLERANCE * total:
            break
    return amounts, all(_miss(demand, amounts, total) <= 100 * _TOLERANCE for demand in demands)


def _miss(demand: Demand, amounts: F64, total: float) -> float:
    excess = float(amounts[demand.groups].sum() / total - demand.share)
    return {"exactly": abs(excess), "at least": -excess, "at most": excess}[demand.kind]


class Programme:
    """The same demands as a linear programme, for when the bounds get in the way."""

    def __init__(self, low: F64, high: F64, demands: Sequence[Demand]) -> None:
        self._scale = max(float(high.sum()), 1) / 1e6
        self._bounds = np.column_stack([low, high]) / self._scale
        rows = [
            sign * (demand.groups - demand.share)
            for demand in demands
            for sign in {"exactly": (1, -1), "at least": (-1,), "at most": (1,)}[demand.kind]
        ]
        self._rows = np.array(rows).reshape(-1, len(low))

    def extreme(self, *, largest: bool) -> tuple[float, I64] | None:
        """The largest or smallest possible total, and the groups whose upper bounds limit it."""
        costs = np.full(len(self._bounds), -1.0 if largest else 1.0)
        if not (found := _solve(costs, self._rows, self._bounds)).success:
            return None
        return abs(found.fun) * self._scale, np.flatnonzero(found.upper.marginals < -1e-9)

    def nearest(self, guess: F64, total: float) -> F64:
        """The amounts that meet every demand and move least from `guess`."""
        count = len(guess)
        same = np.eye(count)
        rows = np.block([[self._rows, 0 * self._rows], [same, -same], [-same, -same]])
        limits = np.concatenate([np.zeros(len(self._rows)), guess, -guess]) / self._scale
        bounds = np.vstack([self._bounds, np.tile([0, np.inf], (count, 1))])
        is_amount = np.repeat([1.0, 0.0], count)
        found = _solve(
            1 - is_amount, rows, bounds, limits, A_eq=[is_amount], b_eq=[total / self._scale]
        )
        return np.array(found.x[:count] * self._scale if found.success else guess)


def _solve(costs: F64, rows: F64, bounds: F64, limits: F64 | None = None, **equal: Any) -> Any:
    from scipy.optimize import linprog

    limits = np.zeros(len(rows)) if limits is None else limits
    return linprog(costs, A_ub=rows, b_ub=limits, bounds=bounds, **equal)


def apportion(amounts: F64, total: int, high: I64) -> I64:
    """Whole numbers by largest remainder, none above `high`."""
    whole = np.minimum(amounts.clip(0).astype(np.int64), high)
    order = (whole - amounts).argsort(kind="stable")
    has_room = ((whole < high) & (amounts > 0))[order]
    whole[order[has_room & (offsets_of(has_room)[:-1] < total - whole.sum())]] += 1
    return whole
