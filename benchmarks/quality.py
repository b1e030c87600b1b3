"""Perplexity and the quality classifier: accuracy on held-out text, and speed with domains."""

import random
import re

import numpy as np
from common import (
    UNFILTERED,
    corpus_sources,
    read_folder,
    read_records,
    run_parts,
    write_recipe,
    write_records,
)

import corpus_platform
from corpus_platform.core.compiled import load_kernels
from corpus_platform.engines.processes import ProcessPool
from corpus_platform.quality.metrics import roc_auc
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.runner import Runner

_REFERENCE = ["en_wiki", "en_news", "zh_wiki", "zh_news"]
_BARE = UNFILTERED | {"dedup": False, "tokenizer": False}
_FOLDS = 5


def _scores(folder, sources, quality, source):
    recipe = write_recipe(folder, sources=sources, quality={"domains": False, **quality}, **_BARE)
    corpus_platform.build(recipe, workers=1)
    sql = "select * exclude (text) from documents where source = ? order by file, record"
    return corpus_platform.query(recipe, sql, [source])


def _column(rows, name, missing):
    return np.array([missing if row[name] is None else row[name] for row in rows])


def _words(text, language):
    """Pairs of characters stand for Chinese words."""
    return (
        [word + " " for word in text.split()] if language == "en" else re.findall("(?s)..?", text)
    )


def shuffled(data, scratch):
    """500 documents of each folder against their shuffled copies, with the rest as reference."""
    draw, kept, trial, folders = random.Random(0), [], [], [*_REFERENCE, "en_web", "zh_web"]
    for name in folders:
        texts = [record["text"] for record in read_folder(data / "corpus" / name)]
        texts = [text for text in dict.fromkeys(texts) if len(text) >= 200]
        draw.shuffle(texts)
        held = min(500, len(texts) // 4)
        kept += texts[held:] if name in _REFERENCE else []
        for text in texts[:held]:
            words = _words(text, name[:2])
            draw.shuffle(words)
            trial += [{"id": name, "text": text}, {"id": name, "text": "".join(words)}]
    sources = {
        "reference": write_records(scratch / "kept.jsonl", [{"text": text} for text in kept]),
        "trial": write_records(scratch / "trial.jsonl", trial),
    }
    rows = _scores(scratch, sources, {"reference": "reference", "classifier": False}, "trial")
    values, is_real = -_column(rows, "perplexity", np.inf), np.arange(len(rows)) % 2 == 0
    names = _column(rows, "source_id", "")
    groups = {name: [name] for name in folders} | {"en": _REFERENCE[:2], "zh": _REFERENCE[2:]}
    chosen = {name: np.isin(names, own) for name, own in groups.items()}
    return {name: round(roc_auc(values[own], is_real[own]), 4) for name, own in chosen.items()}


def labelled(data, scratch):
    records = read_records(data / "labels/quality/en_dclm.jsonl.zst")
    good = np.array([record["label"] == 1 for record in records])
    folds = np.random.default_rng(0).permutation(len(records)) % _FOLDS
    sources = {"dclm": str(data / "labels/quality/en_dclm.jsonl.zst")}
    scores = np.zeros(len(records))
    for fold in range(_FOLDS):
        seen = [record for record, own in zip(records, folds, strict=True) if own != fold]
        classifier = {"files": write_records(scratch / f"{fold}.jsonl", seen), "min_score": 0}
        rows = _scores(scratch, sources, {"classifier": classifier}, "dclm")
        scores[folds == fold] = _column(rows, "quality_score", 0)[folds == fold]
    every = corpus_sources(data)
    sources = {
        **{name: every[name] for name in ("en_wiki", "en_news", "en_web_raw")},
        "dclm": {"path": sources["dclm"], "level": "filtered"},
    }
    rows = _scores(scratch, sources, {"reference": _REFERENCE[:2]}, "dclm")
    return {
        "five_folds": round(roc_auc(scores, good), 4),
        "no_labels": round(roc_auc(_column(rows, "quality_score", 0), good), 4),
        "no_labels_perplexity": round(roc_auc(-_column(rows, "perplexity", np.inf), good), 4),
    }


def speed(data, scratch):
    """CPU time of the `scores` tasks, with reading and writing, from their receipts."""
    recipe = write_recipe(
        scratch, sources=corpus_sources(data, domains=False), quality={"reference": _REFERENCE}
    )
    graph = Graph.open(recipe)
    load_kernels()
    Runner(graph, ProcessPool(1)).run("scores")
    megabytes = sum(stats["bytes"] for _, stats in graph.stats("cleaned")) / 1e6
    seconds = {}
    for part, receipt in graph.receipts["scores"].items():
        scorer = part.rpartition("+")[2]
        seconds[scorer] = seconds.get(scorer, 0) + receipt.cpu_seconds
    seconds["together"] = sum(seconds.values())
    return {
        "mb_per_cpu_s": {name: round(megabytes / spent, 1) for name, spent in seconds.items()},
        "training_cpu_s": round(sum(r.cpu_seconds for r in graph.receipts["models"].values()), 1),
    }


if __name__ == "__main__":
    run_parts(__doc__, shuffled, labelled, speed)
