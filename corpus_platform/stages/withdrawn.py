"""The `duplicates` stage's widening of takedowns: the named documents, and all their copies."""

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import constant, numbers
from corpus_platform.dedup.clusters import Matcher, resembling
from corpus_platform.dedup.settings import DedupSettings
from corpus_platform.stages import spreading
from corpus_platform.stages.circuit import Circuit
from corpus_platform.stages.collection import COLLECTED, collect
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.purging import REASON
from corpus_platform.stages.signals import FINGERPRINTS
from corpus_platform.stages.takedowns import NAMED
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

_CLUSTERS = Circuit("duplicates", "withdrawn")
_SUFFIX, _FATES = "+withdrawn", "fates.parquet"


def rounds(graph: Graph) -> Rounds:
    """Fingerprints are compared afresh, since a filtered document belongs to no cluster."""
    if not graph.recipe.takedown:
        return
    named = [
        {"named": own, "fingerprints": graph.file("signals", shard, FINGERPRINTS)}
        for shard in graph.shards
        if (own := graph.file("takedowns", shard, NAMED)).rows
    ]
    wanted = (yield from collect(graph, "duplicates", "named", _named, named)) if named else None

    def task(shard: Shard) -> Task:
        arguments = {
            "fingerprints": graph.file("signals", shard, FINGERPRINTS),
            "wanted": wanted and wanted.files[COLLECTED],
            "settings": (graph.recipe.dedup or DedupSettings()).matcher,
        }
        return Task(shard.name + _SUFFIX, find_resembling, arguments)

    yield graph.per_shard(task, _SUFFIX)
    yield from spreading.rounds(graph, _CLUSTERS, [_resembling(graph, s) for s in graph.shards])


def fates(graph: Graph, index: int) -> list[Stored]:
    """For the shard with this index, the `FATES` of what is taken down."""
    if not graph.recipe.takedown:
        return []
    found = (_resembling(graph, graph.shards[index]), _CLUSTERS.file(graph, index))
    return [file for file in found if file]


def _resembling(graph: Graph, shard: Shard) -> Stored | None:
    return graph.receipt("duplicates", shard.name + _SUFFIX).files.get(_FATES)


def _named(named: Stored, fingerprints: Stored) -> pa.Table:
    return fingerprints.table().take(np.unique(numbers(named.column("row"))))


def find_resembling(
    out: Output, *, fingerprints: Stored, wanted: Stored | None, settings: Matcher
) -> Stats:
    if not wanted:
        return {}
    if len(rows := np.flatnonzero(resembling(fingerprints.table(), wanted.table(), settings))):
        out.write_table(_FATES, {"row": rows, "reason": constant(REASON, len(rows))})
    return {}
