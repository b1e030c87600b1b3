"""The `holdout` stage."""

import functools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import categories, numbers, offsets_of
from corpus_platform.core.compiled import Bools
from corpus_platform.core.errors import RecipeError
from corpus_platform.core.hashing import lottery
from corpus_platform.leakage.holdout import Overlap, draw, eligible, reserved
from corpus_platform.leakage.settings import HeldOutSet
from corpus_platform.stages import curated
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.survivors import days
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

_DRAW, _UNSPLIT, _SCAN = "draw", "+unsplit", "+overlap"
_HELD, _SEEN = "held.parquet", "seen.parquet"
_RESERVED, _TRAINING = -1, -2


@dataclass(frozen=True)
class _Unsplit:
    """A shard, as it would be released if nothing were held out."""

    source: str
    records: Stored
    candidates: Stored
    text: Stored
    selection: Stored


def rounds(graph: Graph) -> Rounds:
    """Held-out splits, drawn from what dedup left, less the documents that training overlaps."""
    if not (sets := graph.recipe.holdout):
        return
    yield curated.tasks(graph, _UNSPLIT, with_splits=False)
    shards = [
        _Unsplit(
            shard.source,
            graph.file("cleaned", shard, RECORDS),
            graph.file("holdout", shard.name + _UNSPLIT, curated.CANDIDATES),
            graph.file("cleaned", shard, TEXT),
            graph.file("holdout", shard.name + _UNSPLIT, curated.SELECTION),
        )
        for shard in graph.shards
    ]
    yield [Task(_DRAW, draw_sets, {"shards": shards, "sets": sets, "seed": graph.recipe.seed})]
    drawn = graph.receipt("holdout", _DRAW).files
    apart = [drawn[f"{index}.parquet"] for index in range(len(shards))]
    yield [
        Task(
            shard.name + _SCAN,
            scan,
            {"text": own.text, "selection": own.selection, "apart": rows, "held": drawn[_HELD]},
        )
        for shard, own, rows in zip(graph.shards, shards, apart, strict=True)
    ]
    seen = [graph.file("holdout", shard.name + _SCAN, _SEEN) for shard in graph.shards]
    arguments = {"apart": apart, "held": drawn[_HELD], "seen": seen, "sets": sets}
    yield [Task(curated.HOLDOUT_PART, prune, arguments)]


def draw_sets(
    out: Output, *, shards: list[_Unsplit], sets: dict[str, HeldOutSet], seed: int
) -> Stats:
    """A kept document stands for its whole cluster, so no cluster is divided."""
    rows, tables, pools, is_reserved = [], [], [], []
    for shard in shards:
        table = shard.candidates.table(["identity", "split", "domain", "language"])
        rows.append(np.flatnonzero(table["split"].is_valid()))
        labels = {name: table[name].dictionary_encode() for name in ("domain", "language")}
        tables.append(pa.table({"identity": table["identity"], **labels}).take(rows[-1]))
        dated = days(shard.records.column("date").take(rows[-1]))
        is_reserved.append(reserved(sets.values(), shard.source, dated))
        pools.append([eligible(own, shard.source, dated, is_reserved[-1]) for own in sets.values()])
    table = pa.concat_tables(tables).unify_dictionaries().combine_chunks()
    (domains, _), (languages, names) = (categories(table[key]) for key in ("domain", "language"))
    groups = domains * len(names) + languages
    tickets = lottery(numbers(table["identity"]), seed, "holdout")
    fates = np.where(np.concatenate(is_reserved), _RESERVED, _TRAINING)
    for number, (name, own) in enumerate(sets.items()):
        pool = np.flatnonzero(np.concatenate([each[number] for each in pools]) & (fates < 0))
        chosen = pool[draw(own, groups[pool], tickets[pool])]
        if len(table) and not len(chosen):
            raise RecipeError(
                f"holdout.{name}: nothing to hold out: {len(pool):,} of {len(table):,} kept "
                "documents meet its conditions."
                + (" Documents without a date never meet `since`." if own.since else "")
            )
        fates[chosen] = number
    if len(table) and not (fates == _TRAINING).any():
        raise RecipeError("holdout: its `since` and `sources` leave nothing for training.")
    held, starts = [], offsets_of(np.array([len(own) for own in rows]))
    for index, shard in enumerate(shards):
        own_fates = fates[starts[index] : starts[index + 1]]
        is_apart = own_fates != _TRAINING
        out.write_table(
            f"{index}.parquet", {"row": rows[index][is_apart], "set": own_fates[is_apart]}
        )
        chosen = rows[index][own_fates >= 0]
        texts = curated.released_text(shard.text, shard.selection)["text"].take(chosen)
        held.append(
            shard.candidates.table(["domain", "language"]).take(chosen).append_column("text", texts)
        )
    out.write_table(_HELD, pa.concat_tables(held))
    return {}


@functools.lru_cache(1)
def _overlap(held: Stored) -> Overlap:
    return Overlap(held.column("text"))


def scan(out: Output, *, text: Stored, selection: Stored, apart: Stored, held: Stored) -> Stats:
    table = curated.released_text(text, selection)
    is_training = numbers(table["kept"]).copy()
    is_training[numbers(apart.column("row"))] = False
    out.write_table(_SEEN, {"gram": _overlap(held).seen_in(table["text"].filter(is_training))})
    return {}


def prune(
    out: Output,
    *,
    apart: list[Stored],
    held: Stored,
    seen: list[Stored],
    sets: dict[str, HeldOutSet],
) -> Stats:
    shares = _overlap(held).shares(numbers(file.column("gram")) for file in seen)
    limits, names = np.array([own.max_overlap for own in sets.values()]), pa.array(list(sets))
    drawn, is_kept, first, left_over = [], [], 0, 0
    for index, file in enumerate(apart):
        rows, fates = map(numbers, file.table().columns)
        is_drawn = fates >= 0
        own = shares[first : (first := first + int(is_drawn.sum()))]
        stays: Bools = is_drawn.copy()
        stays[is_drawn] = own <= limits[fates[is_drawn]]
        columns = {
            "row": rows,
            "split": names.take(pa.array(fates, mask=~stays)),
            "reason": pa.array(["reserved", "overlaps_training"]).take(
                pa.array(is_drawn.astype(np.int8), mask=stays)
            ),
        }
        if len(rows):
            out.write_table(f"{index}.parquet", columns)
        drawn.append(fates[is_drawn])
        is_kept.append(stays[is_drawn])
        left_over += int((~is_drawn).sum())
    labels = held.table(["domain", "language"]).to_pydict().values()
    fates, stays = np.concatenate(drawn), np.concatenate(is_kept)
    counts = Counter(zip(fates.tolist(), stays.tolist(), *labels, strict=True))
    splits = {
        name: {
            "drawn": int((fates == number).sum()),
            "pruned": int((~stays[fates == number]).sum()),
            "documents": int(stays[fates == number].sum()),
            "groups": [
                {"domain": domain, "language": language, "documents": count}
                for (fate, kept, domain, language), count in sorted(counts.items())
                if fate == number and kept
            ],
        }
        for number, name in enumerate(sets)
    }
    return {"splits": splits, "reserved": left_over}


def summary(graph: Graph) -> Stats | None:
    return graph.receipt("holdout", curated.HOLDOUT_PART).stats if graph.recipe.holdout else None


def findings(graph: Graph) -> Iterator[Finding]:
    for name, counts in (summary(graph) or {}).get("splits", {}).items():
        if counts["pruned"] > counts["documents"]:
            yield Finding(
                "holdout_pruned",
                f"Held-out set `{name}`: {counts['pruned']:,} of {counts['drawn']:,} documents "
                "overlap training text and were pruned.",
            )
