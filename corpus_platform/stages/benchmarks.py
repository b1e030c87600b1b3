"""The `benchmarks` and `overlap` stages."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.cleaning.pii.names import NameModel
from corpus_platform.cleaning.pii.settings import PiiSettings
from corpus_platform.cleaning.prepare import prepare
from corpus_platform.cleaning.settings import CleaningSettings
from corpus_platform.core.arrays import numbers, whole
from corpus_platform.core.errors import InputError
from corpus_platform.core.hashing import digest_value
from corpus_platform.core.settings import Resource
from corpus_platform.leakage.index import MIN_UNITS, Index, is_checkable
from corpus_platform.leakage.items import ITEMS, find_item_files, read_items
from corpus_platform.leakage.settings import ItemFields
from corpus_platform.stages.cleaned import name_models
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

PART, _ITEMS, _HITS = "benchmarks", "items.parquet", "hits.parquet"
_HITS_SHOWN = 100
_MAX_UNCHECKED_SHARE = 0.5


def rounds(graph: Graph) -> Rounds:
    """Benchmark items, normalised and masked as documents are."""
    recipe = graph.recipe
    if not recipe.benchmarks:
        return
    found = {
        name: find_item_files(name, own.path, graph.project.folder)
        for name, own in recipe.benchmarks.items()
    }
    arguments = {
        "files": {
            name: {file: Resource.of(path) for file, path in files.items()}
            for name, files in found.items()
        },
        "fields": {name: own.fields for name, own in recipe.benchmarks.items()},
        "cleaning": recipe.cleaning,
        "pii": recipe.pii,
        "models": name_models(graph),
    }
    yield [Task(PART, gather_items, arguments)]


def overlap_rounds(graph: Graph) -> Rounds:
    """Where documents hold benchmark items. No verdict enters here."""
    if not graph.recipe.benchmarks:
        return

    def task(shard: Shard) -> Task:
        arguments = {
            "text": graph.file("cleaned", shard, TEXT),
            "records": graph.file("cleaned", shard, RECORDS),
            "items": graph.file("benchmarks", PART, _ITEMS),
        }
        return Task(shard.name, find_items, arguments)

    yield graph.per_shard(task)


def checkable_items(
    name: str,
    files: dict[str, Path],
    fields: ItemFields,
    cleaning: CleaningSettings | None,
    pii: PiiSettings | None,
    models: Sequence[NameModel] = (),
) -> tuple[pa.Table, Stats]:
    """The items that can be looked for, and the count of all."""
    items = read_items(name, files, fields)
    choices = whole(items["choices"])
    question, options, answer = (
        prepare(whole(texts), cleaning, pii, models)
        for texts in (items["question"], choices.flatten(), items["answer"])
    )
    options = pa.ListArray.from_arrays(choices.offsets, options)
    items = pa.table([items["benchmark"], items["item"], question, options, answer], schema=ITEMS)
    kept = items.filter(is_checkable(items))
    if not len(kept):
        raise InputError(
            f"Benchmark `{name}`: none of its {len(items):,} items has the {MIN_UNITS} words or "
            "Han characters that a check needs. Is `fields.question` right?"
        )
    return kept, {"items": len(items), "indexed": len(kept), "too_short": len(items) - len(kept)}


def benchmark_digest(files: Iterable[Resource], fields: ItemFields) -> str:
    """Names the items that a release was checked against."""
    return digest_value([[file.digest for file in files], fields.model_dump()])


def gather_items(
    out: Output,
    *,
    files: dict[str, dict[str, Resource]],
    fields: dict[str, ItemFields],
    cleaning: CleaningSettings | None,
    pii: PiiSettings | None,
    models: list[NameModel],
) -> Stats:
    tables, stats = [], {}
    for name, own in files.items():
        paths = {file: resource.path for file, resource in own.items()}
        table, counts = checkable_items(name, paths, fields[name], cleaning, pii, models)
        stats[name] = counts | {"digest": benchmark_digest(own.values(), fields[name])}
        tables.append(table)
    out.write_table(_ITEMS, pa.concat_tables(tables))
    return stats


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
    benchmarks = graph.recipe.benchmarks
    if not benchmarks or not (hits := graph.receipt("overlap", shard).files.get(_HITS)):
        return None
    return Leaks(hits, [name for name, own in benchmarks.items() if own.action == "cut"])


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
        for name, counts in graph.receipt("benchmarks", PART).stats.items()
    }


def findings(graph: Graph) -> Iterator[Finding]:
    for name in graph.recipe.benchmarks:
        counts = graph.receipt("benchmarks", PART).stats[name]
        if counts["too_short"] > _MAX_UNCHECKED_SHARE * counts["items"]:
            yield Finding(
                "benchmark_unchecked",
                f"Benchmark `{name}`: {counts['too_short']:,} of {counts['items']:,} items are "
                "too short to look for, so training may hold them.",
            )
