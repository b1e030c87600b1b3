"""What was ordered, against what was delivered."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from corpus_platform.mixing.pool import Pool
from corpus_platform.mixing.sampling import Draws
from corpus_platform.mixing.schedule import Delivery
from corpus_platform.mixing.settings import CHINCHILLA_TOKENS_PER_PARAMETER, Axis, MixSettings

Figures = dict[str, Any]
ACCOUNTS: dict[Axis, str] = {"domain": "domains", "language": "by_language", "source": "by_source"}


def receipt(pool: Pool, deliveries: Sequence[Delivery]) -> Figures:
    """Over these phases together."""
    draws = Draws.joined([delivery.draws for delivery in deliveries])
    drawn = draws.per_document(len(pool.sizes))
    size, budget = int(drawn.sum()), sum(int(each.amounts.sum()) for each in deliveries)
    passes = -(-drawn // pool.sizes)

    def accounts(axis: Axis) -> Figures:
        labels, ordered = pool.labels[axis], _ordered(deliveries, axis)
        delivered, documents = labels.sums(drawn), labels.sums(drawn > 0)
        most = np.zeros(len(labels.names), np.int64)
        np.maximum.at(most, labels.codes, passes)
        return {
            name: {
                "available": available,
                "ordered": ordered[name] if ordered else None,
                "delivered": delivered[name],
                "ordered_share": round(ordered[name] / budget, 6) if ordered else None,
                "delivered_share": round(delivered[name] / size, 6),
                "epochs": round(delivered[name] / available, 4),
                "documents": documents[name],
                "most_uses": int(most[code]),
            }
            for code, (name, available) in enumerate(labels.sums(pool.sizes).items())
        }

    longs = {delivery.order.blend.long_documents for delivery in deliveries}
    long = longs.pop() if len(longs) == 1 else None
    return {
        "documents": int(np.count_nonzero(drawn)),
        "draws": len(draws.documents),
        "partial_draws": int(np.count_nonzero(draws.lengths < pool.sizes[draws.documents])),
        "ordered": budget,
        "size": size,
        "languages": {name: n for name, n in pool.labels["language"].sums(drawn).items() if n},
        **{key: accounts(axis) for axis, key in ACCOUNTS.items()},
        "long_documents": long
        and {
            "min_tokens": long.min_tokens,
            "reserved_share": long.share,
            "delivered_share": round(int(drawn[pool.sizes >= long.min_tokens].sum()) / size, 6),
        },
        "synthetic": {
            "available": int(pool.sizes[pool.is_synthetic()].sum()),
            "delivered": (synthetic := int(drawn[pool.is_synthetic()].sum())),
            "delivered_share": round(synthetic / size, 6),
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
