"""What the `models` stage trains on: samples of shards, and the user's labelled files."""

from collections import defaultdict
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.cleaning.pii.settings import PiiSettings
from corpus_platform.cleaning.prepare import prepare
from corpus_platform.cleaning.settings import CleaningSettings
from corpus_platform.core.arrays import (
    byte_lengths,
    categories,
    constant,
    numbers,
    text_batches,
    whole,
)
from corpus_platform.core.compiled import I64
from corpus_platform.core.errors import InputError
from corpus_platform.core.hashing import digest_texts, id_numbers, lottery
from corpus_platform.core.resources import Resource
from corpus_platform.filtering.signals import measure
from corpus_platform.quality.excerpts import excerpts
from corpus_platform.quality.grading import EXCERPT_BYTES, SHAPE_SIGNALS
from corpus_platform.quality.labels import label_in
from corpus_platform.sources.reading import read_shards
from corpus_platform.sources.settings import ReadSettings
from corpus_platform.stages.graph import Graph, Shard
from corpus_platform.stages.picking import pick
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.screening import OPTIONAL_COLUMNS, early_drops
from corpus_platform.stages.signals import SIGNALS
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored, side_by_side
from corpus_platform.text.units import split_units

EXAMPLES = "examples.parquet"
# Each shard gives more than its share, since some have shorter texts or more copies than others.
_SURPLUS = 2
_SHARDS_PER_LANGUAGE = 128
_MIN_BYTES = 30
_ENOUGH_BYTES, _STRAY_SHARE = 200_000, 0.05

Sampling = Generator[list[Planned], None, list[Stored]]


@dataclass(frozen=True)
class Draw:
    """Which documents a sample takes, and what of them."""

    excerpt_bytes: int
    budgets: dict[str, int] = field(default_factory=dict)
    """Bytes of excerpts, by language."""
    ids: list[str] | None = None
    """Just these, whatever the budget."""
    signals: tuple[str, ...] = ()


def documents_in(graph: Graph, shards: list[Shard]) -> int:
    return sum(graph.file("cleaned", shard, TEXT).rows or 0 for shard in shards)


def sample_shards(graph: Graph, suffix: str, draws: dict[Shard, Draw]) -> Sampling:
    tasks: list[Planned] = [
        Task(
            shard.name + suffix,
            sample,
            {
                "text": graph.file("cleaned", shard, TEXT),
                "records": graph.file("cleaned", shard, RECORDS),
                "signals": graph.file("signals", shard, SIGNALS),
                "domain": graph.recipe.sources[shard.source].domain,
                "draw": draw,
            },
        )
        for shard, draw in draws.items()
    ]
    yield tasks
    return [graph.file("models", task.part, EXAMPLES) for task in tasks]


def shared_out(
    graph: Graph, pools: list[list[Shard]], budget: int, draw: Draw
) -> dict[Shard, Draw]:
    """Each pool of shards draws the whole budget of each of its languages."""
    budgets: dict[Shard, dict[str, int]] = defaultdict(dict)
    for pool in pools:
        documents: dict[str, dict[Shard, int]] = defaultdict(dict)
        for shard in pool:
            for language, count in graph.receipt("signals", shard).stats["languages"].items():
                documents[language][shard] = count
        for language, own in sorted(documents.items()):
            total = sum((picked := pick(own, _SHARDS_PER_LANGUAGE)).values())
            for shard, count in picked.items():
                budgets[shard][language] = min(budget, _SURPLUS * budget * count // total)
    return {
        shard: replace(draw, budgets=budgets[shard]) for shard in graph.shards if shard in budgets
    }


def sample(
    out: Output, *, text: Stored, records: Stored, signals: Stored, domain: str | None, draw: Draw
) -> Stats:
    wanted = {"id", "url", "problem", "looks_like_code", *OPTIONAL_COLUMNS}
    table = side_by_side(
        records.table([name for name in records.schema().names if name in wanted]),
        signals.table(["language", "bytes", "lines", *draw.signals]),
    )
    table = table.append_column("ticket", pa.array(lottery(id_numbers(table["id"]), 0, "models")))
    is_usable = numbers(early_drops(table)["drop_stage"].is_null())
    if draw.ids is None:
        usable = np.flatnonzero(is_usable & (numbers(table["bytes"]) >= _MIN_BYTES))
        sizes = np.minimum(numbers(table["bytes"])[usable], draw.excerpt_bytes)
        own = table.select(["language", "ticket"]).take(usable)
        rows = usable[_first_drawn(own, sizes, draw.budgets)]
    else:
        is_named = numbers(pc.is_in(table["id"], pa.array(draw.ids, pa.string())))
        rows = np.flatnonzero(is_usable & is_named)
    declared = constant(domain, len(table))
    if "declared_domain" in table.column_names:
        declared = pc.coalesce(declared, whole(table["declared_domain"]))
    kept = ["id", "ticket", "language", "url", "looks_like_code", *draw.signals]
    chosen = table.select(kept).append_column("declared", declared).take(rows)
    texts = excerpts(text.column("text").take(rows), draw.excerpt_bytes)
    out.write_table(EXAMPLES, chosen.append_column("text", texts))
    return {"documents": len(rows)}


def _first_drawn(table: pa.Table, sizes: I64, budgets: Mapping[str, int]) -> I64:
    """Rows in the order of their tickets, until each language has used its budget."""
    order = np.argsort(numbers(table["ticket"]), kind="stable")
    (codes, languages), is_taken = categories(table["language"]), np.zeros(len(order), bool)
    for code, language in enumerate(languages):
        own = sizes[order][is_own := codes[order] == code]
        is_taken[is_own] = np.cumsum(own) - own < budgets.get(language, 0)
    return order[is_taken]


def gathered(samples: list[pa.Table], budget: int) -> pa.Table:
    """One sample from many, that depends on neither their order nor their number."""
    table = pa.concat_tables(samples)
    table = distinct(table.take(np.argsort(numbers(table["ticket"]), kind="stable")))
    budgets = dict.fromkeys(table["language"].unique().to_pylist(), budget)
    return table.take(_first_drawn(table, byte_lengths(table["text"]), budgets))


def distinct(table: pa.Table) -> pa.Table:
    """The first row with each text."""
    codes = numbers(digest_texts(whole(table["text"])).dictionary_encode().indices)
    return table.take(np.sort(np.unique(codes, return_index=True)[1]))


def by_language(table: pa.Table) -> Iterator[tuple[str, pa.Table]]:
    for language in sorted(set(table["language"].to_pylist()) - {"und"}):
        yield language, table.filter(pc.equal(table["language"], language))


def without_strays(table: pa.Table) -> pa.Table:
    """A few English pages in a Chinese reference must not become the judge of all English."""
    codes, _ = categories(table["language"])
    sizes = np.bincount(codes, byte_lengths(table["text"]))
    return table.filter((sizes >= min(_ENOUGH_BYTES, _STRAY_SHARE * sizes.sum()))[codes])


def read_labelled(
    out: Output,
    *,
    files: dict[str, dict[str, Resource]],
    label_field: str,
    cleaning: CleaningSettings | None,
    pii: PiiSettings | None,
) -> Stats:
    """`files` is by key of the recipe: `good`, `bad`, or `files`, whose records hold labels."""
    tables = []
    for key, named in files.items():
        place = f"quality.classifier.{key}"
        paths = {name: file.path for name, file in named.items()}
        for texts, records in read_shards(place, paths, ReadSettings()):
            good = list(_goodness(records, key, label_field))
            batches = (prepare(batch, cleaning, pii) for batch in text_batches(texts))
            measured = pa.concat_tables(map(_measured, batches))
            tables.append(measured.append_column("good", pa.array(good, pa.bool_())))
    table = pa.concat_tables(tables)
    out.write_table(EXAMPLES, table.filter(table["good"].is_valid()))
    return {"documents": len(table), "without_label": table["good"].null_count}


def _measured(texts: pa.Array) -> pa.Table:
    signals = pa.table(measure(split_units(texts))).select(["language", *SHAPE_SIGNALS])
    return signals.append_column("text", excerpts(texts, EXCERPT_BYTES))


def _goodness(records: pa.Table, key: str, label_field: str) -> Iterator[bool | None]:
    """None for a record whose label was left empty."""
    for record in records.select(["file", "record", "problem", "metadata"]).to_pylist():
        if record["problem"]:
            place = f"quality.classifier.{key}: {record['file']}, record {record['record']}"
            raise InputError(f"{place}: {record['problem']}.")
        label = label_in(record, label_field) if key == "files" else key
        yield label == "good" if label else None
