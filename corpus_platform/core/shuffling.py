"""Orders in which every stretch looks like the whole."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_platform.core.arrays import offsets_of
from corpus_platform.core.compiled import F64, I64, U64, kernel


def spread(strata: I64, weights: NDArray[Any], luck: U64) -> F64:
    """A random position in [0, 1) per item, such that each stratum's weight lies evenly."""
    by_luck = luck.argsort(kind="stable")
    order, bounds = group_by(strata[by_luck], int(strata.max()) + 1)
    order = by_luck[order]
    running, own = offsets_of(weights[order]), strata[order]
    first, last = running[bounds[own]], running[bounds[own + 1]]
    # Turned by a random amount, or all small strata would meet in the middle.
    turn = (luck[order[bounds[own]]] & np.uint64(0xFFFFFFFF)) / 2.0**32
    positions = np.empty(len(order))
    positions[order] = ((running[:-1] + weights[order] / 2 - first) / (last - first) + turn) % 1
    return positions


def enumerate_repeats(counts: I64) -> tuple[I64, I64]:
    """Each index as often as its count, and beside it 0, 1, 2, ... for its repeats."""
    owners = np.repeat(np.arange(len(counts)), counts)
    return owners, np.arange(len(owners)) - offsets_of(counts)[owners]


def ranks(order: I64) -> I64:
    """Where each item stands in `order`."""
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order))
    return places


@kernel
def group_by(keys: I64, groups: int) -> tuple[I64, I64]:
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
