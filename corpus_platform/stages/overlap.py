"""The `overlap` stage."""

import functools
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import numbers
from corpus_platform.leakage.index import Index
from corpus_platform.stages import benchmarks
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

_HITS = "hits.parquet"
_HITS_SHOWN = 100


def rounds(graph: Graph) -> Rounds:
    """Where documents hold benchmark items. No verdict enters here."""
    if not graph.recipe.benchmarks:
        return

    def task(shard: Shard) -> Task:
        arguments = {
            "text": graph.file("cleaned", shard, TEXT),
            "records": graph.file("cleaned", shard, RECORDS),
            "items": graph.file("benchmarks", benchmarks.PART, benchmarks.ITEM_FILE),
        }
        return Task(shard.name, find_items, arguments)

    yield graph.per_shard(task)


@functools.lru_cache(1)
def _index(items: Stored) -> Index:
    return Index(items.table())


def find_items(out: Output, *, text: Stored, records: Stored, items: Stored) -> Stats:
    hits = _index(items).find(text.column("text"))
    if len(hits):
        out.write_table(_HITS, hits.append_column("id", records.column("id").take(hits["row"])))
    return {"hits": len(hits)}


@dataclass(frozen=True)
class Leaks:
    """A shard's hits, and the benchmarks whose items are cut out and not dropped."""

    hits: Stored
    cut: list[str]

    def table(self) -> pa.Table:
        """Those that drop their document come first."""
        hits = self.hits.table()
        drops = ~numbers(pc.is_in(hits["benchmark"], pa.array(self.cut, pa.string())))
        return hits.append_column("drops", pa.array(drops)).take(np.argsort(~drops, kind="stable"))


def leaks_of(graph: Graph, shard: Shard) -> Leaks | None:
    named = graph.recipe.benchmarks
    if not named or not (hits := graph.receipt("overlap", shard).files.get(_HITS)):
        return None
    return Leaks(hits, [name for name, own in named.items() if own.action == "cut"])


def account(hits: pa.Table, shown: int | None = _HITS_SHOWN) -> Stats:
    """`hits` have `item`, `match`, and their document's `id` and `source`."""
    pairs = hits.select(["item", "match", "id", "source"]).to_pylist()
    distinct = {(pair["item"], pair["id"]): pair for pair in reversed(pairs)}
    return {
        "found": len({item for item, _ in distinct}),
        "documents": len({identity for _, identity in distinct}),
        "hits": list(reversed(distinct.values()))[:shown],
    }


def summary(graph: Graph) -> Stats | None:
    """Per benchmark. Hits are counted in all documents, whatever else became of them."""
    if not graph.recipe.benchmarks:
        return None
    tables = [
        (hits := leaks.hits.table()).append_column("source", pa.repeat(shard.source, len(hits)))
        for shard in graph.shards
        if (leaks := leaks_of(graph, shard))
    ]
    nothing: Stats = {"found": 0, "documents": 0, "hits": []}
    return {
        name: counts
        | {"action": graph.recipe.benchmarks[name].action}
        | (
            account(pa.concat_tables(t.filter(pc.equal(t["benchmark"], name)) for t in tables))
            if tables
            else nothing
        )
        for name, counts in graph.receipt("benchmarks", benchmarks.PART).stats.items()
    }
