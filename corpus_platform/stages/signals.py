"""The `signals` stage."""

import pyarrow as pa

from corpus_platform.core.arrays import text_batches, whole
from corpus_platform.core.hashing import digest_texts
from corpus_platform.core.plugins import Plugin, Signal
from corpus_platform.core.settings import Resource
from corpus_platform.dedup.minhash import sketch
from corpus_platform.dedup.settings import DedupSettings
from corpus_platform.filtering.custom import measure_custom
from corpus_platform.filtering.language_model import find_model
from corpus_platform.filtering.signals import measure
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored
from corpus_platform.text.units import split_units

SIGNALS, FINGERPRINTS = "signals.parquet", "fingerprints.parquet"


def rounds(graph: Graph) -> Rounds:
    """Language, rule measurements and fingerprints. No threshold enters here."""
    model_name = graph.recipe.language.model
    settings = {
        "language_model": find_model(model_name, graph.project.folder) if model_name else None,
        "shingle": (graph.recipe.dedup or DedupSettings()).shingle,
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


def _plugins(graph: Graph) -> dict[str, Plugin]:
    return {f"+{n}:{plugin.reference}": plugin for n, plugin in enumerate(graph.project.signals)}


def measurements(graph: Graph, shard: Shard) -> list[Stored]:
    """Every sidecar whose columns a rule can bound."""
    return [
        graph.file("signals", shard.name + suffix, SIGNALS) for suffix in ("", *_plugins(graph))
    ]


def measure_shard(
    out: Output, *, text: Stored, language_model: Resource | None, shingle: int
) -> Stats:
    signals, fingerprints = [], []
    for batch in text_batches(text.column("text")):
        units = split_units(batch)
        signals.append(pa.table(measure(units, language_model)))
        fingerprints.append(
            pa.table({"digest": digest_texts(batch), "sketch": sketch(units, shingle)})
        )
    out.write_table(SIGNALS, pa.concat_tables(signals).combine_chunks())
    out.write_table(FINGERPRINTS, pa.concat_tables(fingerprints))
    return {"documents": text.rows}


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
