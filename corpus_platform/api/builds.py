"""Writing a recipe, planning and building."""

from pathlib import Path
from typing import Any, Unpack

from corpus_platform.api import Location, Where
from corpus_platform.recipe.document import Overrides
from corpus_platform.recipe.starter import write_starter
from corpus_platform.stages import building, duplicates
from corpus_platform.stages.building import BuiltRelease, StagePlan
from corpus_platform.stages.engines import How, open_engine
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.runner import Observer
from corpus_platform.stages.smoke import smoke_graph


def init(*paths: Location, output: Location = "recipe.yaml", force: bool = False) -> Path:
    """Write a commented recipe for these files, folders or globs."""
    write_starter(paths, Path(output), force=force)
    return Path(output)


def build(
    recipe: Location,
    *,
    overrides: Overrides = (),
    store: Location | None = None,
    lock: Location | None = None,
    retrain: bool = False,
    smoke: bool = False,
    observer: Observer | None = None,
    **how: Unpack[How],
) -> BuiltRelease:
    """Build what is stale, and return the release. A blocking check raises `BlockedError`."""
    graph = Graph.open(recipe, overrides, store, lock, retrain=retrain)
    engine = open_engine(graph.store, **how)
    return building.build(smoke_graph(graph) if smoke else graph, engine, observer or Observer())


def retrain(recipe: Location, **options: Any) -> BuiltRelease:
    """Like `build`, but train what is pinned again on today's corpus, and pin that."""
    return build(recipe, retrain=True, **options)


def plan(recipe: Location, **where: Unpack[Where]) -> dict[str, StagePlan]:
    """What a build would run in each stage, and why."""
    return building.plan(Graph.open(recipe, **where))


def dedup_recall(recipe: Location, **where: Unpack[Where]) -> dict[str, Any] | None:
    """The recipe's MinHash bands, and what they find at each Jaccard similarity."""
    return duplicates.recall(Graph.open(recipe, **where).recipe.dedup)
