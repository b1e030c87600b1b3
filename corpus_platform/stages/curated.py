"""The `curated` stage."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import constant, numbers
from corpus_platform.core.errors import CorpusError
from corpus_platform.core.hashing import id_numbers
from corpus_platform.leakage.index import HITS
from corpus_platform.stages import filtered, tally, withdrawn
from corpus_platform.stages.benchmarks import Leaks, leaks_of
from corpus_platform.stages.circuit import Circuit
from corpus_platform.stages.copies import COPIES, MEMBERS
from corpus_platform.stages.entrants import is_hollowed, leaked
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.passages import CUTS, CUTTING
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.signals import SIGNALS
from corpus_platform.stages.spreading import FATES
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored, side_by_side
from corpus_platform.text.spans import cut, cut_bytes, span_lists

# The full account; what it takes to make the released text; what the mix needs to know.
VERDICTS, SELECTION, CANDIDATES = "verdicts.parquet", "selection.parquet", "candidates.parquet"
TRAIN = "train"
# From the `holdout` stage: what training lacks, and the clusters of what it dropped.
SPLITS, RESERVED_CLUSTERS = "splits.parquet", Circuit("holdout", "clusters")
_CANDIDATES = ("identity", "split", "domain", "language", "bytes", "quality_score", "cluster_size")
_HITS = HITS.append(pa.field("drops", pa.bool_()))
_SPLITS = FATES.append(pa.field("split", pa.string()))
_SPAN = ["row", "start", "end"]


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


@dataclass(frozen=True)
class Evidence:
    """All that decides the fates of one shard's documents."""

    signals: Stored
    verdicts: Stored
    leaks: Leaks | None
    copies: Stored | None
    cuts: Stored | None
    takedowns: list[Stored]
    splits: Stored | None
    reserved_clusters: Stored | None

    @classmethod
    def of(cls, graph: Graph, index: int, *, with_splits: bool = True) -> "Evidence":
        shard, dedup = graph.shards[index], graph.recipe.dedup
        sets = graph.recipe.holdout.values() if with_splits else ()
        return cls(
            graph.file("signals", shard, SIGNALS),
            graph.file("filtered", shard, filtered.VERDICTS),
            leaks_of(graph, shard),
            COPIES.file(graph, index) if dedup else None,
            CUTTING.file(graph, index) if dedup and dedup.passages else None,
            withdrawn.fates(graph, index),
            graph.receipt("holdout", shard).files.get(SPLITS) if sets else None,
            RESERVED_CLUSTERS.file(graph, index) if any(own.reserves for own in sets) else None,
        )

    def drop_reasons(self) -> pa.Array:
        return _Case(self, self.verdicts.table(["drop_stage", "drop_reason"])).reason


class _Case:
    """The evidence read and weighed. A copy keeps its reason only if its survivor stays."""

    def __init__(self, evidence: Evidence, verdicts: pa.Table) -> None:
        count = len(verdicts)
        self.hits, repeats = _read(evidence.leaks, _HITS), _read(evidence.cuts, CUTS)
        self.members, self.splits = _read(evidence.copies, MEMBERS), _read(evidence.splits, _SPLITS)
        leaking = np.empty(0, np.int64)
        if len(self.hits):
            is_hollow = is_hollowed(self.hits, _spans(self.hits, repeats), evidence.signals)
            # A survivor keeps its repeated passages rather than be left hollow.
            survivors = numbers(self.members["row"])
            spared, is_hollow[survivors] = survivors[is_hollow[survivors]], False
            repeats = repeats.filter(~np.isin(numbers(repeats["row"]), spared))
            leaking = np.flatnonzero(is_hollow | leaked(self.hits, evidence.signals))
        self.spans = _spans(self.hits, repeats)
        stubs = numbers(repeats["row"].filter(repeats["is_stub"]))
        late = [
            ("curated", _read(evidence.reserved_clusters, FATES)),
            ("duplicates", self.members),
            ("curated", _fates(leaking, "benchmark")),
            ("duplicates", _fates(stubs, "stub")),
            ("curated", self.splits),
        ]
        # Each is a stage, and a reason that is null where it does not apply. The first counts.
        self._fates = [
            *(("curated", _by_row(own.table(), count)["reason"]) for own in evidence.takedowns),
            (verdicts["drop_stage"], verdicts["drop_reason"]),
            *(
                (stage, _by_row(own.select(FATES.names), count)["reason"])
                for stage, own in late
                if len(own)
            ),
        ]
        self.reason = pc.coalesce(*(reason for _, reason in self._fates))

    def stages(self) -> pa.Array:
        return pc.coalesce(*(pc.if_else(why.is_valid(), stage, None) for stage, why in self._fates))


def curate(out: Output, *, records: Stored, **evidence: Any) -> Stats:
    inputs = Evidence(**evidence)
    table = side_by_side(
        records.table(["id", "raw_bytes"]),
        inputs.signals.table(["language", "bytes"]),
        inputs.verdicts.table(["domain", "quality_score", "drop_stage", "drop_reason"]),
    )
    case, count = _Case(inputs, table), len(table)
    hit, member, held = (_by_row(own, count) for own in (case.hits, case.members, case.splits))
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


def _read(file: Stored | Leaks | None, schema: pa.Schema) -> pa.Table:
    return file.table() if file else pa.Table.from_batches([], schema)


def _spans(*tables: pa.Table) -> pa.Table:
    return pa.concat_tables(own.select(_SPAN) for own in tables)


def _fates(rows: Any, reason: str) -> pa.Table:
    return pa.table([rows, constant(reason, len(rows))], schema=FATES)


def _by_row(found: pa.Table, count: int) -> pa.Table:
    """For each of the shard's rows, the first of `found` that names it, or nulls."""
    if not len(found):
        return pa.table([pa.nulls(count, field.type) for field in found.schema], found.schema.names)
    places = np.full(count, -1)
    rows, firsts = np.unique(numbers(found["row"]), return_index=True)
    places[rows] = firsts
    return found.take(pa.array(places, mask=places < 0))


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
