"""What a change to the recipe would do. The real tasks decide, in a store that is thrown away."""

import re
import tempfile
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from corpus_platform.core.compiled import load_kernels
from corpus_platform.core.errors import CorpusError
from corpus_platform.core.settings import parse_percent
from corpus_platform.engines.engine import Engine
from corpus_platform.engines.processes import ProcessPool
from corpus_platform.engines.threads import ThreadPool
from corpus_platform.insight.ledger import Ledger, planned
from corpus_platform.insight.moves import moves
from corpus_platform.stages import curated, history, tally
from corpus_platform.stages.graph import Graph, Shard
from corpus_platform.stages.runner import Runner
from corpus_platform.store.store import Overlay

# Beyond this, measuring text again takes more than a moment, and as much space as a build.
MAX_MEASURED_DOCUMENTS = 200_000
_READ_TEXT = ("raw", "cleaned", "signals", "models", "scores", "overlap")
_COMPARED = ("cleaned", "signals", "filtered", "curated", "tokens")
_STEPS, _MAX_STEPS = 8, 100


def baseline(graph: Graph) -> tuple[Graph, str]:
    """What to compare with, and its name: the recipe as it stands, or if edited the last build."""
    try:
        return Ledger(graph, through="tokens").graph, "the recipe as it stands"
    except CorpusError:
        if built := _as_last_built(graph.fresh(), history.last_keys(graph)):
            return built, "the last build"
        raise


def _as_last_built(graph: Graph, keys: dict[str, dict[str, str]]) -> Graph | None:
    names = (name.partition("/") for name in keys.get("curated", ()))
    graph.shards = [Shard(source, rest) for source, _, rest in names]
    for stage in _COMPARED:
        for part, key in keys.get(stage, {}).items():
            if not (receipt := graph.store.receipt(stage, key)):
                return None
            graph.receipts[stage][part] = receipt
    return graph if graph.shards else None


def engine_for(graph: Graph, workers: int | None) -> ProcessPool:
    """Its first worker loads dedup's kernels while this process plans and filters."""
    pool = ProcessPool(workers)
    if graph.recipe.dedup:
        pool.start(partial(load_kernels, "dedup"))
    return pool


def preview(
    base: Graph, changed: Graph, engine: Engine, *, force: bool, examples: int
) -> dict[str, Any]:
    books, plan = curated.groups(base), _plan(changed.fresh())
    measured = [stage for stage in _READ_TEXT if stage in plan and plan[stage]["stale"]]
    if measured and not force and tally.total(books, "documents") > MAX_MEASURED_DOCUMENTS:
        raise CorpusError(
            f"This change reruns `{measured[0]}`, which reads the text again. Add --force to try "
            "it all the same, or use `corpus build --smoke`."
        )
    with tempfile.TemporaryDirectory(prefix="corpus-preview-") as scratch:
        store = Overlay(Path(scratch), base.store)
        trial = changed.fresh(store=store, baseline=base, recalls_listings=not measured)
        if not measured:
            with closing(ThreadPool()) as threads:
                Runner(trial, threads).run("filtered")
        Runner(trial, engine).run("holdout")
        found = moves(base, trial, examples)
    kept, (lost, gained) = (
        tally.total(tally.kept(books), "documents"),
        (found["lost"], found["gained"]),
    )
    return {
        "kept_before": kept,
        "kept_after": kept - lost["documents"] + gained["documents"],
        "changed": lost["documents"] + gained["documents"],
        **found,
        "estimates": ["tokens gained"],
        "would_rerun": plan,
    }


def _plan(graph: Graph) -> dict[str, dict[str, int]]:
    outcomes = planned(graph).outcomes
    states = {stage: [found.state for found in own.values()] for stage, own in outcomes.items()}
    return {
        stage: {state: own.count(state) for state in ("stale", "waiting")}
        for stage, own in states.items()
        if {*own} - {"cached"}
    }


def sweep_values(text: str) -> tuple[str, list[float]]:
    """`key=50,100,200`, or `key=start:stop:steps`."""
    key, _, values = (part.strip() for part in text.partition("="))
    try:
        numbers = [float(parse_percent(value)) for value in re.split("[,，:]", values)]
        if ":" in values:
            start, stop, steps = numbers if len(numbers) > 2 else (*numbers, _STEPS)
            numbers = np.linspace(start, stop, int(min(steps, _MAX_STEPS + 1))).round(6).tolist()
        if not key or not 1 <= len(numbers) <= _MAX_STEPS:
            raise ValueError(text)
    except ValueError as error:
        raise CorpusError(
            f"--sweep {text}: expected KEY=50,100,200 or KEY=START:STOP:STEPS, with at most "
            f"{_MAX_STEPS} steps."
        ) from error
    return key, numbers
