"""Moving what was drawn from the input shards to the output shards, called lots."""

import math
from collections.abc import Callable, Generator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import numbers
from corpus_platform.core.compiled import I64
from corpus_platform.core.errors import LedgerError
from corpus_platform.core.shuffling import group_by
from corpus_platform.stages import hands, mix
from corpus_platform.stages.exchange import Addressed, Inbox, Load, gather
from corpus_platform.stages.graph import Graph, Shard
from corpus_platform.stages.mix import Series
from corpus_platform.stages.ordering import DRAWS, lots_in
from corpus_platform.stages.task import Planned
from corpus_platform.store.stored import Stored

# If hands times lots are no more than this, each lot reads the input shards itself.
_MAX_DIRECT_READS = 12

# Takes some of a shard's draws and that shard's files, and makes a table with a row for each draw.
Loader = Callable[..., pa.Table]


@dataclass(frozen=True)
class Lot:
    """Where to find what one output shard holds."""

    inbox: Inbox
    draws: int

    def gather(self) -> tuple[pa.Table, I64]:
        """Its draws as they come, and the order to put them in."""
        table = self.inbox.read()
        if len(table) != self.draws:
            raise LedgerError(f"An output shard got {len(table)} of {self.draws} draws.")
        return table, numbers(table["place"]).argsort()


def deal(
    graph: Graph,
    stage: str,
    name: str,
    *,
    load: Loader,
    inputs: Callable[[Shard], dict[str, Any]],
    pieces: list[Inbox] | None = None,
) -> Generator[list[Planned], None, dict[Series, dict[str, Lot]]]:
    """Yields the rounds of the exchange, if one is needed, and returns each series' lots by stem.

    The lots hold the mix's draws, unless the stage's own piles have sent `pieces` to each hand.
    """
    piles = mix.piles_of(graph, stage if pieces else "mix")
    counts = {series: lots_in(own) for series, own in piles.items()}
    slots = [slot for own in counts.values() for slot in own]
    dealers = []
    for number, (hand, used) in enumerate(mix.used_hands(graph)):
        own = pieces[number] if pieces else used.files[DRAWS]
        if any(weights := used.stats["weights"]):
            shards = [
                inputs(graph.shards[index]) if weight else None
                for index, weight in zip(hand, weights, strict=True)
            ]
            dealers.append(({"draws": own, "shards": shards, "load": load}, sum(weights)))
    if len(dealers) * len(slots) <= _MAX_DIRECT_READS:
        inboxes = {
            slot: Inbox(loads=[Load(_drawn, given | {"lot": slot}) for given, _ in dealers])
            for slot in slots
        }
    else:
        # A hand whose documents are drawn many times is dealt in several turns.
        loads = [
            Load(_drawn, given | {"turn": (turn, turns)})
            for given, weight in dealers
            for turns in [math.ceil(weight / hands.HAND_BYTES)]
            for turn in range(turns)
        ]
        # Even a single lot must not read all hands itself.
        found = yield from gather(graph, stage, name, loads, max(2, slots[-1] + 1))
        inboxes = dict(enumerate(found))
    return {
        series: {
            series.stem(number): Lot(inboxes[slot], count)
            for number, (slot, count) in enumerate(own.items())
        }
        for series, own in counts.items()
    }


def _drawn(
    *,
    draws: Inbox | Stored,
    shards: list[dict[str, Any] | None],
    load: Loader,
    lot: int | None = None,
    turn: tuple[int, int] = (0, 1),
) -> Addressed:
    """What a hand gives to one lot, or in one of its turns."""
    table = (draws.table() if isinstance(draws, Stored) else draws.read()).combine_chunks()
    chosen = np.arange(turn[0], len(table), turn[1])
    if lot is not None:
        chosen = np.flatnonzero(numbers(table["lot"]) == lot)
    order, bounds = group_by(numbers(table["shard"])[chosen].astype(np.int64), len(shards))
    table = table.take(chosen[order])
    parts = [
        load(table[a:b], **inputs)
        for inputs, (a, b) in zip(shards, pairwise(bounds.tolist()), strict=True)
        if inputs and a < b
    ]
    if not parts:
        # No draw is wanted, but the columns are.
        parts = [load(table, **next(filter(None, shards)))]
    return pa.concat_tables(parts).append_column("place", table["place"]), numbers(table["lot"])
