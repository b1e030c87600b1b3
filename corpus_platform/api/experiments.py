"""Trying tokenizers and small models."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

from corpus_platform.api import Location, Where
from corpus_platform.core.errors import CorpusError
from corpus_platform.core.extras import require_extra
from corpus_platform.insight import tokenizers, versions
from corpus_platform.insight.proxy.settings import TrialSettings
from corpus_platform.recipe.document import Overrides, override_pairs
from corpus_platform.stages import building
from corpus_platform.stages.engines import How, open_engine
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.runner import Observer
from corpus_platform.store.releases import Release


def compare_tokenizers(
    recipe: Location,
    *,
    sizes: Sequence[int | str] | None = None,
    others: Sequence[str] = (),
    hidden_size: int = 4096,
    overrides: Overrides = (),
    store: Location | None = None,
    lock: Location | None = None,
    observer: Observer | None = None,
    **how: Unpack[How],
) -> dict[str, Any]:
    """Vocabulary sizes (default: 32K, 64K, 96K) and outside tokenizers, on the recipe's mix."""
    graph = Graph.open(recipe, overrides, store, lock)
    engine = open_engine(graph.store, **how)
    sizes = tokenizers.DEFAULT_SIZES if sizes is None else sizes
    return tokenizers.compare(graph, engine, observer or Observer(), sizes, others, hidden_size)


def trial(
    name: Location,
    *,
    output: Location | None = None,
    resume: Location | None = None,
    recipe: Location | None = None,
    overrides: Overrides = (),
    store: Location | None = None,
    lock: Location | None = None,
    tell: Callable[[str], None] = lambda _message: None,
    **size: Any,
) -> dict[str, Any]:
    """Train a small GPT on a release. `size` takes the fields of `TrialSettings`."""
    require_extra("neural", "Trial training")
    from corpus_platform.insight.proxy import trials

    folders = (Path(folder) if folder else None for folder in (output, resume))
    found = versions.locate(name, recipe, overrides=overrides, store=store, lock=lock)
    return trials.trial(found, TrialSettings(**size), next(folders), next(folders), tell)


def ablate(
    recipe: Location,
    variants: Mapping[str, Overrides],
    *,
    seeds: int = 3,
    overrides: Overrides = (),
    engine: str | None = None,
    address: str | None = None,
    workers: int | None = None,
    store: Location | None = None,
    lock: Location | None = None,
    tell: Callable[[str], None] = lambda _message: None,
    **size: Any,
) -> dict[str, Any]:
    """Compare named variants with the recipe. Their releases are filed under `<name>.ablation`."""
    require_extra("neural", "An ablation")
    from corpus_platform.insight.proxy import trials

    if seeds < 2 or trials.BASELINE in variants:
        raise CorpusError(f"An ablation needs two seeds, and no variant named `{trials.BASELINE}`.")
    settings, shared = TrialSettings(**size), dict(override_pairs(overrides))
    shared["name"] = f"{Graph.open(recipe, shared, store, lock).recipe.name}.ablation"
    built = {}
    for label, changes in {trials.BASELINE: (), **variants}.items():
        tell(f"Building {label}")
        graph = Graph.open(recipe, shared | dict(override_pairs(changes)), store, lock)
        workforce = open_engine(graph.store, engine=engine, address=address, workers=workers)
        built[label] = graph, Release(building.build(graph, workforce, Observer()).path)
    return trials.ablate(built, settings, seeds, tell)


def evaluate(
    model: Location, recipe: Location, *, documents: int = 200, **where: Unpack[Where]
) -> dict[str, Any]:
    """Score a causal model on the current release's held-out sets and the recipe's benchmarks."""
    require_extra("neural", "Evaluating a model")
    from corpus_platform.insight.proxy import evaluating

    graph = Graph.open(recipe, **where)
    release = graph.shelf.find("current")
    evaluating.refuse_leaks(release, graph)
    texts = evaluating.held_out_texts(release, documents)
    if not texts and not graph.recipe.benchmarks:
        raise CorpusError(
            "Nothing to evaluate on: the recipe has neither `holdout` nor `benchmarks`."
        )
    scorer = evaluating.open_model(model)
    return {
        "bits_per_byte": evaluating.bits_per_byte(scorer, texts),
        "benchmarks": evaluating.benchmark_scores(scorer, graph, documents),
    }
