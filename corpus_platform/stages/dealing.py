"""The global shuffle: moving what was drawn from input shards to output shards, called lots.

With few lots, each reads the input shards itself. With more, the input is first dealt into files
with one row group per lot, so that every byte is read twice however many lots there are.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import numbers, spans_by_weight
from corpus_platform.core.compiled import I64
from corpus_platform.core.errors import LedgerError
from corpus_platform.stages.graph import Graph, Shard
from corpus_platform.stages.mix import Series, draws_file
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt, Stored

_MAX_DIRECT_LOTS = 8
_DEAL_TOKENS = 40_000_000
_DEALT = "dealt.parquet"

# Takes some of a shard's draws and that shard's files, and makes a table with a row for each draw.
Loader = Callable[..., pa.Table]


@dataclass(frozen=True)
class Hand:
    """One input shard: its draws, and the arguments that load them."""

    draws: Stored
    inputs: dict[str, Any]

    def drawn(self, load: Loader, lot: int | None = None) -> pa.Table | None:
        draws = self.draws.table()
        if lot is not None:
            draws = draws.take(np.flatnonzero(numbers(draws["lot"]) == lot))
        if not len(draws):
            return None
        table = load(draws, **self.inputs)
        return table.append_column("lot", draws["lot"]).append_column("place", draws["place"])


@dataclass(frozen=True)
class Lot:
    """Where to find what one output shard holds."""

    index: int
    draws: int
    load: Loader
    hands: list[Hand]
    dealt: list[Stored]

    def gather(self) -> tuple[pa.Table, I64]:
        """Its draws as they come, and the order to put them in."""
        parts = [hand.drawn(self.load, self.index) for hand in self.hands]
        parts += [file.row_group(self.index) for file in self.dealt]
        table = pa.concat_tables(part for part in parts if part is not None)
        if len(table) != self.draws:
            raise LedgerError(f"Output shard {self.index} got {len(table)} of {self.draws} draws.")
        return table, numbers(table["place"]).argsort()


Lots = dict[Series, dict[str, Lot]]


def deal(
    graph: Graph,
    stage: str,
    plan: Receipt,
    load: Loader,
    inputs: Callable[[Shard], dict[str, Any]],
    prefix: str = "",
) -> Generator[list[Planned], None, Lots]:
    """Yields the dealing round, if one is needed, and returns each series' lots by name.

    `plan` is the receipt of the task that wrote the draws.
    """
    sizes = np.array(plan.stats["shard_sizes"])
    hands = [
        Hand(plan.files[draws_file(index)], inputs(graph.shards[index]))
        for index in np.flatnonzero(sizes).tolist()
    ]
    count = sum(len(facts["lots"]) for facts in plan.stats["series"])
    dealt: list[Stored] = []
    if count > _MAX_DIRECT_LOTS:
        spans = spans_by_weight(sizes[sizes > 0], _DEAL_TOKENS)
        tasks = [
            Task(
                f"{prefix}deal-{a}", deal_hands, {"hands": hands[a:b], "load": load, "lots": count}
            )
            for a, b in spans
        ]
        yield list(tasks)
        hands, dealt = [], [graph.file(stage, task.part, _DEALT) for task in tasks]
    indices = iter(range(count))
    return {
        (series := Series(**facts["series"])): {
            prefix + series.stem(number): Lot(next(indices), draws, load, hands, dealt)
            for number, draws in enumerate(facts["lots"])
        }
        for facts in plan.stats["series"]
    }


def deal_hands(out: Output, *, hands: list[Hand], load: Loader, lots: int) -> Stats:
    table = pa.concat_tables(hand.drawn(load) for hand in hands)
    table = table.take(pc.sort_indices(table["lot"]))
    bounds = np.searchsorted(numbers(table["lot"]), np.arange(lots + 1)).tolist()
    out.write_parts(_DEALT, table.schema, (table[a:b] for a, b in pairwise(bounds)))
    return {"draws": len(table)}
