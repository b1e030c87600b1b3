"""What labels say about a signal, and the bounds that they suggest."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any, Literal

import numpy as np

from corpus_platform.core.compiled import F64, Bools
from corpus_platform.quality.metrics import precision_recall, roc_auc

_RECALLS = (1.0, 0.99, 0.98, 0.95, 0.9, 0.8, 0.7, 0.5)
_MAX_BOUNDS, _FOLDS = 5, 5
# A bound must drop this many more bad documents than good ones, or it may be chance.
_MIN_GAIN, _COST_OF_GOOD = 3, 2


@dataclass(frozen=True)
class Bound:
    signal: str
    end: Literal["min", "max"]
    value: float

    def keeps(self, signals: dict[str, F64]) -> Bools:
        """A null passes, as it does a rule."""
        values = signals[self.signal]
        return ~(values < self.value if self.end == "min" else values > self.value)


def bound_at(signal: str, end: Literal["min", "max"], good_values: F64, recall: float) -> Bound:
    """The strictest bound that keeps this share of the good, rounded outwards to three digits."""
    ordered = np.sort(good_values[~np.isnan(good_values)])[:: 1 if end == "min" else -1]
    edge = ordered[min(int(len(good_values) * (1 - recall) + 1e-9), len(ordered) - 1)]
    rounding = Context(prec=3, rounding=ROUND_FLOOR if end == "min" else ROUND_CEILING)
    return Bound(signal, end, float(rounding.plus(Decimal(repr(float(edge))))))


def describe(signal: str, values: F64, good: Bools) -> dict[str, Any] | None:
    """Its distribution by label, and precision against recall. None if it cannot tell anything."""
    known = ~np.isnan(values)
    if len(set(good[known].tolist())) < 2 or np.ptp(values[known]) == 0:
        return None
    auc = roc_auc(values[known], good[known])
    end: Literal["min", "max"] = "min" if auc >= 0.5 else "max"
    bounds = dict.fromkeys(bound_at(signal, end, values[good], recall) for recall in _RECALLS)

    def spread(chosen: Bools) -> dict[str, float]:
        return {f"p{n}": float(f"{np.percentile(values[chosen], n):.4g}") for n in (10, 50, 90)}

    return {
        "signal": signal,
        "roc_auc": round(max(auc, 1 - auc), 4),
        "good": spread(known & good),
        "bad": spread(known & ~good),
        "end": end,
        "curve": [
            {"bound": bound.value, **precision_recall(bound.keeps({signal: values}), good)}
            for bound in bounds
        ],
    }


def suggest_bounds(
    signals: dict[str, F64], good: Bools, among: Bools, recall: float
) -> list[Bound]:
    """A few bounds that together keep `recall` of the good `among` these rows."""
    signals, good = {name: values[among] for name, values in signals.items()}, good[among]
    recalls = np.linspace(recall, 1, 6).tolist()
    candidates = {
        bound: bound.keeps(signals)
        for name, values in signals.items()
        if not np.isnan(values[good]).all()
        for bound in (
            bound_at(name, end, values[good], own) for end in ("min", "max") for own in recalls
        )
    }
    chosen: dict[tuple[str, str], Bound] = {}
    kept = np.ones(len(good), bool)
    while candidates and len(chosen) < _MAX_BOUNDS:
        gains = {
            bound: (kept & ~keeps & ~good).sum() - _COST_OF_GOOD * (kept & ~keeps & good).sum()
            for bound, keeps in candidates.items()
            if (kept & keeps)[good].mean() >= recall
        }
        best = max(gains, key=gains.__getitem__, default=None)
        if not best or gains[best] < _MIN_GAIN:
            break
        chosen[best.signal, best.end] = best
        kept &= candidates.pop(best)
    return list(chosen.values())


def held_out_effect(
    signals: dict[str, F64], good: Bools, passes: Bools, recall: float
) -> dict[str, Any]:
    """What `passes` and the suggested bounds do to labels that those were not chosen on."""
    folds, kept = np.arange(len(good)) % _FOLDS, passes.copy()
    for unseen in (folds == fold for fold in range(_FOLDS)):
        for bound in suggest_bounds(signals, good, passes & ~unseen, recall):
            kept &= ~unseen | bound.keeps(signals)
    return precision_recall(kept, good) | {"bad_dropped": round(float((~kept[~good]).mean()), 4)}
