"""Hands: runs of input shards that one task can hold, so that small shards share a task."""

import numpy as np

from corpus_platform.core.arrays import spans_by_weight
from corpus_platform.stages import tally
from corpus_platform.stages.graph import Graph

HAND_BYTES = 128_000_000
# What a row costs beside its text.
ROW_BYTES = 256


def hands(graph: Graph) -> list[range]:
    """The places in `graph.shards` of each."""
    sizes = [
        tally.total(stats["groups"], "bytes")
        + ROW_BYTES * tally.total(stats["groups"], "documents")
        for _, stats in graph.stats("curated")
    ]
    return [range(*span) for span in spans_by_weight(np.array(sizes), HAND_BYTES)]
