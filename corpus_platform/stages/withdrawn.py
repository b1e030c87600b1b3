"""The `duplicates` stage's widening of takedowns: the named documents, and all their copies."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import constant, numbers, whole
from corpus_platform.core.compiled import Bools
from corpus_platform.dedup.clusters import Matcher, resembling
from corpus_platform.dedup.settings import DedupSettings
from corpus_platform.stages import spreading
from corpus_platform.stages.circuit import Circuit
from corpus_platform.stages.collection import COLLECTED, collect
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.purging import REASON
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.signals import FINGERPRINTS
from corpus_platform.stages.takedowns import NAMED
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

_CLUSTERS = Circuit("duplicates", "withdrawn")
_SUFFIX, _REWRITES, _FATES = "+withdrawn", "+rewrites", "fates.parquet"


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
    yield from _rewrites(graph)


def _rewrites(graph: Graph) -> Rounds:
    """A synthetic record that has a withdrawn document's id as its own was written from it."""
    if not (made := [s for s in graph.shards if graph.recipe.sources[s.source].is_synthetic]):
        return
    gone = [
        {"records": graph.file("cleaned", shard, RECORDS), "fates": own}
        for index, shard in enumerate(graph.shards)
        for own in _copies(graph, index)
    ]
    ids = (yield from collect(graph, "duplicates", "gone", _ids, gone)) if gone else None
    yield [
        Task(
            shard.name + _REWRITES,
            find_rewrites,
            {"records": graph.file("cleaned", shard, RECORDS), "ids": ids and ids.files[COLLECTED]},
        )
        for shard in made
    ]


def fates(graph: Graph, index: int) -> list[Stored]:
    """For the shard with this index, the `FATES` of what is taken down."""
    if not graph.recipe.takedown:
        return []
    shard, found = graph.shards[index], _copies(graph, index)
    if graph.recipe.sources[shard.source].is_synthetic:
        found += graph.receipt("duplicates", shard.name + _REWRITES).files.values()
    return found


def _copies(graph: Graph, index: int) -> list[Stored]:
    found = (_resembling(graph, graph.shards[index]), _CLUSTERS.file(graph, index))
    return [file for file in found if file]


def _resembling(graph: Graph, shard: Shard) -> Stored | None:
    return graph.receipt("duplicates", shard.name + _SUFFIX).files.get(_FATES)


def _named(named: Stored, fingerprints: Stored) -> pa.Table:
    return fingerprints.table().take(np.unique(numbers(named.column("row"))))


def find_resembling(
    out: Output, *, fingerprints: Stored, wanted: Stored | None, settings: Matcher
) -> Stats:
    return _write(out, resembling(fingerprints.table(), wanted.table(), settings)) if wanted else {}


def _ids(records: Stored, fates: Stored) -> pa.Table:
    return records.table(["id"]).take(fates.column("row"))


def find_rewrites(out: Output, *, records: Stored, ids: Stored | None) -> Stats:
    if not ids:
        return {}
    return _write(out, numbers(pc.is_in(records.column("source_id"), whole(ids.column("id")))))


def _write(out: Output, is_withdrawn: Bools) -> Stats:
    if len(rows := np.flatnonzero(is_withdrawn)):
        out.write_table(_FATES, {"row": rows, "reason": constant(REASON, len(rows))})
    return {}
