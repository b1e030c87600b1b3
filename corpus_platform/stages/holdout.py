"""The `holdout` stage."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import numbers
from corpus_platform.leakage.settings import HeldOutSet
from corpus_platform.stages import held_draw, pruning, spreading
from corpus_platform.stages.evidence import RESERVED_CLUSTERS, SPLITS
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

_REASONS = pa.array(["reserved", "overlaps_training"])


def rounds(graph: Graph) -> Rounds:
    """Held-out splits, drawn from what dedup left, less the documents that training overlaps."""
    if not (sets := graph.recipe.holdout):
        return
    yield from held_draw.rounds(graph)
    pruned = yield from pruning.rounds(graph)
    yield [
        Task(
            shard.name,
            assign_splits,
            {
                "pool": held_draw.pool(graph, shard),
                "drawn": held_draw.DRAW.file(graph, index),
                "fates": pruned[index].files[pruning.FATES] if index in pruned else None,
                "index": index if index in pruned else None,
                "sets": sets,
            },
        )
        for index, shard in enumerate(graph.shards)
    ]
    splits = [graph.receipt("holdout", shard).files.get(SPLITS) for shard in graph.shards]
    # Only what is reserved can be dropped here, and its copies go with it.
    if any(own.reserves for own in sets.values()):
        yield from spreading.rounds(graph, RESERVED_CLUSTERS, splits)


def assign_splits(
    out: Output,
    *,
    pool: Stored,
    drawn: Stored | None,
    fates: Stored | None,
    index: int | None,
    sets: dict[str, HeldOutSet],
) -> Stats:
    """The `row`, and the `split` or the `reason`, of each kept document that training lacks."""
    rows, is_reserved = map(numbers, pool.table(["row", "is_reserved"]).columns)
    own_sets, is_pruned = np.full(len(rows), -1), np.zeros(len(rows), np.bool_)
    counts = Counter[tuple[object, ...]]()
    if drawn and fates:
        table = fates.table()
        table = table.filter(numbers(table["shard"]) == index)
        places = np.searchsorted(rows, numbers(table["row"]))
        own_sets[places], is_pruned[places] = numbers(table["set"]), numbers(table["is_pruned"])
        labels = [*table.select(["set", "is_pruned"]), *drawn.table(["domain", "language"])]
        counts.update(zip(*(column.to_pylist() for column in labels), strict=True))
    is_held = (own_sets >= 0) & ~is_pruned
    columns = {
        "row": rows,
        "split": pa.array(list(sets)).take(pa.array(own_sets, mask=~is_held)),
        "reason": _REASONS.take(pa.array(is_pruned.astype(np.int8), mask=is_held)),
    }
    if (is_apart := is_held | is_reserved).any():
        out.write_table(SPLITS, pa.table(columns).filter(is_apart))
    return {
        "drawn": [[*key, count] for key, count in counts.items()],
        "reserved": int((is_reserved & (own_sets < 0)).sum()),
    }


def summary(graph: Graph) -> Stats | None:
    if not (sets := graph.recipe.holdout):
        return None
    groups, pruned = [Counter[tuple[str, str]]() for _ in sets], [0] * len(sets)
    for _, stats in graph.stats("holdout"):
        for number, is_pruned, domain, language, count in stats["drawn"]:
            if is_pruned:
                pruned[number] += count
            else:
                groups[number][domain, language] += count
    splits = {
        name: {
            "drawn": kept.total() + lost,
            "pruned": lost,
            "returned_to_training": 0 if own.reserves else lost,
            "documents": kept.total(),
            "groups": [
                {"domain": domain, "language": language, "documents": count}
                for (domain, language), count in sorted(kept.items())
            ],
        }
        for (name, own), kept, lost in zip(sets.items(), groups, pruned, strict=True)
    }
    return {"splits": splits, "reserved": sum(s["reserved"] for _, s in graph.stats("holdout"))}


def findings(graph: Graph) -> Iterator[Finding]:
    for name, counts in (summary(graph) or {}).get("splits", {}).items():
        if counts["pruned"] > counts["documents"]:
            yield Finding(
                "holdout_pruned",
                f"Held-out set `{name}`: {counts['pruned']:,} of {counts['drawn']:,} documents "
                "overlap training text and were pruned.",
            )
