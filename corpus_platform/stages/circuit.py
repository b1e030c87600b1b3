"""Asking a question of the whole corpus, and bringing each shard its own answers.

Shards are taken in bundles. Each shard asks rows with keys, rows with equal keys meet in one task,
and the answers go back to their shards. A corpus of one bundle does all of this in a single task.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import numbers, spans_by_weight
from corpus_platform.core.compiled import U64
from corpus_platform.stages.exchange import Exchange, Inbox
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt, Stored

# About what a task holds of the rows themselves. Working on them takes a few times that.
TASK_BYTES = 64 << 20
# The column that says where a row came from, and where its answer goes: the number of its
# bundle and its position there, so that no task needs a list of all bundles.
MEMBER = "member"
_MEMBERS_PER_BUNDLE = 256
_SPREAD = np.uint64(0xD1342543DE82EF95)

Bundle = Sequence["Member | None"]


class Member(Protocol):
    """One shard's part in a circuit: a dataclass of its files and settings.

    It may cache what it reads. Tasks work on copies, so that nothing stays in memory after them.
    """

    @property
    def weight(self) -> int:
        """About how many bytes it reads, or asks."""

    def ask(self) -> tuple[pa.Table, U64]:
        """Rows, and the key of each."""

    def settle(self, answers: pa.Table) -> tuple[pa.Table, Stats]:
        """The shard's file. It is called only if there are answers, which come in any order."""


@dataclass(frozen=True)
class Step[T]:
    """Work on the rows that have met. It gets them a part at a time, and never gets none."""

    work: Callable[..., T]
    arguments: dict[str, Any] = field(default_factory=dict)

    def __call__(self, tables: Iterable[pa.Table]) -> T | None:
        filled = filter(len, tables)
        first = next(filled, None)
        return None if first is None else self.work(chain([first], filled), **self.arguments)


Answer = Step[tuple[pa.Table, Stats]]


def bundles(weights: Sequence[int]) -> list[tuple[int, int]]:
    """Consecutive ranges of shards that make one task each."""
    least = math.ceil(TASK_BYTES / _MEMBERS_PER_BUNDLE)
    return list(spans_by_weight(np.maximum(weights, least), TASK_BYTES)) if weights else []


@dataclass(frozen=True)
class Circuit:
    stage: str
    name: str
    suffix: str = ".parquet"
    """Of the members' files, which names their format."""

    def rounds(
        self,
        graph: Graph,
        members: Bundle,
        answer: Answer,
        *,
        central: bool = False,
        sift: Step[pa.Table] | None = None,
    ) -> Generator[list[Planned]]:
        """`answer` gets rows with a `MEMBER` column, and returns rows with one.

        If `central`, one task answers all rows. So it does after `sift`, which gets the rows
        without that column; `answer` then gives each row's place in `members`.
        """
        weights = [member.weight if member else 0 for member in members]
        spans = bundles(weights)
        if len(spans) == 1:
            arguments = {"bundle": members, "sift": sift, "answer": answer, "suffix": self.suffix}
            done = yield from self._round(graph, "settle", _do_all, [arguments])
        else:
            partitions = 1 if central else max(1, math.ceil(sum(weights) / TASK_BYTES))
            done = yield from self._exchange(graph, members, spans, partitions, sift, answer)
        described = (own for receipt in done for own in receipt.stats["own"])
        # This stands for no task. It lets later stages find a member's file without planning again.
        stats = {"firsts": [a for a, _ in spans], "parts": [own for own in described if own]}
        graph.receipts[self.stage][self.name] = Receipt(done[-1].key, {}, stats)

    def file(self, graph: Graph, index: int) -> Stored | None:
        """What the member with this index settled on, if it had answers."""
        firsts = graph.receipt(self.stage, self.name).stats["firsts"]
        bundle = bisect_right(firsts, index) - 1
        receipt = graph.receipt(self.stage, f"{self.name}/settle-{bundle}")
        return receipt.files.get(f"{index - firsts[bundle]}{self.suffix}")

    def stats(self, graph: Graph) -> list[Stats]:
        """Those of every answer and every member that gave some."""
        return list(graph.receipt(self.stage, self.name).stats["parts"])

    def _exchange(
        self,
        graph: Graph,
        members: Bundle,
        spans: list[tuple[int, int]],
        partitions: int,
        sift: Step[pa.Table] | None,
        answer: Answer,
    ) -> Generator[list[Planned], None, list[Receipt]]:
        questions = [
            {"bundle": members[a:b], "first": None if sift else n * _MEMBERS_PER_BUNDLE}
            for n, (a, b) in enumerate(spans)
        ]
        inboxes, _ = yield from self._hop(graph, "ask", _ask, questions, partitions)
        addresses = None
        if sift:
            sifts = [{"inbox": inbox, "sift": sift} for inbox in inboxes]
            inboxes, _ = yield from self._hop(graph, "sift", _sift, sifts, 1)
            addresses = [
                n * _MEMBERS_PER_BUNDLE + at
                for n, (a, b) in enumerate(spans)
                for at in range(b - a)
            ]
        answers = [{"inbox": own, "answer": answer, "addresses": addresses} for own in inboxes]
        inboxes, answered = yield from self._hop(graph, "answer", _answer, answers, len(spans))
        settling = [
            {"bundle": members[a:b], "inbox": own, "suffix": self.suffix}
            for (a, b), own in zip(spans, inboxes, strict=True)
        ]
        return answered + (yield from self._round(graph, "settle", _settle, settling))

    def _hop(
        self,
        graph: Graph,
        step: str,
        work: Callable[..., Stats],
        senders: list[dict[str, Any]],
        partitions: int,
    ) -> Generator[list[Planned], None, tuple[list[Inbox], list[Receipt]]]:
        exchange = Exchange.of(f"{self.name}-{step}", senders=len(senders), partitions=partitions)
        senders = [own | {"exchange": exchange} for own in senders]
        sent = yield from self._round(graph, step, work, senders)
        return (yield from exchange.deliver(graph, self.stage, sent)), sent

    def _round(
        self, graph: Graph, step: str, work: Callable[..., Stats], arguments: list[dict[str, Any]]
    ) -> Generator[list[Planned], None, list[Receipt]]:
        tasks = [Task(f"{self.name}/{step}-{n}", work, own) for n, own in enumerate(arguments)]
        yield list(tasks)
        return [graph.receipt(self.stage, task.part) for task in tasks]


def _do_all(
    out: Output, *, bundle: Bundle, sift: Step[pa.Table] | None, answer: Answer, suffix: str
) -> Stats:
    bundle = list(map(copy, bundle))
    tables: Iterable[pa.Table] = (table for table, _ in _questions(bundle, None if sift else 0))
    if sift:
        tables = [_or_nothing(sift(tables))]
    answers, stats = answer(tables) or (_or_nothing(None), {})
    return {"own": [stats, *_write_settled(out, bundle, answers, suffix)]}


def _ask(out: Output, *, bundle: Bundle, first: int | None, exchange: Exchange) -> Stats:
    tables, partitions = [], [np.empty(0, np.uint32)]
    for table, keys in _questions(map(copy, bundle), first):
        tables.append(table)
        spread = (keys * _SPREAD >> np.uint64(32)) * np.uint64(exchange.end) >> np.uint64(32)
        partitions.append(spread.astype(np.uint32))
    table = _or_nothing(pa.concat_tables(tables) if tables else None)
    return exchange.send(out, table, np.concatenate(partitions))


def _sift(out: Output, *, inbox: Inbox, sift: Step[pa.Table], exchange: Exchange) -> Stats:
    table = _or_nothing(sift(inbox.tables()))
    return exchange.send(out, table, np.zeros(len(table), np.uint8))


def _answer(
    out: Output, *, inbox: Inbox, answer: Answer, addresses: list[int] | None, exchange: Exchange
) -> Stats:
    table, stats = answer(inbox.tables()) or (_or_nothing(None), {})
    members = numbers(table[MEMBER])
    members = np.array(addresses, np.int32)[members] if addresses else members
    positions = (members % _MEMBERS_PER_BUNDLE).astype(np.uint8)
    table = table.drop_columns(MEMBER).append_column(MEMBER, [positions])
    return {"own": [stats]} | exchange.send(out, table, members // _MEMBERS_PER_BUNDLE)


def _settle(out: Output, *, bundle: Bundle, inbox: Inbox, suffix: str) -> Stats:
    return {"own": _write_settled(out, bundle, inbox.read(), suffix) if inbox else []}


def _questions(
    bundle: Iterable[Member | None], first: int | None
) -> Iterator[tuple[pa.Table, U64]]:
    for position, member in enumerate(bundle):
        if member:
            table, keys = member.ask()
            if first is not None:
                address = np.full(len(table), first + position, np.int32)
                table = table.append_column(MEMBER, [address])
            yield table, keys


def _write_settled(out: Output, bundle: Bundle, answers: pa.Table, suffix: str) -> list[Stats]:
    positions, answers = numbers(answers[MEMBER]).astype(np.uint8), answers.combine_chunks()
    order = positions.argsort(kind="stable")
    bounds = np.searchsorted(positions[order], np.arange(len(bundle) + 1))
    found = []
    for position, (member, (a, b)) in enumerate(zip(bundle, pairwise(bounds), strict=True)):
        if member and a < b:
            table, stats = copy(member).settle(answers.drop_columns(MEMBER).take(order[a:b]))
            if len(table):
                out.write_table(f"{position}{suffix}", table.combine_chunks())
            found.append(stats)
    return found


def _or_nothing(table: pa.Table | None) -> pa.Table:
    return pa.table({MEMBER: np.empty(0, np.int32)}) if table is None else table
