"""The `samples` stage."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import numbers
from corpus_platform.core.hashing import digest_value, id_numbers, lottery
from corpus_platform.stages import curated
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.signals import SIGNALS
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored, side_by_side

_KEPT, _DROPPED, _EXCERPT_CHARS = 2, 3, 240
_MAX_SOURCES = 40
# Bin n holds lengths from 2**n up.
_LENGTH_BINS = 20
# A release is passed around, so it quotes no document that was dropped for being unsafe.
_QUOTED_STAGES = ("filtered", "duplicates")


def rounds(graph: Graph) -> Rounds:
    """The lengths of the kept documents, and a few documents to read in the report."""
    quoted = _quoted_shards(graph)

    def task(shard: Shard) -> Task:
        arguments = {
            "records": graph.file("cleaned", shard, RECORDS),
            "signals": graph.file("signals", shard, SIGNALS),
            "verdicts": graph.file("curated", shard, curated.VERDICTS),
            "text": curated.text_inputs(graph, shard) if shard in quoted else None,
        }
        return Task(shard.name, sample, arguments)

    yield graph.per_shard(task)


def _quoted_shards(graph: Graph) -> set[Shard]:
    """One shard of each source."""
    ranked = sorted(graph.shards, key=lambda shard: digest_value(shard.name))
    return set(list({shard.source: shard for shard in ranked}.values())[:_MAX_SOURCES])


def sample(
    _out: Output,
    *,
    records: Stored,
    signals: Stored,
    verdicts: Stored,
    text: dict[str, Stored] | None,
) -> Stats:
    table = side_by_side(
        signals.table(["chars", "language"]), verdicts.table(["kept", "drop_stage", "drop_reason"])
    )
    is_kept = numbers(table["kept"])
    bins = np.log2(numbers(table["chars"])[is_kept].clip(1, 2 ** (_LENGTH_BINS - 1))).astype(int)
    stats: Stats = {"lengths": np.bincount(bins, minlength=_LENGTH_BINS).tolist(), "documents": []}
    if text:
        ids = records.column("id")
        order = lottery(id_numbers(ids), 0, "samples").argsort()
        is_quoted = numbers(pc.is_in(table["drop_stage"], pa.array(_QUOTED_STAGES)))
        rows = np.concatenate([order[is_kept[order]][:_KEPT], order[is_quoted[order]][:_DROPPED]])
        excerpts = pc.utf8_slice_codeunits(
            curated.released_text(**text)["text"].take(rows), 0, _EXCERPT_CHARS
        )
        chosen = table.select(["language", "chars", "drop_reason"]).take(rows)
        stats["documents"] = (
            chosen.append_column("id", ids.take(rows)).append_column("text", excerpts).to_pylist()
        )
    return stats


def summary(graph: Graph) -> Stats:
    found = graph.stats("samples")
    counts = np.sum([stats["lengths"] for _, stats in found], axis=0).tolist()
    return {
        "lengths": {str(2**power): count for power, count in enumerate(counts) if count},
        "samples": [
            {"source": shard.source} | document
            for shard, stats in found
            for document in stats["documents"]
        ],
    }
