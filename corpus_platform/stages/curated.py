"""The `curated` stage."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import constant, numbers
from corpus_platform.core.errors import CorpusError
from corpus_platform.core.hashing import id_numbers
from corpus_platform.stages import filtered, tally
from corpus_platform.stages.duplicates import copies_by_shard
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.signals import SIGNALS
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored, side_by_side

# The full account; what it takes to make the released text; what the mix needs to know.
VERDICTS, SELECTION, CANDIDATES = "verdicts.parquet", "selection.parquet", "candidates.parquet"
TRAIN = "train"
_NO_COPIES = pa.schema(
    {
        "row": pa.int64(),
        "duplicate_of": pa.string(),
        "similarity": pa.float32(),
        "is_exact": pa.bool_(),
    }
)


def rounds(graph: Graph) -> Rounds:
    """The final verdict on every record."""
    copies: dict[Shard, Stored | None] = {}

    def task(shard: Shard) -> Task:
        copies.update(() if copies else copies_by_shard(graph))
        arguments = {
            "records": graph.file("cleaned", shard, RECORDS),
            "signals": graph.file("signals", shard, SIGNALS),
            "verdicts": graph.file("filtered", shard, filtered.VERDICTS),
            "copies": copies[shard],
        }
        return Task(shard.name, curate, arguments)

    yield graph.per_shard(task)


def curate(
    out: Output, *, records: Stored, signals: Stored, verdicts: Stored, copies: Stored | None
) -> Stats:
    table = side_by_side(
        records.table(["id", "raw_bytes"]), signals.table(["language", "bytes"]), verdicts.table()
    )
    found = copies.table() if copies else _NO_COPIES.empty_table()
    places = np.full(len(table), -1)
    places[numbers(found["row"])] = np.arange(len(found))
    found = found.take(pa.array(places, mask=places < 0))
    stage = pc.if_else(found["row"].is_valid(), "duplicates", table["drop_stage"])
    kind = pc.if_else(found["is_exact"], "exact_duplicate", "near_duplicate")
    is_kept = stage.is_null()
    final = pa.table(
        {
            "kept": is_kept,
            "drop_stage": stage,
            "drop_reason": pc.coalesce(kind, table["drop_reason"]),
            "duplicate_of": found["duplicate_of"],
            "similarity": found["similarity"],
            "split": pc.if_else(is_kept, constant(TRAIN, len(table)), None),
        }
    )
    table = side_by_side(table, final, pa.table({"identity": id_numbers(table["id"])}))
    out.write_table(VERDICTS, final)
    out.write_table(SELECTION, {"kept": is_kept})
    out.write_table(CANDIDATES, table.select(["identity", "split", "domain", "language", "bytes"]))
    return {"groups": tally.tally(table, records.rows)}


def text_inputs(graph: Graph, shard: Shard) -> dict[str, Stored]:
    """The arguments of `released_text`."""
    return {
        "text": graph.file("cleaned", shard, TEXT),
        "selection": graph.file("curated", shard, SELECTION),
    }


def released_text(text: Stored, selection: Stored) -> pa.Table:
    """`kept`, and `text` as released if kept and otherwise as cleaned."""
    return side_by_side(text.table(), selection.table())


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
