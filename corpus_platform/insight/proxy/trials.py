"""A trial on one release, and an ablation over several."""

import math
import statistics
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.errors import CorpusError
from corpus_platform.insight.ledger import Ledger
from corpus_platform.insight.proxy.evaluating import (
    ACCURACY,
    CHANCE,
    Item,
    answered_items,
    bits_per_byte,
    held_out_documents,
    held_out_texts,
    open_model,
    refuse_leaks,
    score_items,
)
from corpus_platform.insight.proxy.settings import TrialSettings
from corpus_platform.insight.proxy.training import train
from corpus_platform.stages.curated import TRAIN
from corpus_platform.stages.graph import Graph
from corpus_platform.store.releases import Release

BASELINE = "baseline"
_CONFIDENCE = 0.95

Tell = Callable[[str], None]
Run = dict[str, Any]


def trial(
    release: Release, settings: TrialSettings, output: Path | None, resume: Path | None, tell: Tell
) -> dict[str, Any]:
    if output and output.exists() and any(output.iterdir()):
        raise CorpusError(f"--output: {output} is not empty.")

    def on_step(step: int, loss: float) -> None:
        if step % 10 == 0:
            tell(f"step {step:>5} of {settings.steps}: loss {loss:.3f}")

    with tempfile.TemporaryDirectory() as scratch:
        folder = output or Path(scratch)
        result = train(release, settings, folder, resume, on_step, sample=True)
        scores = bits_per_byte(open_model(folder), held_out_texts(release, settings.documents))
    return result | {"bits_per_byte": scores, "checkpoint": output and str(output)}


def ablate(
    built: dict[str, tuple[Graph, Release]], settings: TrialSettings, seeds: int, tell: Tell
) -> dict[str, Any]:
    """Each variant against the baseline, on the baseline's held-out documents and benchmarks."""
    graph, baseline = built[BASELINE]
    held_out = pa.array([document["id"] for document in held_out_documents(baseline)], pa.string())
    trained_on = {name for own, _ in built.values() for name in _in_training(own, held_out)}
    texts = held_out_texts(baseline, settings.documents, trained_on)
    benchmarks = {
        name: _spread_over(by_file, settings.documents)
        for name, by_file in answered_items(graph).items()
    }
    if not texts and not benchmarks:
        raise CorpusError(
            "An ablation needs held-out text, or benchmarks with answers. "
            "Add `holdout: true` and the jsonl export."
        )
    for _, release in built.values():
        refuse_leaks(release, graph)
    runs: dict[str, list[Run]] = {name: [] for name in built}
    for name, (_, release) in built.items():
        for seed in range(settings.seed, settings.seed + seeds):
            with tempfile.TemporaryDirectory() as scratch:
                run = train(release, replace(settings, seed=seed), Path(scratch))
                model = open_model(scratch)
                run["bits_per_byte"] = bits_per_byte(model, texts)
                run["benchmarks"] = {n: score_items(model, own) for n, own in benchmarks.items()}
            runs[name].append(run)
            tell(f"{name}, seed {seed}: last loss {run['losses'][-1]}")
    return {
        name: {"release": built[name][1].version} | _against(runs[BASELINE], own)
        for name, own in runs.items()
    }


def _spread_over(by_file: dict[str, list[Item]], limit: int) -> list[Item]:
    items = [item for own in by_file.values() for item in own]
    count = min(limit, len(items))
    return [items[place * len(items) // count] for place in range(count)]


def _against(baseline: list[Run], variant: list[Run]) -> dict[str, Any]:
    def compared(*keys: str) -> dict[str, Any]:
        sides = ([reduce(getitem, keys, run) for run in side] for side in (baseline, variant))
        return compare(next(sides), next(sides), higher_is_better=keys[-1] == ACCURACY)

    first = variant[0]
    return {
        "tokens": round(statistics.mean(run["tokens"] for run in variant)),
        "epochs": first["epochs"],
        "bits_per_byte": {name: compared("bits_per_byte", name) for name in first["bits_per_byte"]},
        "benchmarks": {
            name: {
                measure: compared("benchmarks", name, measure)
                for measure, values in measures.items()
                if values and measure != CHANCE
            }
            for name, measures in first["benchmarks"].items()
        },
    }


def _in_training(graph: Graph, ids: pa.Array) -> list[str]:
    """Other settings can move a document from the held-out set into training."""
    return [
        name
        for table in Ledger(graph.fresh()).tables(["id", "split"])
        for name in table["id"]
        .filter(pc.and_(pc.is_in(table["id"], ids), pc.equal(table["split"], TRAIN)))
        .to_pylist()
    ]


def compare(
    baseline: list[Any], variant: list[Any], *, higher_is_better: bool = False
) -> dict[str, Any]:
    """The mean, and its difference from the baseline with a t interval over paired seeds.

    Where each seed has a value per item, the interval covers the luck of the items too.
    """
    from scipy.special import stdtrit

    differences = np.subtract(variant, baseline).reshape(len(variant), -1)
    margins = (
        stdtrit(len(means) - 1, (1 + _CONFIDENCE) / 2) * means.std(ddof=1) / len(means) ** 0.5
        for means in (differences.mean(axis=1), differences.mean(axis=0))
        if len(means) > 1
    )
    difference, margin = float(differences.mean()), math.hypot(*margins)
    verdict = "better" if (difference > 0) == higher_is_better else "worse"
    return {
        "mean": round(float(np.mean(variant)), 4),
        "difference": round(difference, 4),
        "margin": round(margin, 4),
        "verdict": verdict if abs(difference) > margin else "noise",
    }
