"""What was ordered, against what was delivered."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from corpus_platform.core.compiled import I64
from corpus_platform.mixing.pool import AXES, Pool
from corpus_platform.mixing.sampling import Draws
from corpus_platform.mixing.schedule import Delivery
from corpus_platform.mixing.settings import CHINCHILLA_TOKENS_PER_PARAMETER, Axis, MixSettings

Figures = dict[str, Any]
USES = ("delivered", "used", "draws", "partial_draws", "most_uses")
# The `USES` of each row of a pool.
Usage = dict[str, I64]
ACCOUNTS: dict[Axis, str] = {"domain": "domains", "language": "by_language", "source": "by_source"}


def usage(sizes: I64, draws: Draws) -> Usage:
    """Of each document."""
    drawn, is_partial = draws.per_document(len(sizes)), draws.lengths < sizes[draws.documents]
    return {
        "delivered": drawn,
        "used": (drawn > 0).astype(np.int64),
        "draws": np.bincount(draws.documents, minlength=len(sizes)),
        "partial_draws": np.bincount(draws.documents[is_partial], minlength=len(sizes)),
        "most_uses": -(-drawn // sizes),
    }


def usage_of_runs(used: Usage, starts: I64) -> Usage:
    """Of the runs of rows that start at these."""
    return {
        name: (np.maximum if name == "most_uses" else np.add).reduceat(values, starts)
        for name, values in used.items()
    }


def ordered(deliveries: Sequence[Delivery]) -> Figures:
    """Over these phases together."""
    longs = {delivery.order.blend.long_documents for delivery in deliveries}
    long = longs.pop() if len(longs) == 1 else None
    return {
        "budget": sum(int(each.amounts.sum()) for each in deliveries),
        "long_documents": long and {"min_tokens": long.min_tokens, "reserved_share": long.share},
        **{axis: _ordered(deliveries, axis) for axis in AXES},
    }


def receipt(pool: Pool, used: Usage, order: Figures) -> Figures:
    """`order` is from `ordered`."""
    drawn, budget, long = used["delivered"], order["budget"], order["long_documents"]
    size = int(drawn.sum())

    def accounts(axis: Axis) -> Figures:
        labels, amounts = pool.labels[axis], Counter[str](order[axis])
        delivered, documents = labels.sums(drawn), labels.sums(used["used"])
        most = np.zeros(len(labels.names), np.int64)
        np.maximum.at(most, labels.codes, used["most_uses"])
        return {
            name: {
                "available": available,
                "ordered": amounts[name] if amounts else None,
                "delivered": delivered[name],
                "ordered_share": round(amounts[name] / budget, 6) if amounts else None,
                "delivered_share": round(delivered[name] / size, 6),
                "epochs": round(delivered[name] / available, 4),
                "documents": documents[name],
                "most_uses": int(most[code]),
            }
            for code, (name, available) in enumerate(labels.sums(pool.sizes).items())
        }

    def share(chosen: Any) -> Figures:
        return {"delivered_share": round(int(drawn[chosen].sum()) / size, 6)}

    is_synthetic = pool.is_synthetic()
    return {
        "documents": int(used["used"].sum()),
        **{name: int(used[name].sum()) for name in ("draws", "partial_draws")},
        "ordered": budget,
        "size": size,
        "languages": {name: n for name, n in pool.labels["language"].sums(drawn).items() if n},
        **{key: accounts(axis) for axis, key in ACCOUNTS.items()},
        "long_documents": long and long | share(pool.lengths >= long["min_tokens"]),
        "synthetic": {
            "available": int(pool.sizes[is_synthetic].sum()),
            "delivered": int(drawn[is_synthetic].sum()),
            **share(is_synthetic),
        }
        if pool.synthetic_sources
        else None,
    }


def _ordered(deliveries: Sequence[Delivery], axis: Axis) -> Counter[str] | None:
    """None unless every phase's order has a figure for this axis."""
    totals = Counter[str]()
    for delivery in deliveries:
        if (names := delivery.order.groups.names.get(axis)) is None:
            return None
        for name, amount in zip(names.tolist(), delivery.amounts.tolist(), strict=True):
            totals[name] += amount
    return totals


def model_budget(settings: MixSettings) -> Figures | None:
    if not settings.model_size:
        return None
    return {
        "parameters": settings.model_size,
        "chinchilla_tokens": settings.model_size * CHINCHILLA_TOKENS_PER_PARAMETER,
        "overtraining": settings.overtraining,
        "tokens": settings.budget,
    }
