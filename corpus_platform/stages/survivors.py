"""The survivor rule: the order in which documents claim their text."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import Column, categories, numbers
from corpus_platform.core.compiled import I64
from corpus_platform.dedup.settings import DedupSettings
from corpus_platform.leakage.holdout import reserved
from corpus_platform.leakage.settings import HeldOutSet
from corpus_platform.recipe.source import LEVELS
from corpus_platform.stages import filtered
from corpus_platform.stages.benchmarks import Leaks, leaks_of
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.raw import RECORDS
from corpus_platform.store.stored import Stored


@dataclass(frozen=True)
class Entrants:
    """One shard, as the survivor rule sees it."""

    source: str
    source_rank: int
    records: Stored
    survivors: Stored
    leaks: Leaks | None
    scores: Stored | None

    def rows(self) -> I64:
        """A document that a benchmark drops must not take its clean copies with it."""
        survives = numbers(self.survivors.column("survives")).copy()
        if self.leaks:
            hits = self.leaks.table()
            survives[numbers(hits["row"].filter(hits["drops"]))] = False
        return np.flatnonzero(survives)


def entrants(graph: Graph, settings: DedupSettings) -> list[Entrants]:
    sources = graph.recipe.sources
    by_level = sorted(sources, key=lambda name: -LEVELS.index(sources[name].level))
    preferred = list(dict.fromkeys([*settings.priority, *by_level]))
    return [
        Entrants(
            shard.source,
            preferred.index(shard.source),
            graph.file("cleaned", shard, RECORDS),
            graph.file("filtered", shard, filtered.SURVIVORS),
            leaks_of(graph, shard),
            graph.file("filtered", shard, filtered.VERDICTS)
            if settings.keep == "quality"
            else None,
        )
        for shard in graph.shards
    ]


def days(dates: Column) -> I64:
    """ISO dates as YYYYMMDD, where a month or year means its first day; 0 for the others."""
    parts = pc.extract_regex(dates, r"^(?P<y>\d{4})(?:-(?P<m>\d\d)(?:-(?P<d>\d\d))?|$)")
    year, month, day = (
        numbers(pc.utf8_lpad(pc.struct_field(parts, n).fill_null(""), 1, "0").cast(pa.int64()))
        for n in range(3)
    )
    return np.where(year > 0, year * 10_000 + month.clip(1) * 100 + day.clip(1), 0)


def preference(
    shards: list[Entrants], rows: list[I64], keep: str, holdout: list[HeldOutSet]
) -> I64:
    """Best first: by `keep`, then the best source, the first file by name, the first record.

    What is reserved for held-out sets comes last, so that training keeps what they share.
    """
    files, firsts, lasts = [], [], []
    is_dated = keep in ("newest", "oldest") or any(own.since for own in holdout)
    for shard, chosen in zip(shards, rows, strict=True):
        records = shard.records.table(["file", "date"]).take(chosen)
        codes, names = categories(records["file"])
        files.append((codes, [(shard.source_rank, name) for name in names]))
        dated = days(records["date"]) if is_dated else np.zeros(len(chosen), np.int64)
        lasts.append(reserved(holdout, shard.source, dated))
        if shard.scores:
            firsts.append(-numbers(shard.scores.column("quality_score").take(chosen)))
        elif keep != "source":
            firsts.append(np.where(dated, -dated if keep == "newest" else dated, np.nan))
    places = {key: n for n, key in enumerate(sorted({key for _, own in files for key in own}))}
    ranks = [np.array([places[key] for key in own], np.int32)[codes] for codes, own in files]
    order: I64 = np.lexsort([np.concatenate(keys) for keys in (ranks, firsts, lasts) if keys])
    return order
