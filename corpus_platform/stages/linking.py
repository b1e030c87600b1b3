"""The `duplicates` stage's search for documents that could be copies. No verdict enters here."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import byte_lengths, numbers, offsets_of
from corpus_platform.core.compiled import U64
from corpus_platform.dedup.clusters import Matcher
from corpus_platform.dedup.links import entries, entries_per_document, groups, links
from corpus_platform.stages import circuit
from corpus_platform.stages.circuit import MEMBER, Circuit, Step
from corpus_platform.stages.entrants import Batch
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.survivors import RANKING
from corpus_platform.stages.task import Stats
from corpus_platform.store.stored import Stored, side_by_side
from corpus_platform.store.tables import ARROW

LINKING = Circuit("duplicates", "linking", ARROW)
"""Gives the `row`, `group`, `id`, ranking and fingerprints of each document that has a link."""
# Entries travel in sacks, which is far cheaper than one by one. Many per task even the tasks out.
_SACKS_PER_TASK = 8


def rounds(graph: Graph, matcher: Matcher, batches: list[Batch]) -> Rounds:
    """Documents are numbered through the batches."""
    firsts = offsets_of(np.array([batch.records.rows for batch in batches])).tolist()
    bits = firsts[-1].bit_length()
    sacks = _SACKS_PER_TASK * (_asked(matcher, firsts[-1]) // circuit.TASK_BYTES + 1)
    members = [
        _Linked(batch.fingerprints, batch.records, ranking, matcher, firsts[index], bits, sacks)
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
    sacks: int

    @property
    def weight(self) -> int:
        return max(_asked(self.matcher, self.records.rows or 0), self.fingerprints.size // 2)

    def ask(self) -> tuple[pa.Table, U64]:
        sacks = entries(self.fingerprints.table(), self.matcher, self.first, self.bits, self.sacks)
        filled = np.flatnonzero(byte_lengths(sacks))
        sacks = sacks if len(filled) == len(sacks) else sacks.take(filled)
        return pa.table({"sack": sacks}), filled.astype(np.uint64)

    def settle(self, answers: pa.Table) -> tuple[pa.Table, Stats]:
        answers = answers.sort_by("row")
        own = side_by_side(
            self.records.table(["id"]), self.ranking.table(), self.fingerprints.table()
        )
        return side_by_side(answers, own.take(answers["row"])), {}


def _asked(matcher: Matcher, documents: int) -> int:
    return 8 * entries_per_document(matcher) * documents


def _link(tables: Iterator[pa.Table], bits: int) -> pa.Table:
    sacks = (chunk for table in tables for chunk in table["sack"].chunks)
    return pa.table(list(links(sacks, bits)), ["one", "other"])


def _group(tables: Iterator[pa.Table], firsts: list[int]) -> tuple[pa.Table, Stats]:
    """The one step that sees every document, as a number."""
    linked = ((numbers(table["one"]), numbers(table["other"])) for table in tables)
    documents, roots = groups(linked, firsts[-1])
    counts = np.diff(np.searchsorted(documents, firsts))
    documents -= np.repeat(firsts[:-1], counts)
    members = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    return pa.table({MEMBER: members, "row": documents, "group": roots}), {"linked": len(roots)}
