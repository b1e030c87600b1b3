"""The survivor rule: the order in which documents claim their text."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import Column, categories, numbers, offsets_of
from corpus_platform.core.compiled import I64, U64
from corpus_platform.core.shuffling import ranks
from corpus_platform.dedup.clusters import SETTLED
from corpus_platform.dedup.settings import DedupSettings
from corpus_platform.leakage.holdout import reserved
from corpus_platform.leakage.settings import HeldOutSet
from corpus_platform.recipe.source import LEVELS
from corpus_platform.stages import filtered
from corpus_platform.stages.circuit import MEMBER, Circuit, Step
from corpus_platform.stages.entrants import Batch
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.task import Stats
from corpus_platform.store.stored import Stored
from corpus_platform.store.tables import ARROW

RANKING = Circuit("duplicates", "ranking", ARROW)
"""Gives each row its `standing` and `place`. The lowest standing wins, then the lowest place."""
_UNKNOWN, _RESERVED = (1 << 32) - 1, 1 << 32


def rounds(graph: Graph, settings: DedupSettings, batches: list[Batch]) -> Rounds:
    sources = graph.recipe.sources
    by_level = sorted(sources, key=lambda name: -LEVELS.index(sources[name].level))
    preferred = {name: n for n, name in enumerate(dict.fromkeys([*settings.priority, *by_level]))}
    holdout = [own for own in graph.recipe.holdout.values() if own.reserves]
    members = [
        _Ranked(
            batch.records,
            batch.shard.source,
            preferred[batch.shard.source],
            settings.keep,
            graph.file("filtered", batch.shard, filtered.DOMAINS)
            if settings.keep == "quality"
            else None,
            holdout,
        )
        if batch.shard
        else _Ranked(batch.records, None, -1, "source", None, [])
        for batch in batches
    ]
    yield from RANKING.rounds(graph, members, Step(_place_files), central=True)


def days(dates: Column) -> I64:
    """ISO dates as YYYYMMDD, where a month or year means its first day; 0 for the others."""
    parts = pc.extract_regex(dates, r"^(?P<y>\d{4})(?:-(?P<m>\d\d)(?:-(?P<d>\d\d))?|$)")
    year, month, day = (
        numbers(pc.utf8_lpad(pc.struct_field(parts, n).fill_null(""), 1, "0").cast(pa.int64()))
        for n in range(3)
    )
    return np.where(year > 0, year * 10_000 + month.clip(1) * 100 + day.clip(1), 0)


@dataclass(frozen=True)
class _Ranked:
    """Places go by the best source, the first file by name, and the first record."""

    records: Stored
    source: str | None
    """None in an earlier release."""
    source_rank: int
    keep: str
    scores: Stored | None
    holdout: list[HeldOutSet]

    @property
    def weight(self) -> int:
        return self.records.size // 4

    def ask(self) -> tuple[pa.Table, U64]:
        """One row per file."""
        codes, names = categories(self._files["file"])
        columns = {
            "source_rank": np.full(len(names), self.source_rank),
            "file": pa.array(names, pa.string()),
            "code": np.arange(len(names)),
            "documents": np.bincount(codes),
        }
        return pa.table(columns), np.zeros(len(names), np.uint64)

    def settle(self, answers: pa.Table) -> tuple[pa.Table, Stats]:
        records = self._files
        codes, _ = categories(records["file"])
        shifts = numbers(answers.sort_by("code")["place"]) - offsets_of(np.bincount(codes))[:-1]
        place = ranks(codes.argsort(kind="stable")) + shifts[codes]
        return pa.table({"standing": self._standing(records), "place": place}), {}

    @cached_property
    def _files(self) -> pa.Table:
        if self.source is None:
            return pa.table({"file": pa.repeat("", self.records.rows)})
        is_dated = self.keep in ("newest", "oldest") or any(own.since for own in self.holdout)
        return self.records.table(["file", "date"] if is_dated else ["file"])

    def _standing(self, records: pa.Table) -> I64:
        """What is reserved for held-out sets comes last, so that training keeps what they share."""
        if self.source is None:
            return np.full(len(records), SETTLED)
        standing = np.zeros(len(records), np.int64)
        dated = days(records["date"]) if "date" in records.column_names else standing
        if self.scores:
            scores = numbers(self.scores.column("quality_score")).astype(np.float32)
            # A float's bits sort as it does, once a negative one's are turned round.
            bits = scores.view(np.int32).astype(np.int64)
            falling = (1 << 31) - 1 - np.where(bits < 0, bits ^ 0x7FFFFFFF, bits)
            standing = np.where(np.isnan(scores), _UNKNOWN, falling)
        elif self.keep != "source":
            standing = np.where(
                dated, _UNKNOWN - dated if self.keep == "newest" else dated, _UNKNOWN
            )
        return standing + _RESERVED * reserved(self.holdout, self.source, dated)


def _place_files(tables: Iterator[pa.Table]) -> tuple[pa.Table, Stats]:
    files = pa.concat_tables(tables)
    files = files.sort_by([(name, "ascending") for name in ("source_rank", "file", MEMBER)])
    firsts = offsets_of(numbers(files["documents"]))[:-1]
    return files.select([MEMBER, "code"]).append_column("place", [firsts]), {}
