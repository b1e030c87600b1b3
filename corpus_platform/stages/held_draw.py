"""The `holdout` stage's draw. A kept document stands for its cluster, so no cluster is divided."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import categories, numbers
from corpus_platform.core.compiled import I64, U64
from corpus_platform.core.errors import RecipeError
from corpus_platform.core.hashing import lottery
from corpus_platform.leakage.holdout import chances, draw, eligible, reserved
from corpus_platform.leakage.settings import HeldOutSet
from corpus_platform.stages import curated
from corpus_platform.stages.circuit import MEMBER, Circuit, Step
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.survivors import days
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

DRAW = Circuit("holdout", "draw")
"""Gives the `row`, `set`, `domain`, `language` and released `text` of each drawn document."""
_UNSPLIT, _POOL, _POOL_FILE = "+unsplit", "+pool", "pool.parquet"
_UNDRAWN = -1


def rounds(graph: Graph) -> Rounds:
    """The pools are counted first, so that only tickets low enough to win need to meet."""
    sets = graph.recipe.holdout

    def task(shard: Shard) -> Task:
        arguments = {
            "source": shard.source,
            "records": graph.file("cleaned", shard, RECORDS),
            "candidates": graph.file("holdout", shard.name + _UNSPLIT, curated.CANDIDATES),
            "sets": list(sets.values()),
            "seed": graph.recipe.seed,
        }
        return Task(shard.name + _POOL, list_pool, arguments)

    yield curated.tasks(graph, _UNSPLIT, with_splits=False)
    yield graph.per_shard(task, _POOL)
    counts = [graph.receipt("holdout", shard.name + _POOL).stats for shard in graph.shards]
    sizes = defaultdict[str, I64](lambda: np.zeros(len(sets), np.int64))
    for group, own in (pair for count in counts for pair in count["eligible"].items()):
        sizes[group] += own
    odds = {group: chances(list(sets.values()), own.tolist()) for group, own in sizes.items()}
    members = [
        _Pool(
            pool(graph, shard), **unsplit(graph, shard), odds={g: odds[g] for g in own["eligible"]}
        )
        for shard, own in zip(graph.shards, counts, strict=True)
    ]
    arguments = {
        "sets": list(sets.values()),
        "sizes": {g: own.tolist() for g, own in sizes.items()},
    }
    yield from DRAW.rounds(graph, members, Step(_draw, arguments), central=True)
    if not (kept := sum(count["kept"] for count in counts)):
        return
    for number, (name, own) in enumerate(sets.items()):
        if not any(part["drawn"][number] for part in DRAW.stats(graph)):
            raise RecipeError(
                f"holdout.{name}: nothing to hold out: "
                f"{sum(size[number] for size in sizes.values()):,} of {kept:,} kept "
                "documents meet its conditions, and an earlier set has first choice."
                + (" Documents without a date never meet `since`." if own.since else "")
            )
    if kept == sum(count["reserved"] for count in counts):
        raise RecipeError("holdout: its `since` and `sources` leave nothing for training.")


def pool(graph: Graph, shard: Shard) -> Stored:
    """Each kept document's `row`, whether it `is_reserved`, and its part in the draw."""
    return graph.file("holdout", shard.name + _POOL, _POOL_FILE)


def unsplit(graph: Graph, shard: Shard) -> dict[str, Stored]:
    """The arguments of `released_text`, if nothing were held out."""
    selection = graph.file("holdout", shard.name + _UNSPLIT, curated.SELECTION)
    return {"text": graph.file("cleaned", shard, TEXT), "selection": selection}


def list_pool(
    out: Output,
    *,
    source: str,
    records: Stored,
    candidates: Stored,
    sets: list[HeldOutSet],
    seed: int,
) -> Stats:
    table = candidates.table(["identity", "split", "domain", "language"])
    rows = np.flatnonzero(numbers(table["split"].is_valid()))
    table, dated = table.take(rows), days(records.column("date").take(rows))
    is_reserved = reserved(sets, source, dated)
    pools = [eligible(own, source, dated, is_reserved) for own in sets]
    columns = {
        "row": rows,
        "is_reserved": is_reserved,
        "ticket": lottery(numbers(table["identity"]), seed, "holdout"),
        **{name: table[name] for name in ("domain", "language")},
        **{f"in_{number}": own for number, own in enumerate(pools)},
    }
    out.write_table(_POOL_FILE, columns)
    codes, groups = _groups(table)
    sizes = np.column_stack([np.bincount(codes[own], minlength=len(groups)) for own in pools])
    return {
        "kept": len(rows),
        "reserved": int(is_reserved.sum()),
        "eligible": dict(zip(groups, sizes.tolist(), strict=True)),
    }


def _groups(table: pa.Table) -> tuple[I64, list[str]]:
    (domains, names), (languages, tongues) = (categories(table[k]) for k in ("domain", "language"))
    return domains * len(tongues) + languages, [f"{a}/{b}" for a in names for b in tongues]


@dataclass(frozen=True)
class _Pool:
    pool: Stored
    text: Stored
    selection: Stored
    odds: dict[str, list[float]]
    """By group and set, the share of all tickets that may win."""

    @property
    def weight(self) -> int:
        return self.text.size

    def ask(self) -> tuple[pa.Table, U64]:
        table = self.pool.table()
        codes, groups = _groups(table)
        luck, may_win = numbers(table["ticket"]) / 2.0**64, np.zeros(len(table), np.bool_)
        for number, odds in enumerate(zip(*(self.odds[group] for group in groups), strict=True)):
            may_win |= numbers(table[f"in_{number}"]) & (luck <= np.array(odds)[codes])
        return table.filter(may_win), np.zeros(may_win.sum(), np.uint64)

    def settle(self, answers: pa.Table) -> tuple[pa.Table, Stats]:
        answers = answers.sort_by("row")
        texts = curated.released_text(self.text, self.selection)["text"]
        return answers.append_column("text", texts.take(answers["row"])), {}


def _draw(
    tables: Iterator[pa.Table], sets: list[HeldOutSet], sizes: dict[str, list[int]]
) -> tuple[pa.Table, Stats]:
    table = pa.concat_tables(tables)
    codes, groups = _groups(table)
    tickets, fates = numbers(table["ticket"]), np.full(len(table), _UNDRAWN)
    for number, own in enumerate(sets):
        is_eligible = numbers(table[f"in_{number}"])
        taken = np.bincount(codes[is_eligible & (fates != _UNDRAWN)], minlength=len(groups))
        left = [
            sizes[g][number] - n if g in sizes else 0
            for g, n in zip(groups, taken.tolist(), strict=True)
        ]
        rows = np.flatnonzero(is_eligible & (fates == _UNDRAWN))
        fates[rows[draw(list(map(own.size, left)), codes[rows], tickets[rows])]] = number
    drawn = table.select([MEMBER, "row", "domain", "language"]).append_column("set", [fates])
    counts = np.bincount(fates[fates != _UNDRAWN], minlength=len(sets))
    return drawn.filter(fates != _UNDRAWN), {"drawn": counts.tolist()}
