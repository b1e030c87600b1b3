"""The `duplicates` stage's search for documents that could be copies. No verdict enters here."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import numbers, offsets_of
from corpus_platform.core.compiled import U64
from corpus_platform.dedup.clusters import Matcher
from corpus_platform.dedup.links import entries, entries_per_document, groups, links
from corpus_platform.stages.circuit import MEMBER, Circuit, Step
from corpus_platform.stages.entrants import Batch
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.survivors import RANKING
from corpus_platform.stages.task import Stats
from corpus_platform.store.stored import Stored, side_by_side
from corpus_platform.store.tables import ARROW

LINKING = Circuit("duplicates", "linking", ARROW)
"""Gives the `row`, `group`, `id`, ranking and fingerprints of each document that has a link."""


def rounds(graph: Graph, matcher: Matcher, batches: list[Batch]) -> Rounds:
    """Documents are numbered through the batches."""
    firsts = offsets_of(np.array([batch.records.rows for batch in batches])).tolist()
    bits = firsts[-1].bit_length()
    members = [
        _Linked(batch.fingerprints, batch.records, ranking, matcher, firsts[index], bits)
        if (ranking := RANKING.file(graph, index))
        else None
        for index, batch in enumerate(batches)
    ]
    yield from LINKING.rounds(
        graph, members, Step(_group, {"firsts": firsts}), sift=Step(_link, {"bits": bits})
    )


@dataclass(frozen=True)
class _Linked:
    fingerprints: Stored
    records: Stored
    ranking: Stored
    matcher: Matcher
    first: int
    bits: int

    @property
    def weight(self) -> int:
        asked = 8 * entries_per_document(self.matcher) * (self.records.rows or 0)
        return max(asked, self.fingerprints.size // 2)

    def ask(self) -> tuple[pa.Table, U64]:
        packed, keys = entries(self.fingerprints.table(), self.matcher, self.first, self.bits)
        return pa.table({"entry": packed}), keys

    def settle(self, answers: pa.Table) -> tuple[pa.Table, Stats]:
        answers = answers.sort_by("row")
        own = side_by_side(
            self.records.table(["id"]), self.ranking.table(), self.fingerprints.table()
        )
        return side_by_side(answers, own.take(answers["row"])), {}


def _link(tables: Iterator[pa.Table], bits: int) -> pa.Table:
    packed = np.concatenate([numbers(table["entry"]) for table in tables])
    return pa.table(list(links(packed, bits)), ["one", "other"])


def _group(tables: Iterator[pa.Table], firsts: list[int]) -> tuple[pa.Table, Stats]:
    """The one step that sees every document, as a number."""
    linked = ((numbers(table["one"]), numbers(table["other"])) for table in tables)
    documents, roots = groups(linked, firsts[-1])
    counts = np.diff(np.searchsorted(documents, firsts))
    documents -= np.repeat(firsts[:-1], counts)
    members = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    return pa.table({MEMBER: members, "row": documents, "group": roots}), {"linked": len(roots)}
