"""The domains detected in each folder, and the classifier on topic labels."""

from collections import defaultdict
from itertools import product

import pyarrow as pa
from common import (
    corpus_sources,
    read_folder,
    read_records,
    run_parts,
    write_recipe,
    write_records,
)

from corpus_platform.core.compiled import load_kernels
from corpus_platform.engines.processes import ProcessPool
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.runner import Runner
from corpus_platform.stages.screening import Screening, detects_domains


def _detect(folder, **recipe):
    """Per undeclared source its documents' `source_id`, `chars` and `domain`; and the graph."""
    graph, tables = Graph.open(write_recipe(folder, **recipe)), defaultdict(list)
    load_kernels()
    Runner(graph, ProcessPool(1)).run("scores")
    for shard in (shard for shard in graph.shards if detects_domains(graph, shard)):
        screening = Screening.of(graph, shard)
        columns = {
            "source_id": screening.records.column("source_id"),
            "chars": screening.signals[0].column("chars"),
            "domain": screening.table()["domain"],
        }
        tables[shard.source].append(pa.table(columns))
    return {name: pa.concat_tables(own).to_pylist() for name, own in tables.items()}, graph


def _shares(rows):
    domains = [row["domain"] for row in rows if row["chars"] >= 200]
    shares = {name: domains.count(name) / len(domains) for name in set(domains)}
    ranked = sorted(shares, key=shares.get, reverse=True)
    return ", ".join(f"{name} {shares[name]:.0%}" for name in ranked if shares[name] >= 0.03)


def folders(data, scratch, url_field=None):
    sources = corpus_sources(data, domains=False)
    for source in sources.values() if url_field else ():
        source["fields"] = {"url": url_field}
    found, graph = _detect(scratch, sources=sources)
    formats = {r["id"]: r["format"] for r in read_records(data / "labels/corpus/en_web.jsonl.zst")}
    news = [formats[row["source_id"]] for row in found["en_web"] if row["domain"] == "news"]
    return {name: _shares(rows) for name, rows in found.items()} | {
        "en_web_news_labelled_news": round(sum("News" in kind for kind in news) / len(news), 2),
        "cpu_s": {
            stage: round(sum(receipt.cpu_seconds for receipt in graph.receipts[stage].values()), 2)
            for stage in ("models", "scores")
        },
    }


def without_urls(data, scratch):
    return folders(data, scratch, url_field="absent")


def topics(data, scratch):
    """Each topic is a source with that domain declared. Each fifth is held out in turn."""
    figures = defaultdict(list)
    for name, fold in product(("zh_news_sina", "en_news"), range(5)):
        labels = read_records(data / f"labels/corpus/{name}.jsonl.zst")
        topic = {label["id"]: label["topic"] for label in labels}
        records = read_folder(data / "corpus" / name)
        sources = {"held_out": write_records(scratch / f"{name}.jsonl", records[fold::5])}
        for own in sorted(set(topic.values())):
            seen = [r for n, r in enumerate(records) if n % 5 != fold and topic[r["id"]] == own]
            sources[own] = {"path": write_records(scratch / f"{own}.jsonl", seen), "domain": own}
        domains = {"builtin": False, "excerpt_bytes": 4096}
        found, _ = _detect(scratch / name, sources=sources, quality={"domains": domains})
        right = [row["domain"] == topic[row["source_id"]] for row in found["held_out"]]
        figures[name].append(round(sum(right) / len(right), 3))
    return {
        name: {"mean": round(sum(own) / 5, 4), "folds": str(own)} for name, own in figures.items()
    }


if __name__ == "__main__":
    run_parts(__doc__, folders, without_urls, topics)
