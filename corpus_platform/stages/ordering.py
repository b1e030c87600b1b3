"""The global shuffle, by pile.

A pile is a random part of a series' documents, with all their draws. Each is shuffled and packed on
its own and cut into lots, the output shards, and the piles' lots take turns in the output.
"""

import math
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpus_platform.core.arrays import numbers, offsets_of
from corpus_platform.core.compiled import I64
from corpus_platform.core.hashing import lottery
from corpus_platform.core.shuffling import group_by
from corpus_platform.mixing.sampling import Draws, shuffle
from corpus_platform.stages.exchange import Exchange, Inbox
from corpus_platform.stages.task import Stats
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt

ORDER, DRAWS = "order.parquet", "draws.parquet"
# A pile holds up to this many pieces of documents.
PILE_PIECES = 1_000_000
_SENT = pa.schema(
    dict.fromkeys(("shard", "row", "series"), pa.int32())
    | dict.fromkeys(("start", "end", "weight", "lot", "place"), pa.int64())
    | {"is_partial": pa.bool_()}
)


@dataclass(frozen=True)
class Slots:
    """The numbers that one pile's lots may have, out of those of all series."""

    first: int
    step: int
    count: int

    def fill(self, sizes: NDArray[Any]) -> I64:
        """The lot of each item in turn, such that lots are of about equal size."""
        offsets = offsets_of(sizes)
        each = -(-int(offsets[-1]) // self.count)
        return self.first + self.step * (offsets[:-1] // each)


def slots_for(piles: list[int], sizes: list[int], limit: int) -> list[list[Slots]]:
    """For each pile of each series, such that a lot holds about `limit`."""
    found, first = [], 0
    for step, size in zip(piles, sizes, strict=True):
        count = math.ceil(size / step / limit)
        found.append([Slots(first + pile, step, count) for pile in range(step)])
        first += step * count
    return found


def lots_in(piles: list[Receipt]) -> dict[int, int]:
    """The slots that hold anything, in output order, and how many draws or pieces."""
    return dict(sorted(lot for pile in piles for lot in pile.stats["lots"]))


def first_places(piles: list[Receipt]) -> dict[int, int]:
    """The `place` at which each slot starts in its pile."""
    firsts: dict[int, int] = {}
    for pile in piles:
        slots, counts = zip(*pile.stats["lots"], strict=True)
        firsts |= zip(slots, accumulate(counts, initial=0), strict=False)
    return firsts


def send_to_hands(
    out: Output, exchange: Exchange, table: pa.Table, hands: NDArray[Any], lots: I64
) -> Stats:
    """`table` is in output order. `lots` in the stats has each lot's number and its rows."""
    table = table.append_column("lot", [lots]).append_column("place", [np.arange(len(lots))])
    counts = np.column_stack(np.unique(lots, return_counts=True))
    return {"lots": counts.tolist(), **exchange.send(out, table, hands)}


def shuffle_pile(
    out: Output, *, inbox: Inbox, series: int, slots: Slots, seed: int, exchange: Exchange
) -> Stats:
    table = inbox.read().combine_chunks()
    identities, firsts, documents = np.unique(
        numbers(table["identity"]), return_index=True, return_inverse=True
    )
    strata = np.unique(numbers(table["stratum"]), return_inverse=True)[1]
    draws = Draws(documents, numbers(table["start"]), numbers(table["end"]))
    order, positions = shuffle(draws, strata[firsts], lottery(identities, seed, "shuffle"))
    table = table.drop_columns(["identity", "stratum"]).take(order)
    placed = table.drop_columns(["is_partial", "weight"]).append_column("position", [positions])
    out.write_table(ORDER, placed.append_column("stratum", [strata[order]]))
    sent = table.append_column("series", [np.full(len(table), series, np.int32)])
    lots = slots.fill(numbers(table["weight"]))
    return {
        "most_copies": int(np.bincount(documents).max()),
        **send_to_hands(out, exchange, sent.drop_columns("hand"), numbers(table["hand"]), lots),
    }


def uses_file(shard: int) -> str:
    """The ledger's columns, for each row of the hand's shard with this number."""
    return f"uses-{shard}.parquet"


def record_uses(
    out: Output, *, inbox: Inbox, rows: list[int], phases: list[str], has_tokens: bool
) -> Stats:
    """One hand's draws in one file, and its part of the ledger. `rows` are by shard."""
    table = inbox.read(_SENT).combine_chunks()
    out.write_table(DRAWS, table.drop_columns(["series", "weight"]))
    shards, series, starts, ends = (numbers(table[n]) for n in ("shard", "series", "start", "end"))
    bounds, count = offsets_of(np.array(rows)), sum(rows)
    # Held-out splits come after the phases, and have no uses.
    own = np.flatnonzero(series < (len(phases) or 1))
    draws = Draws((bounds[shards] + numbers(table["row"]))[own], starts[own], ends[own])
    uses = np.bincount(draws.documents[draws.starts == 0], minlength=count)
    columns = {"uses": pa.array(uses, pa.int32())}
    if has_tokens:
        columns["drawn_tokens"] = pa.array(draws.per_document(count))
    if phases:
        in_turn = series[own].argsort(kind="stable")
        order, offsets = group_by(draws.documents[in_turn], count)
        names = pa.array(phases).take(series[own][in_turn][order])
        columns["phases"] = pa.LargeListArray.from_arrays(offsets, names)
    for shard, (start, end) in enumerate(pairwise(bounds.tolist())):
        out.write_table(uses_file(shard), pa.table(columns)[start:end])
    weights = np.bincount(shards, numbers(table["weight"]), len(rows))
    return {
        "weights": weights.astype(np.int64).tolist(),
        "partial_shards": np.unique(shards[numbers(table["is_partial"])]).tolist(),
    }
