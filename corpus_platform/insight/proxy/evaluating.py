"""Scoring a causal model on held-out text and on benchmarks with answers."""

import math
import statistics
from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from corpus_platform.core.errors import CorpusError
from corpus_platform.core.resources import Resource
from corpus_platform.insight.search import leaks
from corpus_platform.leakage.items import find_item_files, read_items
from corpus_platform.quality.neural import NeuralScorer, model_files
from corpus_platform.stages.benchmarks import benchmark_digest
from corpus_platform.stages.curated import TRAIN
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.released import document_files, read_documents
from corpus_platform.store.releases import Release

ACCURACY, CHANCE = "accuracy", "chance"
_WINDOW = 1024
_DOCUMENT_CHARS = 2000
_LETTERS = "ABCDEFGHIJ"

HeldOut = dict[str, list[str]]
Item = dict[str, Any]


def open_model(name: str | Path) -> NeuralScorer:
    return NeuralScorer(model_files(str(name), Path())[0].parent, _WINDOW)


def held_out_documents(release: Release) -> Iterator[dict[str, Any]]:
    splits = document_files(release) if "jsonl" in release.config["paths"] else {}
    for file in (file for split, files in splits.items() if split != TRAIN for file in files):
        for table in read_documents(file):
            yield from table.to_pylist()


def held_out_texts(release: Release, limit: int, excluded: Collection[str] = ()) -> HeldOut:
    """The start of up to `limit` documents of each `domain/language`."""
    texts: HeldOut = defaultdict(list)
    for document in held_out_documents(release):
        own = texts[f"{document['domain']}/{document['language']}"]
        if len(own) < limit and document["id"] not in excluded:
            own.append(document["text"][:_DOCUMENT_CHARS])
    return {name: own for name, own in sorted(texts.items()) if own}


def bits_per_byte(model: NeuralScorer, texts: HeldOut) -> dict[str, float]:
    """Unlike loss per token, this can be compared between tokenizers. `all` is the groups' mean."""
    # A line break stands before each text, since nothing predicts a first token.
    scores = {
        name: _bits(model.nats([f"\n{text}" for text in own]).sum(), own)
        for name, own in texts.items()
    }
    return scores | ({"all": round(sum(scores.values()) / len(scores), 4)} if scores else {})


def _bits(nats: float, texts: list[str]) -> float:
    return round(float(nats) / math.log(2) / sum(len(text.encode()) for text in texts), 4)


def refuse_leaks(release: Release, graph: Graph) -> None:
    """Its build removed the benchmarks that it knew. New and edited ones are looked for now."""
    removed = {own["digest"] for own in (release.report.get("benchmarks") or {}).values()}
    for name, benchmark in graph.recipe.benchmarks.items():
        files = find_item_files(name, benchmark.path, graph.project.folder)
        if benchmark_digest(map(Resource.of, files.values()), benchmark.fields) in removed:
            continue
        if found := leaks(release, name, files, benchmark.fields)["found"]:
            raise CorpusError(
                f"Benchmark `{name}`: release {release.version} trains on {found:,} of its items, "
                "so a score would mislead. `corpus leaks` lists them. Remove those items, or "
                "build again and train on the new release."
            )


def answered_items(graph: Graph) -> dict[str, dict[str, list[Item]]]:
    """By benchmark, then by file, which in most sets is a subject."""
    found: dict[str, dict[str, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for name, benchmark in graph.recipe.benchmarks.items():
        files = find_item_files(name, benchmark.path, graph.project.folder)
        for item in read_items(name, files, benchmark.fields).to_pylist():
            if item["answer"].strip():
                found[name][item["item"].rpartition(":")[0]].append(item)
    return found


def benchmark_scores(model: NeuralScorer, graph: Graph, limit: int) -> dict[str, dict[str, Any]]:
    return {
        f"{name}/{file}": {"items": len(items[:limit])}
        | {
            measure: round(statistics.mean(values), 4) if values else None
            for measure, values in score_items(model, items[:limit]).items()
        }
        for name, by_file in answered_items(graph).items()
        for file, items in by_file.items()
    }


def score_items(model: NeuralScorer, items: list[Item]) -> dict[str, list[float]]:
    """Each measure as the values that it is the mean of, one for each item that it applies to.

    Accuracy takes the choice with the fewest bits per byte; other answers are scored as text.
    """
    rights = list(map(_right_choice, items))
    options = [
        [item["answer"]] if right is None else item["choices"]
        for item, right in zip(items, rights, strict=True)
    ]
    texts = [
        f"{item['question']}\n{option}"
        for item, own in zip(items, options, strict=True)
        for option in ("", *own)
    ]
    costs = iter(model.nats(texts) / math.log(2))
    hits, chances, answer_bits, answer_bytes = [], [], [], []
    for own, right in zip(options, rights, strict=True):
        alone, *whole = islice(costs, 1 + len(own))
        bits, sizes = np.array(whole) - alone, [len(option.encode()) for option in own]
        answer_bits.append(bits[right or 0])
        answer_bytes.append(sizes[right or 0])
        if right is not None:
            hits.append(float(np.argmin(bits / sizes) == right))
            chances.append(1 / len(own))
    per_byte = np.array(answer_bits) / np.mean(answer_bytes)
    return {ACCURACY: hits, CHANCE: chances, "answer_bits_per_byte": per_byte.tolist()}


def _right_choice(item: Item) -> int | None:
    """An answer may be a choice's letter, its place from 0, or its text."""
    answer, choices = item["answer"].strip(), item["choices"]
    places = range(len(choices))
    spellings = (list(_LETTERS[: len(choices)]), choices, list(map(str, places)))
    return next((own.index(answer) for own in spellings if answer in own), None)
