"""The `holdout` stage's pruning of drawn documents that training text overlaps.

The drawn documents are taken in batches that fit in memory, and each shard is searched for each
batch. A pruned document that training may have returns to it. Its text is then searched too, which
may prune others, until no more return.
"""

import functools
from collections.abc import Generator
from itertools import count

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import numbers, spans_by_weight
from corpus_platform.leakage.holdout import Overlap
from corpus_platform.leakage.settings import HeldOutSet
from corpus_platform.stages import curated, held_draw
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt, Stored

FATES = "fates.parquet"
"""Each drawn document's `shard`, `row`, `set`, and whether it `is_pruned`."""
# Of text as stored. Its n-grams take some ten times as much while they are indexed.
BATCH_BYTES = 32 << 20
_HELD, _SEEN, _RETURNED = "held.parquet", "seen.parquet", "returned.parquet"


def rounds(graph: Graph) -> Generator[list[Planned], None, dict[int, Receipt]]:
    """Returns, by the index of each shard that was drawn from, its batch's last pruning."""
    drawn = {n: file for n in range(len(graph.shards)) if (file := held_draw.DRAW.file(graph, n))}
    indices, sizes = list(drawn), np.array([file.size for file in drawn.values()], np.int64)
    batches = [indices[a:b] for a, b in spans_by_weight(sizes, BATCH_BYTES)]
    yield [
        Task(f"held-{n}", gather_held, {"shards": own, "files": [drawn[index] for index in own]})
        for n, own in enumerate(batches)
    ]
    held = [graph.file("holdout", f"held-{n}", _HELD) for n in range(len(batches))]
    seen = []
    for number, file in enumerate(held):
        tasks = [
            Task(
                f"{shard.name}+overlap-{number}",
                search_shard,
                held_draw.unsplit(graph, shard)
                | {"pool": held_draw.pool(graph, shard), "drawn": drawn.get(index), "held": file},
            )
            for index, shard in enumerate(graph.shards)
        ]
        yield list(tasks)
        seen.append([graph.file("holdout", task.part, _SEEN) for task in tasks])
    states: list[dict[str, object]] = [
        {"seen": own, "returned": [], "before": None} for own in seen
    ]
    sets = list(graph.recipe.holdout.values())
    for turn in count():
        tasks = [
            Task(f"prune-{n}-{turn}", prune, {"held": file, "sets": sets, **state})
            for n, (file, state) in enumerate(zip(held, states, strict=True))
        ]
        yield list(tasks)
        done = [graph.receipt("holdout", task.part) for task in tasks]
        if not (returned := [own.files[_RETURNED] for own in done if _RETURNED in own.files]):
            break
        states = [
            {"seen": [own.files[_SEEN]], "returned": returned, "before": own.files[FATES]}
            for own in done
        ]
    return {index: receipt for own, receipt in zip(batches, done, strict=True) for index in own}


def gather_held(out: Output, *, shards: list[int], files: list[Stored]) -> Stats:
    table = pa.concat_tables(file.table() for file in files)
    owners = np.repeat(shards, [file.rows or 0 for file in files])
    out.write_table(_HELD, table.append_column("shard", [owners]))
    return {}


@functools.lru_cache(1)
def _overlap(held: Stored) -> Overlap:
    return Overlap(held.column("text"))


def search_shard(
    out: Output,
    *,
    text: Stored,
    selection: Stored,
    pool: Stored,
    drawn: Stored | None,
    held: Stored,
) -> Stats:
    rows, is_reserved = map(numbers, pool.table(["row", "is_reserved"]).columns)
    training = rows[~is_reserved & ~np.isin(rows, numbers(drawn.column("row")) if drawn else [])]
    texts = curated.released_text(text, selection)["text"].take(training)
    out.write_table(_SEEN, {"gram": _overlap(held).seen_in([texts])})
    return {}


def prune(
    out: Output,
    *,
    held: Stored,
    sets: list[HeldOutSet],
    seen: list[Stored],
    returned: list[Stored],
    before: Stored | None,
) -> Stats:
    overlap, table = _overlap(held), held.table()
    grams = overlap.seen_in(
        (file.column("text") for file in returned), (numbers(file.column("gram")) for file in seen)
    )
    own_sets = numbers(table["set"])
    is_pruned = overlap.shares(grams) > np.array([own.max_overlap for own in sets])[own_sets]
    returns = is_pruned & ~np.array([own.reserves for own in sets])[own_sets]
    if before:
        returns &= ~numbers(before.column("is_pruned"))
    if returns.any():
        out.write_table(_RETURNED, table.select(["text"]).filter(returns))
    out.write_table(_SEEN, {"gram": grams})
    table = table.append_column("is_pruned", [is_pruned])
    out.write_table(FATES, table.select(["shard", "row", "set", "is_pruned"]))
    return {}
