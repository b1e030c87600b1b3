"""The documents that one set of verdicts keeps and another drops."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import categories, constant, numbers, whole
from corpus_platform.core.compiled import I64, U64, Bools
from corpus_platform.core.hashing import id_numbers
from corpus_platform.insight.scanning import SomeRows, read_ahead
from corpus_platform.stages import curated, filtered, tally, tokens
from corpus_platform.stages.evidence import Evidence
from corpus_platform.stages.graph import Graph, Shard
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.store.stored import Stored

_GROUPS, _AMOUNTS = ("source", "language", "domain", "reason"), ("documents", "tokens")
_EXAMPLE_CHARS = 200
_ABSENT = "not in the input"

# By group, value and amount.
Sums = Counter[tuple[str, str, str]]


@dataclass(frozen=True)
class _Side:
    """One shard under one of the two recipes."""

    graph: Graph
    index: int

    @property
    def shard(self) -> Shard:
        return self.graph.shards[self.index]

    def file(self, stage: str, name: str) -> Stored:
        return self.graph.file(stage, self.shard, name)

    def ids(self) -> pa.Array:
        return whole(self.file("cleaned", RECORDS).column("id"))

    def reasons(self) -> pa.Array:
        """Null where the document is kept. A preview stops short of writing `curated`."""
        if self.shard.name not in self.graph.receipts["curated"]:
            return whole(Evidence.of(self.graph, self.index).drop_reasons())
        return whole(self.file("curated", curated.VERDICTS).column("drop_reason"))

    def passes(self) -> Bools:
        return numbers(self.file("filtered", filtered.SURVIVORS).column("survives"))

    def sums(self, rows: I64, reasons: pa.Array, tokens_per_byte: float) -> Sums:
        table = self.file("filtered", filtered.DOMAINS).table().take(rows)
        if counted := self.graph.receipts["tokens"].get(self.shard.name):
            sizes = numbers(counted.files[tokens.COUNTS].column("tokens").take(rows))
        else:
            sizes = numbers(table["bytes"]) * tokens_per_byte
        source, sums = self.shard.source, Sums()
        groups = [(np.zeros(len(rows), np.int64), [source])]
        groups += map(categories, (table["language"], table["domain"], reasons))
        for group, (codes, values) in zip(_GROUPS, groups, strict=True):
            present = np.flatnonzero(np.bincount(codes)).tolist()
            for amount, weights in zip(_AMOUNTS, (None, sizes), strict=True):
                totals = np.bincount(codes, weights).round()
                sums.update({(group, values[n], amount): int(totals[n]) for n in present})
        return sums

    def examples(self, rows: I64, reasons: pa.Array) -> Iterator[dict[str, Any]]:
        ids, texts = (
            SomeRows.of(self.file("cleaned", name), rows.tolist()).column(column).to_pylist()
            for name, column in ((RECORDS, "id"), (TEXT, "text"))
        )
        for identity, reason, text in zip(ids, reasons.to_pylist(), texts, strict=True):
            facts = {"id": identity, "source": self.shard.source, "reason": reason}
            yield facts | {"text": text[:_EXAMPLE_CHARS]}


@dataclass(frozen=True)
class _Move:
    """Rows that a side keeps, and why the other side does not."""

    side: _Side
    rows: I64
    reasons: pa.Array
    sums: Sums

    @classmethod
    def of(cls, side: _Side, own: pa.Array, other: pa.Array, tokens_per_byte: float) -> _Move:
        rows = np.flatnonzero(numbers(own.is_null()) & numbers(other.is_valid()))
        reasons = other.take(rows)
        sums = side.sums(rows, reasons, tokens_per_byte) if len(rows) else Sums()
        return cls(side, rows, reasons, sums)


@dataclass
class _Flow:
    """All that moves in one direction."""

    wanted_examples: int
    sums: Sums = field(default_factory=Sums)
    examples: list[dict[str, Any]] = field(default_factory=list)

    def add(self, move: _Move) -> None:
        self.sums.update(move.sums)
        if room := min(self.wanted_examples - len(self.examples), len(move.rows)):
            self.examples += move.side.examples(move.rows[:room], move.reasons[:room])

    def describe(self) -> dict[str, Any]:
        by: dict[str, dict[str, dict[str, int]]] = {f"by_{group}": {} for group in _GROUPS}
        for (group, value, amount), count in sorted(self.sums.items()):
            by[f"by_{group}"].setdefault(value, {})[amount] = count
        totals = {amount: tally.total(by["by_source"].values(), amount) for amount in _AMOUNTS}
        return totals | by | {"examples": self.examples}


@dataclass(frozen=True)
class _Lookup:
    """The verdicts of several shards by id, in ten bytes per document."""

    sides: list[_Side]

    @cached_property
    def _sorted(self) -> tuple[U64, pa.DictionaryArray]:
        ids = np.concatenate([np.zeros(1, np.uint64), *(id_numbers(s.ids()) for s in self.sides)])
        parts = [constant(_ABSENT, 1), *(side.reasons() for side in self.sides)]
        reasons = whole(pa.chunked_array(map(pa.Array.dictionary_encode, parts)))
        order = ids.argsort(kind="stable")
        return ids[order], reasons.take(order)

    def reasons(self, ids: pa.Array) -> pa.Array:
        (known, reasons), wanted = self._sorted, id_numbers(ids)
        places = np.searchsorted(known, wanted, "right") - 1
        return reasons.take(np.where(known[places] == wanted, places, 0)).dictionary_decode()


def moves(before: Graph, after: Graph, examples: int) -> dict[str, Any]:
    """What is `lost` and `gained`, and how many documents the filters alone judge otherwise."""
    old, new = (
        {shard.name: _Side(graph, index) for index, shard in enumerate(graph.shards)}
        for graph in (before, after)
    )
    rates = _tokens_per_byte(before)

    def compare(name: str) -> tuple[_Move, _Move, int] | None:
        one, other = old[name], new[name]
        files = (side.file("cleaned", RECORDS) for side in (one, other))
        if len({file.digest for file in files}) > 1 and not one.ids().equals(other.ids()):
            return None
        was, now, rate = one.reasons(), other.reasons(), rates[one.shard.source]
        flips = int((one.passes() != other.passes()).sum())
        return _Move.of(one, was, now, rate), _Move.of(other, now, was, rate), flips

    lost, gained, flips = _Flow(examples), _Flow(examples), 0
    shared = [name for name in old if name in new]
    for name, found in zip(shared, read_ahead(compare, shared), strict=True):
        if found:
            lost.add(found[0])
            gained.add(found[1])
            flips += found[2]
            del old[name], new[name]
    # What is left was read otherwise, and a document may have moved to another shard.
    for flow, own, others in ((lost, old, new), (gained, new, old)):
        lookup = _Lookup(list(others.values()))
        for side in own.values():
            elsewhere = lookup.reasons(side.ids())
            flow.add(_Move.of(side, side.reasons(), elsewhere, rates[side.shard.source]))
    return {"filter_verdicts_changed": flips, "lost": lost.describe(), "gained": gained.describe()}


def _tokens_per_byte(graph: Graph) -> defaultdict[str, float]:
    """Of each source's kept documents, or failing that of the corpus's."""
    counts, sizes = Counter[str](), Counter[str]()
    for shard, stats in graph.stats("curated"):
        if counted := graph.receipts["tokens"].get(shard.name):
            counts[shard.source] += counted.stats["tokens"]
            sizes[shard.source] += tally.total(tally.kept(stats["groups"]), "bytes")
    overall = counts.total() / max(1, sizes.total())
    return defaultdict(lambda: overall, {name: counts[name] / sizes[name] for name in +sizes})
