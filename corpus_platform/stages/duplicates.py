"""The `duplicates` stage."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import categories, numbers, offsets_of
from corpus_platform.core.compiled import I64
from corpus_platform.dedup.clusters import KEPT, find_copies
from corpus_platform.recipe.source import LEVELS
from corpus_platform.stages.filtered import SURVIVORS
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.signals import FINGERPRINTS
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

_PART = "duplicates"


def rounds(graph: Graph) -> Rounds:
    """Exact and near copies among the filters' survivors, across all sources."""
    if not (settings := graph.recipe.dedup):
        return
    sources = graph.recipe.sources
    preferred = sorted(sources, key=lambda name: -LEVELS.index(sources[name].level))
    ranks = {name: rank for rank, name in enumerate(preferred)}
    arguments = {
        "fingerprints": graph.files("signals", FINGERPRINTS),
        "survivors": graph.files("filtered", SURVIVORS),
        "records": graph.files("cleaned", RECORDS),
        "source_ranks": [ranks[shard.source] for shard in graph.shards],
        "threshold": settings.threshold,
    }
    yield [Task(_PART, find_duplicates, arguments)]


def copies_by_shard(graph: Graph) -> dict[Shard, Stored | None]:
    """Each shard's copies: their `row`, `duplicate_of`, `similarity` and `is_exact`."""
    files = graph.receipt("duplicates", _PART).files if graph.recipe.dedup else {}
    return {shard: files.get(f"{index}.parquet") for index, shard in enumerate(graph.shards)}


def find_duplicates(
    out: Output,
    *,
    fingerprints: list[Stored],
    survivors: list[Stored],
    records: list[Stored],
    source_ranks: list[int],
    threshold: float,
) -> Stats:
    rows = [np.flatnonzero(numbers(file.column("survives"))) for file in survivors]
    starts = offsets_of(np.array([len(chosen) for chosen in rows]))
    preferred = _preference(records, rows, source_ranks)
    out.folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.folder) as scratch:
        tables = (
            file.table().take(chosen) for file, chosen in zip(fingerprints, rows, strict=True)
        )
        copies = find_copies(tables, preferred, threshold, Path(scratch))
    is_copy = copies.survivor != KEPT
    named = np.unique(copies.survivor[is_copy])
    bounds = np.searchsorted(named, starts)
    names = pa.concat_arrays(
        [
            file.column("id")
            .take(rows[n][named[bounds[n] : bounds[n + 1]] - starts[n]])
            .combine_chunks()
            for n, file in enumerate(records)
        ]
    )
    for index, chosen in enumerate(rows):
        local = np.flatnonzero(is_copy[starts[index] : starts[index + 1]])
        if len(found := local + starts[index]):
            columns = {
                "row": chosen[local],
                "duplicate_of": names.take(np.searchsorted(named, copies.survivor[found])),
                "similarity": copies.similarity[found],
                "is_exact": copies.is_exact[found],
            }
            out.write_table(f"{index}.parquet", columns)
    exact = int(copies.is_exact.sum())
    return {
        "documents": len(preferred),
        "exact": exact,
        "near": int(is_copy.sum()) - exact,
        "clusters": len(named),
    }


def _preference(records: list[Stored], rows: list[I64], source_ranks: list[int]) -> I64:
    """The survivor rule: the best source, then the first file by name, then the first record."""
    files = [
        categories(file.column("file").take(chosen))
        for file, chosen in zip(records, rows, strict=True)
    ]
    keys = [
        [(rank, name) for name in names]
        for rank, (_, names) in zip(source_ranks, files, strict=True)
    ]
    places = {key: place for place, key in enumerate(sorted({key for own in keys for key in own}))}
    ranks = [
        np.array([places[key] for key in own], np.int32)[codes]
        for own, (codes, _) in zip(keys, files, strict=True)
    ]
    return np.concatenate(ranks).argsort(kind="stable")
