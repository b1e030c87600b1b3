"""How well scores and verdicts agree with labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_platform.core.compiled import Bools
from corpus_platform.core.intervals import wilson


def roc_auc(scores: NDArray[Any], good: Bools) -> float:
    """The chance that a good document scores above a bad one; ties count half."""
    bad = np.sort(scores[~good])
    below = np.searchsorted(bad, scores[good], "left") + np.searchsorted(bad, scores[good], "right")
    return float(below.mean() / 2 / len(bad))


def precision_recall(kept: Bools, good: Bools) -> dict[str, float | None]:
    """Of keeping good documents."""
    hits = int((kept & good).sum())
    totals = {"precision": int(kept.sum()), "recall": int(good.sum())}
    return {name: round(hits / total, 4) if total else None for name, total in totals.items()}


def rate_with_interval(events: Bools, weights: NDArray[Any]) -> tuple[float, float, float]:
    """A weighted rate, and Wilson's 95% interval at the sample's effective size."""
    rate = float(weights[events].sum() / weights.sum())
    size = float(weights.sum() ** 2 / (weights**2).sum())
    return rate, *wilson(rate, size)
