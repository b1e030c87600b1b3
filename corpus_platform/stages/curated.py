"""The `curated` stage."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import constant, numbers
from corpus_platform.core.errors import CorpusError
from corpus_platform.core.hashing import id_numbers
from corpus_platform.leakage.index import HITS
from corpus_platform.stages import duplicates, filtered, passages, tally, withdrawn
from corpus_platform.stages.benchmarks import Leaks, leaks_of
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.signals import SIGNALS
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored, side_by_side
from corpus_platform.text.spans import cut, cut_bytes, span_lists

# The full account; what it takes to make the released text; what the mix needs to know.
VERDICTS, SELECTION, CANDIDATES = "verdicts.parquet", "selection.parquet", "candidates.parquet"
TRAIN, HOLDOUT_PART = "train", "holdout"
_CANDIDATES = ("identity", "split", "domain", "language", "bytes", "quality_score", "cluster_size")
_HITS = HITS.append(pa.field("drops", pa.bool_()))
_CUTS = pa.schema(dict.fromkeys(("row", "start", "end"), pa.int64()) | {"is_stub": pa.bool_()})
_SPLITS = pa.schema({"row": pa.int64(), "split": pa.string(), "reason": pa.string()})
# A document that was little but a benchmark item is dropped, even where items are cut out.
_MIN_BYTES_AROUND_ITEM = 100


def rounds(graph: Graph) -> Rounds:
    """The final verdict on every record, its split, and the spans to cut from it."""
    yield tasks(graph)


def tasks(graph: Graph, suffix: str = "", *, with_splits: bool = True) -> list[Planned]:
    places = {shard: index for index, shard in enumerate(graph.shards)}

    def task(shard: Shard) -> Task:
        index, is_split = places[shard], with_splits and graph.recipe.holdout
        splits = graph.receipt("holdout", HOLDOUT_PART).files if is_split else {}
        arguments = {
            "records": graph.file("cleaned", shard, RECORDS),
            "signals": graph.file("signals", shard, SIGNALS),
            "verdicts": graph.file("filtered", shard, filtered.VERDICTS),
            "leaks": leaks_of(graph, shard),
            "copies": duplicates.members(graph, index),
            "cuts": passages.cuts(graph, index),
            "takedowns": withdrawn.rows(graph, index),
            "splits": splits.get(f"{index}.parquet"),
        }
        return Task(shard.name + suffix, curate, arguments)

    return graph.per_shard(task, suffix)


def curate(
    out: Output,
    *,
    records: Stored,
    signals: Stored,
    verdicts: Stored,
    leaks: Leaks | None,
    copies: Stored | None,
    cuts: Stored | None,
    takedowns: Stored | None,
    splits: Stored | None,
) -> Stats:
    table = side_by_side(
        records.table(["id", "raw_bytes"]), signals.table(["language", "bytes"]), verdicts.table()
    )
    count = len(table)
    hits, repeats = _read(leaks, _HITS), _read(cuts, _CUTS)
    hit, repeat = _by_row(hits, count), _by_row(repeats, count)
    member, held = (
        _by_row(_read(copies, duplicates.MEMBERS), count),
        _by_row(_read(splits, _SPLITS), count),
    )
    spans = pa.concat_tables(own.select(["row", "start", "end"]) for own in (hits, repeats))
    rows, starts, ends = map(numbers, spans.columns)
    left = numbers(table["bytes"]) - cut_bytes(span_lists(count, rows, starts, ends))
    leaked = _is(hit["drops"]) | (_is(hit["row"].is_valid()) & (left < _MIN_BYTES_AROUND_ITEM))
    is_taken_down = np.isin(np.arange(count), numbers(takedowns.column("row")) if takedowns else [])
    stage, reason = _first_fate(
        ("curated", _where(is_taken_down, "takedown")),
        (table["drop_stage"], table["drop_reason"]),
        ("duplicates", member["reason"]),
        ("curated", _where(leaked, "benchmark")),
        ("duplicates", _where(_is(repeat["is_stub"]), "stub")),
        ("curated", held["reason"]),
    )
    is_kept = numbers(stage.is_null())
    spans = span_lists(count, *(own[is_kept[rows]] for own in (rows, starts, ends)))
    final = pa.table(
        {
            "kept": is_kept,
            "drop_stage": stage,
            "drop_reason": reason,
            "duplicate_of": pc.if_else(member["reason"].is_valid(), member["cluster"], None),
            "similarity": member["similarity"],
            "cluster_size": member["cluster_size"].fill_null(1),
            "cut_bytes": numbers(table["bytes"]) - left,
            "benchmark": hit["benchmark"],
            "benchmark_item": hit["item"],
            "split": pc.if_else(is_kept, held["split"].fill_null(TRAIN), None),
        }
    )
    added = {
        "identity": id_numbers(table["id"]),
        "bytes": np.where(is_kept, left, numbers(table["bytes"])),
    }
    table = side_by_side(table, final, pa.table(added))
    out.write_table(VERDICTS, final)
    out.write_table(SELECTION, {"kept": is_kept, "cuts": spans})
    out.write_table(CANDIDATES, table.select(_CANDIDATES))
    return {"groups": tally.tally(table, records.rows)}


def _read(file: Stored | Leaks | None, schema: pa.Schema) -> pa.Table:
    return file.table() if file else schema.empty_table()


def _by_row(found: pa.Table, count: int) -> pa.Table:
    """For each of the shard's rows, the first of `found` that names it, or nulls."""
    places = np.full(count, -1)
    rows, firsts = np.unique(numbers(found["row"]), return_index=True)
    places[rows] = firsts
    return found.take(pa.array(places, mask=places < 0))


def _is(flags: pa.ChunkedArray) -> Any:
    return numbers(flags.fill_null(False))


def _where(chosen: Any, reason: str) -> pa.Array:
    return pc.if_else(chosen, constant(reason, len(chosen)), None)


def _first_fate(*fates: tuple[Any, Any]) -> tuple[pa.Array, pa.Array]:
    """Each fate is a stage, and a reason that is null where the fate does not apply."""
    stages = (pc.if_else(reason.is_valid(), stage, None) for stage, reason in fates)
    return pc.coalesce(*stages), pc.coalesce(*(reason for _, reason in fates))


def text_inputs(graph: Graph, shard: Shard) -> dict[str, Stored]:
    """The arguments of `released_text`."""
    return {
        "text": graph.file("cleaned", shard, TEXT),
        "selection": graph.file("curated", shard, SELECTION),
    }


def released_text(text: Stored, selection: Stored) -> pa.Table:
    """`kept`, and `text` as released if kept and otherwise as cleaned."""
    table = side_by_side(text.table(), selection.table())
    return pa.table({"text": cut(table["text"], table["cuts"]), "kept": table["kept"]})


def groups(graph: Graph) -> list[tally.Group]:
    """The corpus's books, each group with its source."""
    return [
        group | {"source": shard.source}
        for shard, stats in graph.stats("curated")
        for group in stats["groups"]
    ]


def kept_groups(graph: Graph) -> list[tally.Group]:
    """The kept part of the books. Stops the build if there is none."""
    books = groups(graph)
    if survivors := tally.kept(books):
        return survivors
    if not books:
        raise CorpusError("Nothing to release: the sources' files hold no records.")
    losses = tally.total_by(
        (
            group | {"cause": f"`{group['drop_reason']}` in stage `{group['drop_stage']}`"}
            for group in books
        ),
        "cause",
    )
    causes = ", ".join(
        f"{count:,} to {cause}"
        for cause, count in sorted(losses.items(), key=lambda pair: -pair[1])
    )
    raise CorpusError(
        "\n".join(
            [
                f"Nothing to release: all {sum(losses.values()):,} records were dropped: {causes}.",
                *unreadable_records(graph)[:3],
                "`corpus query` shows each one.",
            ]
        )
    )


def unreadable_records(graph: Graph) -> list[str]:
    """The first few of each shard."""
    return [
        f"Source `{shard.source}`: {found['file']}, "
        f"{'row' if found['file'].endswith('.parquet') else 'line'} {found['record']}: "
        f"{found['problem']}."
        for shard, stats in graph.stats("raw")
        for found in stats["problems"]
    ]
