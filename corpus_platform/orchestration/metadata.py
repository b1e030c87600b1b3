"""What the UI shows of a partition. Every number in its receipts is plotted."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

import dagster as dg
import numpy as np
import pyarrow.compute as pc

from corpus_platform.core.arrays import numbers
from corpus_platform.orchestration.partitions import Partition
from corpus_platform.stages import tally
from corpus_platform.stages.filtered import VERDICTS
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.rates import DUPLICATES, LANGUAGE, OVERALL, Rates
from corpus_platform.stages.raw import RECORDS
from corpus_platform.store.releases import Release
from corpus_platform.store.stored import Receipt, Stored

Metadata = dict[str, Any]

_MAX_NUMBERS = 200
_EXAMPLES = 5


def describe(graph: Graph, partition: Partition, drop_rates: set[str]) -> Metadata:
    """`drop_rates` are shown even where they are 0, so that a plot has a point for each shard."""
    if not partition.receipts:
        return {"switched off": True}
    metadata: Metadata = {}
    own = partition.shard.name if partition.shard else partition.key or partition.asset.stage.name
    for part, receipt in partition.receipts.items():
        if books := receipt.stats.get("groups"):
            metadata |= _of_books(books, drop_rates)
            if examples := _examples(graph, partition, receipt):
                metadata["dropped examples"] = _table(examples)
        prefix = "" if part == own else part.replace(own, "").strip("+/") + "/"
        metadata |= _numbers(receipt.stats, prefix)
    metadata = dict(list(metadata.items())[:_MAX_NUMBERS])
    receipts = partition.receipts.values()
    seconds = sum(receipt.cpu_seconds for receipt in receipts)
    metadata["cpu_seconds"] = round(seconds, 4)
    metadata["stored_bytes"] = sum(file.size for r in receipts for file in r.files.values())
    if partition.shard and seconds and (read := graph.receipts["raw"].get(partition.shard.name)):
        metadata["mb_per_cpu_second"] = round(read.stats["bytes"] / 1e6 / seconds, 3)
    return metadata


def _numbers(stats: dict[str, Any], prefix: str) -> Iterator[tuple[str, float]]:
    for name, value in stats.items():
        if isinstance(value, dict):
            yield from _numbers(value, f"{prefix}{name}/")
        elif isinstance(value, int | float) and not isinstance(value, bool):
            yield prefix + name, value


def drop_rates(partition: Partition) -> set[str]:
    books = [g for receipt in partition.receipts.values() for g in receipt.stats.get("groups", ())]
    return {_drop_rate(group) for group in books if group["drop_stage"]}


def _drop_rate(group: tally.Group) -> str:
    kind = "duplicate_rate" if group["drop_stage"] == DUPLICATES else "drop_rate"
    return f"{kind}/{group['drop_reason']}"


def _of_books(books: list[tally.Group], names: set[str]) -> Metadata:
    rates, kept = Rates.of(books), tally.kept(books)
    documents = rates[OVERALL].of
    dropped = dict.fromkeys(sorted(names), 0) | tally.total_by(
        (group | {"name": _drop_rate(group)} for group in books if group["drop_stage"]), "name"
    )
    shares = {"filter_rate": rates[OVERALL].value}
    if any(name.startswith("duplicate_rate") for name in dropped):
        shares["duplicate_rate"] = rates[DUPLICATES, ""].value
    shares |= {name: count / documents for name, count in Counter(dropped).most_common()}
    shares |= {
        f"filter_rate/{name}": r.value for (kind, name), r in rates.items() if kind == LANGUAGE
    }
    return {
        "documents_in": documents,
        "documents_out": tally.total(kept, "documents"),
        "bytes_in": tally.total(books, "raw_bytes"),
        "bytes_out": tally.total(kept, "bytes"),
    } | {name: round(share, 6) for name, share in shares.items()}


def _examples(graph: Graph, partition: Partition, receipt: Receipt) -> list[Metadata]:
    """The first document of each reason. No text, since a takedown cannot reach Dagster's log."""
    stages = {group["drop_stage"] for group in receipt.stats["groups"]}
    stage = "filtered" if partition.asset.source else DUPLICATES
    shard, file = partition.shard, receipt.files.get(VERDICTS)
    if not shard or not file or stage not in stages:
        return []
    verdicts = file.table(["drop_stage", "drop_reason"])
    rows = np.flatnonzero(numbers(pc.equal(verdicts["drop_stage"], stage).fill_null(False)))
    reasons = verdicts["drop_reason"].take(rows)
    firsts = pc.index_in(reasons.unique(), reasons.combine_chunks()).to_pylist()
    chosen = list(dict.fromkeys([*firsts, *range(min(len(rows), _EXAMPLES))]))[:_EXAMPLES]
    ids = graph.file("cleaned", shard, RECORDS).column("id").take(rows[chosen])
    pairs = zip(reasons.take(chosen).to_pylist(), ids.to_pylist(), strict=True)
    return [{"reason": reason, "id": identity} for reason, identity in pairs]


def of_asset(partition: Partition) -> Metadata:
    """What holds for all its partitions."""
    shared = (_numbers(found.stats, f"{part}/") for part, found in partition.shared.items())
    return dict(islice(chain.from_iterable(shared), _MAX_NUMBERS)) | _column_schema(partition)


def _column_schema(partition: Partition) -> Metadata:
    files: dict[str, Stored] = {}
    for part, receipt in partition.receipts.items():
        for name, file in receipt.files.items():
            # One of each numbered series.
            if name.endswith(".parquet"):
                kind = "".join(c for c in name if not c.isdigit())
                files.setdefault(f"{part if partition.key else ''}/{kind}", file)
    types = {field.name: str(field.type) for file in files.values() for field in file.schema()}
    columns = [dg.TableColumn(name, kind) for name, kind in types.items()]
    return {"dagster/column_schema": dg.TableSchema(columns)} if columns else {}


def of_release(graph: Graph, release: Release) -> Metadata:
    current, report = graph.shelf.current(), release.report
    page = release.page
    funnel = dict(_numbers(report["funnel"], ""))
    mix = [{"domain": name} | row for name, row in report["mix"]["domains"].items()]
    return {
        "version": release.version,
        "is current": bool(current and current.version == release.version),
        "folder": dg.MetadataValue.path(str(release.path)),
        "report": dg.MetadataValue.url(page.as_uri() if isinstance(page, Path) else str(page)),
        "mix": _table(mix),
        **funnel,
        **dict(_numbers(release.config["counts"], "mix/")),
    }


def _table(rows: list[Metadata]) -> Any:
    plain = [{k: v for k, v in row.items() if not isinstance(v, dict | list)} for row in rows]
    return dg.MetadataValue.table([dg.TableRecord(row) for row in plain])
