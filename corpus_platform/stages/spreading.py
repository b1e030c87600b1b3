"""Giving a document's fate to the rest of its cluster, in whatever shards they lie."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import numbers, whole
from corpus_platform.core.compiled import U64
from corpus_platform.core.hashing import id_numbers
from corpus_platform.stages.circuit import MEMBER, Circuit, Step
from corpus_platform.stages.copies import COPIES
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.task import Planned, Stats
from corpus_platform.store.stored import Stored

FATES = pa.schema({"row": pa.int64(), "reason": pa.string()})
_ROW_BYTES = 100


def rounds(
    graph: Graph, circuit: Circuit, fates: Sequence[Stored | None]
) -> Generator[list[Planned]]:
    """`fates` are each shard's `FATES`. The circuit gives those of every cluster that has one."""
    members = [
        _Cluster(copies, own) if graph.recipe.dedup and (copies := COPIES.file(graph, n)) else None
        for n, own in enumerate(fates)
    ]
    yield from circuit.rounds(graph, members, Step(_spread))


@dataclass(frozen=True)
class _Cluster:
    copies: Stored
    fates: Stored | None

    @property
    def weight(self) -> int:
        return _ROW_BYTES * (self.copies.rows or 0)

    def ask(self) -> tuple[pa.Table, U64]:
        table = self.copies.table(["row", "cluster"])
        fates = self.fates.table(FATES.names) if self.fates else FATES.empty_table()
        reasons = fates["reason"].take(pc.index_in(table["row"], whole(fates["row"])))
        return table.append_column("reason", reasons), id_numbers(table["cluster"])

    def settle(self, answers: pa.Table) -> tuple[pa.Table, Stats]:
        return answers.sort_by("row"), {}


def _spread(tables: Iterator[pa.Table]) -> tuple[pa.Table, Stats]:
    table = pa.concat_tables(tables)
    fated = table.filter(table["reason"].is_valid())
    found = pc.index_in(table["cluster"], whole(fated["cluster"]))
    table = table.select([MEMBER, "row"]).append_column("reason", fated["reason"].take(found))
    return table.take(np.flatnonzero(numbers(found.is_valid()))), {}
