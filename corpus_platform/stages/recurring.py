"""The `duplicates` stage's search for documents that could share a passage. No verdict enters."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import numbers
from corpus_platform.core.compiled import U64
from corpus_platform.dedup.recurrence import at_most_twice, recurs, suspects
from corpus_platform.dedup.sentences import Sentences
from corpus_platform.dedup.settings import PassageSettings
from corpus_platform.stages.circuit import Circuit, Step
from corpus_platform.stages.entrants import Batch
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.survivors import RANKING
from corpus_platform.stages.task import Stats
from corpus_platform.store.stored import Stored
from corpus_platform.store.tables import ARROW

RECURRING = Circuit("duplicates", "recurring", ARROW)
"""Gives the `row`, `sentences`, `looks_like_code` and ranking of those documents."""
# Sentences that repeat are stored in far less than they take when read.
_LEAST_BYTES_PER_DOCUMENT = 100


def rounds(graph: Graph, settings: PassageSettings, batches: list[Batch]) -> Rounds:
    members = [
        _Sentenced(batch.sentences, batch.records if batch.shard else None, ranking, settings)
        if batch.sentences and (ranking := RANKING.file(graph, index))
        else None
        for index, batch in enumerate(batches)
    ]
    yield from RECURRING.rounds(graph, members, Step(_recurring))


def weight_of(sentences: Stored) -> int:
    return max(sentences.size, _LEAST_BYTES_PER_DOCUMENT * (sentences.rows or 0))


@dataclass(frozen=True)
class _Sentenced:
    sentences: Stored
    records: Stored | None
    ranking: Stored
    settings: PassageSettings

    @property
    def weight(self) -> int:
        return weight_of(self.sentences)

    def ask(self) -> tuple[pa.Table, U64]:
        hashes = at_most_twice(self._sentences)
        return pa.table({"hash": hashes}), hashes

    def settle(self, answers: pa.Table) -> tuple[pa.Table, Stats]:
        rows, sentences = suspects(self._sentences, numbers(answers["hash"]), self.settings)
        is_code = (
            self.records.column("looks_like_code").take(rows)
            if self.records
            else np.zeros(len(rows), np.bool_)
        )
        ranking = self.ranking.table().take(rows)
        own = {"row": rows, "sentences": sentences, "looks_like_code": is_code}
        return pa.table(own | dict(zip(ranking.column_names, ranking.columns, strict=True))), {}

    @cached_property
    def _sentences(self) -> Sentences:
        return Sentences.of(self.sentences.column("sentences"))


def _recurring(tables: Iterator[pa.Table]) -> tuple[pa.Table, Stats]:
    table = pa.concat_tables(tables)
    return table.filter(recurs(numbers(table["hash"]))), {}
