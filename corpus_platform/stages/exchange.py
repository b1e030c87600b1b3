"""Moving rows from many tasks to the partitions that they belong in.

A sender writes one file, with a part for each partition. Where senders and partitions are both
many, a part holds a range of partitions, and rounds of relays narrow the ranges. So files, reads
and arguments grow with senders plus partitions, times a logarithm. A partition's rows arrive in
the order of the senders, and of each sender's table, however many relays they pass.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from corpus_platform.core.arrays import numbers, offsets_of, spans_by_weight
from corpus_platform.core.compiled import I64
from corpus_platform.core.shuffling import group_by
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt, Stored
from corpus_platform.store.tables import ARROW, encode_batches

# Up to this many senders, or this many partitions, need no relay. A relay reads as many parts.
FAN = 128
# A relay holds this much, unless a single part is larger.
_RELAY_BYTES = 128 << 20
# Joining batches larger than this costs more, in fresh memory, than taking from each.
_LARGE_BATCH_BYTES = 4 << 20
_PARTITION = "partition"

# A table, and the partition of each of its rows.
Addressed = tuple[pa.Table, NDArray[Any]]
# Parts, and the bytes that each takes in memory.
_Sized = tuple[list[Stored], list[int]]


@dataclass(frozen=True)
class Load:
    """A sender that does nothing else: `read(**arguments)` gives what it sends."""

    read: Callable[..., Addressed]
    arguments: dict[str, Any]

    def __call__(self) -> Addressed:
        return self.read(**self.arguments)


@dataclass(frozen=True)
class Inbox:
    """One partition's rows, as an argument of the task that works on them."""

    parts: list[Stored] = field(default_factory=list)
    loads: list[Load] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.parts or self.loads)

    def tables(self) -> Iterator[pa.Table]:
        """A part at a time."""
        yield from (part.table() for part in self.parts)
        for load in self.loads:
            yield load()[0]

    def read(self, schema: pa.Schema | None = None) -> pa.Table:
        """An inbox that may be empty needs the `schema`."""
        return pa.concat_tables(self.tables()) if self else pa.Table.from_batches([], schema)


@dataclass(frozen=True)
class Exchange:
    """An argument of the senders. It serves the partitions from `first` up to `end`."""

    name: str
    first: int
    end: int
    step: int
    """Partitions in each part."""

    @classmethod
    def of(cls, name: str, *, senders: int, partitions: int) -> Exchange:
        """`name` is unique in its stage. It names a file of each sender, and one of its stats."""
        return cls(name, 0, partitions, _step(senders, partitions))

    def send(self, out: Output, table: pa.Table, partitions: NDArray[Any]) -> Stats:
        """Once in each sender, whose own stats must include the result."""
        partitions = partitions.astype(np.int64)
        if len(partitions) and not self.first <= partitions.min() <= partitions.max() < self.end:
            raise ValueError(f"`{self.name}` has the partitions {self.first} to {self.end - 1}.")
        take = _taker(table)
        firsts = range(self.first, self.end, self.step)
        order, bounds = group_by((partitions - self.first) // self.step, len(firsts))
        parts = []

        def encoded() -> Iterator[pa.Buffer]:
            for first, (a, b) in zip(firsts, pairwise(bounds.tolist()), strict=True):
                if a < b:
                    own = take(order[a:b])
                    if (end := min(first + self.step, self.end)) > first + 1:
                        own = own.append_column(
                            _PARTITION, [partitions[order[a:b]].astype(np.int32)]
                        )
                    data = encode_batches(own.schema, own.to_batches(), compress=out.compresses)
                    facts = _digest(data), sum(map(len, data)), b - a, own.nbytes
                    parts.append((first, end, *facts))
                    yield from data

        out.write_stream(self.name + ARROW, encoded(), len(table))
        return {self.name: parts}

    def deliver(
        self, graph: Graph, stage: str, senders: Sequence[Receipt]
    ) -> Generator[list[Planned], None, list[Inbox]]:
        """Yields the rounds of relays, if any are needed, and returns each partition's inbox."""
        inboxes = [Inbox()] * self.end
        for level in count(1):
            relays: list[Planned] = []
            for (first, end), (parts, sizes) in self._parts(senders).items():
                if end == first + 1:
                    inboxes[first] = Inbox(parts)
                    continue
                weights = np.maximum(sizes, _RELAY_BYTES // FAN)
                spans = list(spans_by_weight(weights, _RELAY_BYTES))
                onward = Exchange(self.name, first, end, _step(len(spans), end - first))
                relays += [
                    Task(
                        f"{self.name}/relay-{level}-{first}-{a}",
                        relay,
                        {"inbox": Inbox(parts[a:b]), "onward": onward},
                    )
                    for a, b in spans
                ]
            if not relays:
                break
            yield relays
            senders = [graph.receipt(stage, task.part) for task in relays]
        return inboxes

    def _parts(self, senders: Sequence[Receipt]) -> dict[tuple[int, int], _Sized]:
        """By range of partitions."""
        found: dict[tuple[int, int], _Sized] = defaultdict(lambda: ([], []))
        for receipt in senders:
            file, offset = receipt.files[self.name + ARROW], 0
            for first, end, digest, size, rows, in_memory in receipt.stats[self.name]:
                parts, sizes = found[first, end]
                parts.append(replace(file, digest=digest, size=size, rows=rows, offset=offset))
                sizes.append(in_memory)
                offset += size
        return found


def gather(
    graph: Graph, stage: str, name: str, loads: Sequence[Load], partitions: int
) -> Generator[list[Planned], None, list[Inbox]]:
    """A whole exchange. A single partition takes no round: its inbox runs the loads when read."""
    if partitions == 1:
        return [Inbox(loads=list(loads))]
    exchange = Exchange.of(name, senders=len(loads), partitions=partitions)
    tasks = [
        Task(f"{name}/send-{index}", send, {"load": load, "exchange": exchange})
        for index, load in enumerate(loads)
    ]
    yield list(tasks)
    senders = [graph.receipt(stage, task.part) for task in tasks]
    return (yield from exchange.deliver(graph, stage, senders))


def send(out: Output, *, load: Load, exchange: Exchange) -> Stats:
    return exchange.send(out, *load())


def relay(out: Output, *, inbox: Inbox, onward: Exchange) -> Stats:
    table = inbox.read().combine_chunks()
    return onward.send(out, table.drop_columns(_PARTITION), numbers(table[_PARTITION]))


def _taker(table: pa.Table) -> Callable[[I64], pa.Table]:
    """Gives ascending rows in new arrays, so that equal rows give equal bytes."""
    batches = table.to_batches()
    if table.nbytes <= _LARGE_BATCH_BYTES * len(batches):
        return table.combine_chunks().take  # type: ignore[no-any-return]
    starts = offsets_of(np.array(list(map(len, batches))))

    def take(rows: I64) -> pa.Table:
        runs = np.split(rows, np.searchsorted(rows, starts[1:-1]))
        taken = (batch.take(runs[n] - starts[n]) for n, batch in enumerate(batches))
        return pa.Table.from_batches(taken).combine_chunks()

    return take


def _step(senders: int, partitions: int) -> int:
    """As few levels as `FAN` allows, which all split their ranges about equally."""
    if min(senders, partitions) <= FAN:
        return 1
    levels = next(n for n in count(2) if FAN**n >= partitions)
    ways = next(n for n in count(2) if n**levels >= partitions)
    return math.ceil(partitions / ways)


def _digest(pieces: list[Any]) -> str:
    state = xxhash.xxh3_128()
    for piece in pieces:
        state.update(piece)
    return state.hexdigest()
