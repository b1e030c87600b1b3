"""What the earlier stages found against each document of a shard, and which of it counts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import constant, numbers
from corpus_platform.leakage.index import HITS
from corpus_platform.stages import filtered, withdrawn
from corpus_platform.stages.circuit import Circuit
from corpus_platform.stages.copies import COPIES, MEMBERS
from corpus_platform.stages.entrants import is_hollowed, leaked
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.overlap import Leaks, leaks_of
from corpus_platform.stages.passages import CUTS, CUTTING
from corpus_platform.stages.signals import SIGNALS
from corpus_platform.stages.spreading import FATES
from corpus_platform.store.stored import Stored

# From the `holdout` stage: what training lacks, and the clusters of what it dropped.
SPLITS, RESERVED_CLUSTERS = "splits.parquet", Circuit("holdout", "clusters")
_HITS = HITS.append(pa.field("drops", pa.bool_()))
_SPLITS = FATES.append(pa.field("split", pa.string()))
_SPAN = ["row", "start", "end"]


@dataclass(frozen=True)
class Evidence:
    """All that decides the fates of one shard's documents."""

    signals: Stored
    verdicts: Stored
    leaks: Leaks | None
    copies: Stored | None
    cuts: Stored | None
    takedowns: list[Stored]
    splits: Stored | None
    reserved_clusters: Stored | None

    @classmethod
    def of(cls, graph: Graph, index: int, *, with_splits: bool = True) -> Evidence:
        shard, dedup = graph.shards[index], graph.recipe.dedup
        sets = graph.recipe.holdout.values() if with_splits else ()
        return cls(
            graph.file("signals", shard, SIGNALS),
            graph.file("filtered", shard, filtered.VERDICTS),
            leaks_of(graph, shard),
            COPIES.file(graph, index) if dedup else None,
            CUTTING.file(graph, index) if dedup and dedup.passages else None,
            withdrawn.fates(graph, index),
            graph.receipt("holdout", shard).files.get(SPLITS) if sets else None,
            RESERVED_CLUSTERS.file(graph, index) if any(own.reserves for own in sets) else None,
        )

    def drop_reasons(self) -> pa.Array:
        return Case(self, self.verdicts.table(["drop_stage", "drop_reason"])).reason


class Case:
    """The evidence read and weighed. A copy keeps its reason only if its survivor stays."""

    def __init__(self, evidence: Evidence, verdicts: pa.Table) -> None:
        count = len(verdicts)
        self.hits, repeats = _read(evidence.leaks, _HITS), _read(evidence.cuts, CUTS)
        self.members, self.splits = _read(evidence.copies, MEMBERS), _read(evidence.splits, _SPLITS)
        leaking = np.empty(0, np.int64)
        if len(self.hits):
            is_hollow = is_hollowed(self.hits, _spans(self.hits, repeats), evidence.signals)
            # A survivor keeps its repeated passages rather than be left hollow.
            survivors = numbers(self.members["row"])
            spared, is_hollow[survivors] = survivors[is_hollow[survivors]], False
            repeats = repeats.filter(~np.isin(numbers(repeats["row"]), spared))
            leaking = np.flatnonzero(is_hollow | leaked(self.hits, evidence.signals))
        self.spans = _spans(self.hits, repeats)
        stubs = numbers(repeats["row"].filter(repeats["is_stub"]))
        late = [
            ("curated", _read(evidence.reserved_clusters, FATES)),
            ("duplicates", self.members),
            ("curated", _fates(leaking, "benchmark")),
            ("duplicates", _fates(stubs, "stub")),
            ("curated", self.splits),
        ]
        # Each is a stage, and a reason that is null where it does not apply. The first counts.
        self._fates = [
            *(("curated", by_row(own.table(), count)["reason"]) for own in evidence.takedowns),
            (verdicts["drop_stage"], verdicts["drop_reason"]),
            *(
                (stage, by_row(own.select(FATES.names), count)["reason"])
                for stage, own in late
                if len(own)
            ),
        ]
        self.reason = pc.coalesce(*(reason for _, reason in self._fates))

    def stages(self) -> pa.Array:
        return pc.coalesce(*(pc.if_else(why.is_valid(), stage, None) for stage, why in self._fates))


def _read(file: Stored | Leaks | None, schema: pa.Schema) -> pa.Table:
    return file.table() if file else pa.Table.from_batches([], schema)


def _spans(*tables: pa.Table) -> pa.Table:
    return pa.concat_tables(own.select(_SPAN) for own in tables)


def _fates(rows: Any, reason: str) -> pa.Table:
    return pa.table([rows, constant(reason, len(rows))], schema=FATES)


def by_row(found: pa.Table, count: int) -> pa.Table:
    """For each of the shard's rows, the first of `found` that names it, or nulls."""
    if not len(found):
        return pa.table([pa.nulls(count, field.type) for field in found.schema], found.schema.names)
    places = np.full(count, -1)
    rows, firsts = np.unique(numbers(found["row"]), return_index=True)
    places[rows] = firsts
    return found.take(pa.array(places, mask=places < 0))
