"""The `duplicates` stage's widening of takedowns: the named documents, and all their copies."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import numbers, whole
from corpus_platform.dedup.clusters import Matcher, resembling
from corpus_platform.dedup.settings import DedupSettings
from corpus_platform.stages import takedowns
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.signals import FINGERPRINTS
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

PART = "withdrawn"


def rounds(graph: Graph, members: Callable[[int], Stored | None]) -> Rounds:
    if not (named := takedowns.named(graph)):
        return
    arguments = {
        "named": named,
        "fingerprints": {s.name: graph.file("signals", s, FINGERPRINTS) for s in graph.shards},
        "members": [members(index) for index in range(len(graph.shards))],
        "settings": (graph.recipe.dedup or DedupSettings()).matcher,
    }
    yield [Task(PART, widen, arguments)]


def rows(graph: Graph, index: int) -> Stored | None:
    """For the shard with this index, each `row` that is taken down."""
    if not graph.recipe.takedown:
        return None
    return graph.receipt("duplicates", PART).files.get(f"{index}.parquet")


def widen(
    out: Output,
    *,
    named: Stored,
    fingerprints: dict[str, Stored],
    members: list[Stored | None],
    settings: Matcher,
) -> Stats:
    """Fingerprints are compared afresh, since a filtered document belongs to no cluster."""
    if not len(table := named.table()):
        return {"documents": 0}
    own_rows = [numbers(table["row"].filter(pc.equal(table["shard"], s))) for s in fingerprints]
    files = list(fingerprints.values())
    wanted = pa.concat_tables(
        file.table().take(own) for file, own in zip(files, own_rows, strict=True) if len(own)
    )
    found, clusters = [], [pa.array([], pa.string())]
    for file, own, grouped in zip(files, own_rows, members, strict=True):
        found.append(np.union1d(own, np.flatnonzero(resembling(file.table(), wanted, settings))))
        if grouped:
            table = grouped.table(["row", "cluster"])
            clusters.append(whole(table["cluster"].filter(np.isin(table["row"], found[-1]))))
    condemned, total = pa.concat_arrays(clusters), 0
    for index, (own, grouped) in enumerate(zip(found, members, strict=True)):
        if grouped:
            table = grouped.table(["row", "cluster"])
            own = np.union1d(own, table["row"].filter(pc.is_in(table["cluster"], condemned)))
        if len(own):
            out.write_table(f"{index}.parquet", {"row": own})
        total += len(own)
    return {"documents": total}
