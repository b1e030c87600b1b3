"""The global shuffle: moving drawn documents from input shards to output shards, called lots.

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
from corpus_platform.core.errors import LedgerError
from corpus_platform.stages import mix
from corpus_platform.stages.graph import Graph, Shard
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

_MAX_DIRECT_LOTS = 4
_DEAL_BYTES = 96 << 20
_DEALT = "dealt.parquet"

# Makes a table with a row for each of a shard's records.
Loader = Callable[..., pa.Table]


@dataclass(frozen=True)
class Hand:
    """One input shard: its draws, and the arguments that load its columns."""

    draws: Stored
    inputs: dict[str, Any]

    def drawn(self, load: Loader, lot: int | None = None) -> pa.Table:
        draws = self.draws.table()
        if lot is not None:
            draws = draws.take(np.flatnonzero(numbers(draws["lot"]) == lot))
        table = load(**self.inputs).take(draws["row"])
        return table.append_column("lot", draws["lot"]).append_column("place", draws["place"])


@dataclass(frozen=True)
class Lot:
    """Where to find the documents of one output shard."""

    index: int
    draws: int
    load: Loader
    hands: list[Hand]
    dealt: list[Stored]

    def gather(self) -> pa.Table:
        parts = [hand.drawn(self.load, self.index) for hand in self.hands]
        table = pa.concat_tables(parts + [file.row_group(self.index) for file in self.dealt])
        if len(table) != self.draws:
            raise LedgerError(f"Output shard {self.index} got {len(table)} of {self.draws} draws.")
        return table.take(pc.sort_indices(table["place"]))


def deal(
    graph: Graph, stage: str, load: Loader, inputs: Callable[[Shard], dict[str, Any]]
) -> Generator[list[Planned], None, dict[str, Lot]]:
    """Yields the dealing round, if one is needed, and returns the lots by name."""
    receipt = graph.receipt("mix", mix.PART)
    lots = receipt.stats["lots"]
    hands = [
        Hand(receipt.files[mix.draws_file(n)], inputs(shard))
        for n, shard in enumerate(graph.shards)
    ]
    hands = [hand for hand in hands if hand.draws.rows]
    dealt: list[Stored] = []
    if len(lots) > _MAX_DIRECT_LOTS:
        tasks = [
            Task(
                f"deal-{start}",
                deal_hands,
                {"hands": hands[start:end], "load": load, "lots": len(lots)},
            )
            for start, end in spans_by_weight(
                np.array([_weight(hand) for hand in hands]), _DEAL_BYTES
            )
        ]
        yield list(tasks)
        hands, dealt = [], [graph.file(stage, task.part, _DEALT) for task in tasks]
    return {lot["name"]: Lot(n, lot["draws"], load, hands, dealt) for n, lot in enumerate(lots)}


def _weight(hand: Hand) -> float:
    """The bytes that a hand's draws come to, repeats included."""
    files = [file for file in hand.inputs.values() if isinstance(file, Stored)]
    return sum(file.size for file in files) * (hand.draws.rows or 0) / (files[0].rows or 1)


def deal_hands(out: Output, *, hands: list[Hand], load: Loader, lots: int) -> Stats:
    table = pa.concat_tables(hand.drawn(load) for hand in hands)
    table = table.take(pc.sort_indices(table["lot"]))
    bounds = np.searchsorted(numbers(table["lot"]), np.arange(lots + 1)).tolist()
    out.write_parts(_DEALT, table.schema, (table[a:b] for a, b in pairwise(bounds)))
    return {"draws": len(table)}
