"""The `curated` stage."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import numbers
from corpus_platform.core.errors import CorpusError
from corpus_platform.core.hashing import id_numbers
from corpus_platform.stages import tally
from corpus_platform.stages.evidence import Case, Evidence, by_row
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored, side_by_side
from corpus_platform.text.spans import cut, cut_bytes, span_lists

# The full account; what it takes to make the released text; what the mix needs to know.
VERDICTS, SELECTION, CANDIDATES = "verdicts.parquet", "selection.parquet", "candidates.parquet"
TRAIN = "train"
_CANDIDATES = ("identity", "split", "domain", "language", "bytes", "quality_score", "cluster_size")


def rounds(graph: Graph) -> Rounds:
    """The final verdict on every record, its split, and the spans to cut from it."""
    yield tasks(graph)


def tasks(graph: Graph, suffix: str = "", *, with_splits: bool = True) -> list[Planned]:
    places = {shard: index for index, shard in enumerate(graph.shards)}

    def task(shard: Shard) -> Task:
        arguments = {
            "records": graph.file("cleaned", shard, RECORDS),
            **vars(Evidence.of(graph, places[shard], with_splits=with_splits)),
        }
        return Task(shard.name + suffix, curate, arguments)

    return graph.per_shard(task, suffix)


def curate(out: Output, *, records: Stored, **evidence: Any) -> Stats:
    inputs = Evidence(**evidence)
    table = side_by_side(
        records.table(["id", "raw_bytes"]),
        inputs.signals.table(["language", "bytes"]),
        inputs.verdicts.table(["domain", "quality_score", "drop_stage", "drop_reason"]),
    )
    case, count = Case(inputs, table), len(table)
    hit, member, held = (by_row(own, count) for own in (case.hits, case.members, case.splits))
    is_kept, sizes = numbers(case.reason.is_null()), numbers(table["bytes"])
    is_copy = pc.equal(case.reason, member["reason"])
    rows, starts, ends = map(numbers, case.spans.columns)
    lost = cut_bytes(span_lists(count, rows, starts, ends))
    final = pa.table(
        {
            "kept": is_kept,
            "drop_stage": case.stages(),
            "drop_reason": case.reason,
            "duplicate_of": pc.if_else(is_copy, member["cluster"], None),
            "similarity": pc.if_else(is_copy, member["similarity"], None),
            "cluster_size": member["cluster_size"].fill_null(1),
            "cut_bytes": lost,
            "benchmark": hit["benchmark"],
            "benchmark_item": hit["item"],
            "split": pc.if_else(is_kept, held["split"].fill_null(TRAIN), None),
        }
    )
    added = {"identity": id_numbers(table["id"]), "bytes": sizes - lost * is_kept}
    table = side_by_side(table, final, pa.table(added))
    cuts = span_lists(count, *(own[is_kept[rows]] for own in (rows, starts, ends)))
    out.write_table(VERDICTS, final)
    out.write_table(SELECTION, {"kept": is_kept, "cuts": cuts})
    out.write_table(CANDIDATES, table.select(_CANDIDATES))
    return {"groups": tally.tally(table, records.rows)}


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
