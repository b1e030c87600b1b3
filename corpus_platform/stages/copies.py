"""The `duplicates` stage's choice of survivors, within each group of linked documents."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import numbers
from corpus_platform.core.compiled import I64, U64
from corpus_platform.dedup.clusters import KEPT, SETTLED, Matcher, find_copies, source_overlap
from corpus_platform.stages.circuit import MEMBER, Circuit, Step
from corpus_platform.stages.entrants import Batch, Entrants
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.linking import LINKING
from corpus_platform.stages.task import Stats
from corpus_platform.store.stored import Stored

COPIES = Circuit("duplicates", "copies")
"""Gives `MEMBERS`."""
MEMBERS = pa.schema(
    {
        "row": pa.int64(),
        "cluster": pa.string(),
        "cluster_size": pa.int64(),
        "reason": pa.string(),
        "similarity": pa.float32(),
    }
)
"""A shard's documents that have copies or are copies. `cluster` is the survivor's id."""
_REASONS = {
    "near": "near_duplicate",
    "exact": "exact_duplicate",
    "earlier_release": "earlier_release",
}
_EARLIER = "(earlier release)"
_LARGEST = 20
_ROW_BYTES = 350


def rounds(graph: Graph, matcher: Matcher, batches: list[Batch]) -> Rounds:
    codes = {name: code for code, name in enumerate(_sources(graph))}
    members = [
        _Contest(
            linked,
            Entrants.of(graph, batch.shard) if batch.shard else None,
            codes[batch.shard.source if batch.shard else _EARLIER],
        )
        if (linked := LINKING.file(graph, index))
        else None
        for index, batch in enumerate(batches)
    ]
    yield from COPIES.rounds(graph, members, Step(_choose, {"matcher": matcher}))


def summary(graph: Graph) -> Stats:
    parts, names = COPIES.stats(graph), _sources(graph)
    largest = sorted((own for part in parts for own in part["largest"]), key=_by_size)
    shared = Counter[tuple[int, int]]()
    for part in parts:
        shared.update({(one, other): count for one, other, count in part["source_overlap"]})
    return {
        **{name: sum(part[name] for part in parts) for name in (*_REASONS, "clusters")},
        "largest": [own | {"source": names[own["source"]]} for own in largest[:_LARGEST]],
        "source_overlap": [
            {"sources": [names[code] for code in pair], "clusters": count}
            for pair, count in sorted(shared.items(), key=lambda entry: (-entry[1], entry[0]))
        ],
    }


def _sources(graph: Graph) -> list[str]:
    return sorted([_EARLIER, *graph.recipe.sources])


def _by_size(cluster: Stats) -> tuple[int, str]:
    return -cluster["size"], cluster["id"]


@dataclass(frozen=True)
class _Contest:
    linked: Stored
    entrants: Entrants | None
    """None in an earlier release, where all enter."""
    source: int

    @property
    def weight(self) -> int:
        return _ROW_BYTES * (self.linked.rows or 0)

    def ask(self) -> tuple[pa.Table, U64]:
        table = self.linked.table()
        if self.entrants:
            table = table.filter(self.entrants.chosen()[numbers(table["row"])])
        table = table.append_column("source", [np.full(len(table), self.source, np.int32)])
        return table.drop_columns("group"), numbers(table["group"]).astype(np.uint64)

    def settle(self, answers: pa.Table) -> tuple[pa.Table, Stats]:
        return answers.sort_by("row"), {}


def _choose(tables: Iterator[pa.Table], matcher: Matcher) -> tuple[pa.Table, Stats]:
    table = find_copies(tables, matcher)
    survivor, is_settled = numbers(table["survivor"]), numbers(table["standing"]) == SETTLED
    heads = np.where(survivor == KEPT, np.arange(len(table)), survivor)
    sizes = np.bincount(heads)
    rows = np.flatnonzero(sizes[heads] > 1)
    stats = _describe(table, rows, heads[rows], sizes)
    rows = rows[~is_settled[rows]]
    heads, stays = heads[rows], survivor[rows] == KEPT
    # Places in `_REASONS`.
    kinds = np.where(is_settled[heads], 2, numbers(table["is_exact"])[rows])
    columns = [
        table["row"].take(rows),
        table["id"].take(heads),
        sizes[heads],
        pa.array(_REASONS.values()).take(pa.array(kinds, mask=stays)),
        pa.array(numbers(table["similarity"])[rows], mask=stays),
    ]
    stats |= zip(_REASONS, np.bincount(kinds[~stays], minlength=3).tolist(), strict=True)
    return pa.table(columns, schema=MEMBERS).append_column(MEMBER, table[MEMBER].take(rows)), stats


def _describe(table: pa.Table, rows: I64, heads: I64, sizes: I64) -> Stats:
    distinct = np.flatnonzero(sizes > 1)
    clusters = (
        table.select(["id", "source"]).take(distinct).append_column("size", [sizes[distinct]])
    )
    order = [("size", "descending"), ("id", "ascending")]
    largest = (
        clusters.take(pc.select_k_unstable(clusters, _LARGEST, order))
        if len(clusters)
        else clusters
    )
    shared = source_overlap(heads, numbers(table["source"])[rows])
    return {
        "clusters": len(distinct),
        "largest": largest.to_pylist(),
        "source_overlap": [[*pair, count] for pair, count in shared.items()],
    }
