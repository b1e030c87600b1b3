"""A trial on one release, and an ablation over several."""

import statistics
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.errors import CorpusError
from corpus_platform.insight.ledger import Ledger
from corpus_platform.insight.proxy.evaluating import (
    bits_per_byte,
    held_out_documents,
    held_out_texts,
    open_model,
)
from corpus_platform.insight.proxy.settings import TrialSettings
from corpus_platform.insight.proxy.training import train
from corpus_platform.stages.curated import TRAIN
from corpus_platform.stages.graph import Graph
from corpus_platform.store.releases import Release

BASELINE = "baseline"
_CONFIDENCE = 0.95

Tell = Callable[[str], None]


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
        result = train(release, settings, folder, resume, on_step)
        scores = bits_per_byte(open_model(folder), held_out_texts(release, settings.documents))
    return result | {"bits_per_byte": scores, "checkpoint": output and str(output)}


def ablate(
    built: dict[str, tuple[Graph, Release]], settings: TrialSettings, seeds: int, tell: Tell
) -> dict[str, Any]:
    """Each variant against the baseline, seed by seed, on the baseline's held-out documents."""
    baseline = built[BASELINE][1]
    held_out = pa.array([document["id"] for document in held_out_documents(baseline)], pa.string())
    trained_on = {name for graph, _ in built.values() for name in _in_training(graph, held_out)}
    if not (texts := held_out_texts(baseline, settings.documents, trained_on)):
        raise CorpusError(
            "An ablation needs held-out text. Add `holdout: true` and the jsonl export."
        )
    runs: dict[str, list[dict[str, Any]]] = {name: [] for name in built}
    for name, (_, release) in built.items():
        for seed in range(settings.seed, settings.seed + seeds):
            with tempfile.TemporaryDirectory() as scratch:
                run = train(release, replace(settings, seed=seed), Path(scratch))
                runs[name].append(run | {"scores": bits_per_byte(open_model(scratch), texts)})
            tell(f"{name}, seed {seed}: {runs[name][-1]['scores']['all']} bits per byte")
    return {
        name: {
            "release": built[name][1].version,
            "tokens": round(statistics.mean(run["tokens"] for run in own)),
            "epochs": own[0]["epochs"],
            "bits_per_byte": {
                group: compare(
                    *([run["scores"][group] for run in side] for side in (runs[BASELINE], own))
                )
                for group in own[0]["scores"]
            },
        }
        for name, own in runs.items()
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


def compare(baseline: list[float], variant: list[float]) -> dict[str, Any]:
    """The mean, and its difference from the baseline with a t interval over paired seeds."""
    from scipy.special import stdtrit

    differences = [own - base for base, own in zip(baseline, variant, strict=True)]
    spread = statistics.stdev(differences) / len(differences) ** 0.5
    margin = float(stdtrit(len(differences) - 1, (1 + _CONFIDENCE) / 2)) * spread
    difference = statistics.mean(differences)
    return {
        "mean": round(statistics.mean(variant), 4),
        "difference": round(difference, 4),
        "margin": round(margin, 4),
        "verdict": "noise"
        if abs(difference) <= margin
        else "better"
        if difference < 0
        else "worse",
    }
