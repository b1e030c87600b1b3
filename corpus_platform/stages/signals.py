"""The `signals` stage."""

from collections import Counter

import pyarrow as pa

from corpus_platform.core.arrays import text_batches, whole
from corpus_platform.core.plugins import Plugin, Signal
from corpus_platform.core.resources import Resource
from corpus_platform.dedup.fingerprints import Fingerprinting
from corpus_platform.filtering.custom import measure_custom
from corpus_platform.filtering.language_model import find_model
from corpus_platform.filtering.signals import measure
from corpus_platform.stages import blocking
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored
from corpus_platform.text.units import split_units

SIGNALS, FINGERPRINTS, SENTENCES = "signals.parquet", "fingerprints.arrow", "sentences.arrow"


def rounds(graph: Graph) -> Rounds:
    """Language, rule measurements and fingerprints. No threshold enters here."""
    model_name = graph.recipe.language.model
    settings = {
        "language_model": find_model(model_name, graph.project.folder) if model_name else None,
        "dedup": Fingerprinting.of(graph.recipe.dedup),
    }
    yield graph.per_shard(
        lambda shard: Task(
            shard.name, measure_shard, {"text": graph.file("cleaned", shard, TEXT), **settings}
        )
    )
    # Each plug-in is cached apart, so that editing one measures nothing else again.
    for suffix, plugin in _plugins(graph).items():

        def task(shard: Shard, suffix: str = suffix, plugin: Plugin = plugin) -> Task:
            arguments = {
                "text": graph.file("cleaned", shard, TEXT),
                "records": graph.file("cleaned", shard, RECORDS),
                "signals": graph.file("signals", shard, SIGNALS),
                "plugin": plugin,
            }
            return Task(shard.name + suffix, measure_with_plugin, arguments)

        yield graph.per_shard(task, suffix)
    yield from blocking.rounds(graph)


def _plugins(graph: Graph) -> dict[str, Plugin]:
    return {f"+{n}:{plugin.reference}": plugin for n, plugin in enumerate(graph.project.signals)}


def measurements(graph: Graph, shard: Shard) -> list[Stored]:
    """Every sidecar whose columns a rule can bound."""
    own = (graph.file("signals", shard.name + suffix, SIGNALS) for suffix in ("", *_plugins(graph)))
    return [*own, *blocking.measurements(graph, shard)]


def measure_shard(
    out: Output, *, text: Stored, language_model: Resource | None, dedup: Fingerprinting
) -> Stats:
    signals, fingerprints = [], []
    for batch in text_batches(text.column("text")):
        units = split_units(batch)
        signals.append(pa.table(measure(units, language_model)))
        fingerprints.append(dedup.take(units))
    table = pa.concat_tables(signals).combine_chunks()
    out.write_table(SIGNALS, table)
    write_fingerprints(out, fingerprints)
    languages = Counter(table["language"].to_pylist())
    return {"documents": text.rows, "languages": dict(sorted(languages.items()))}


def write_fingerprints(out: Output, batches: list[tuple[pa.Table, pa.Table]]) -> None:
    documents, sentences = map(pa.concat_tables, zip(*batches, strict=True))
    out.write_table(FINGERPRINTS, documents)
    if sentences.num_columns:
        out.write_table(SENTENCES, sentences)


def measure_with_plugin(
    out: Output, *, text: Stored, records: Stored, signals: Stored, plugin: Plugin
) -> Stats:
    signal = plugin.create(Signal)
    urls, languages = whole(records.column("url")), whole(signals.column("language"))
    tables, start = [], 0
    for texts in text_batches(text.column("text")):
        rows = slice(start, start := start + len(texts))
        batch = pa.record_batch({"text": texts, "url": urls[rows], "language": languages[rows]})
        tables.append(pa.table(measure_custom(plugin, signal, batch)))
    out.write_table(SIGNALS, pa.concat_tables(tables))
    return {"documents": text.rows}
