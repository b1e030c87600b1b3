"""The command line's verbs, in Python.

`recipe` is a path. `overrides` is what `--set` takes: `{"rules.chars.min": 100}`, or a list of
`key=value` strings. Failures raise `CorpusError`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from corpus_platform.engines.processes import ProcessPool
from corpus_platform.insight import query as querying
from corpus_platform.insight.ledger import Ledger
from corpus_platform.insight.query import Rows
from corpus_platform.recipe.document import Overrides
from corpus_platform.recipe.starter import write_starter
from corpus_platform.stages import building
from corpus_platform.stages.building import BuiltRelease, StagePlan
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.runner import Observer

Location = str | Path


def init(*paths: Location, output: Location = "recipe.yaml", force: bool = False) -> Path:
    """Write a commented recipe for these files, folders or globs."""
    write_starter(paths, Path(output), force=force)
    return Path(output)


def build(
    recipe: Location,
    *,
    overrides: Overrides = (),
    workers: int | None = None,
    store: Location | None = None,
    lock: Location | None = None,
    retrain: bool = False,
    observer: Observer | None = None,
) -> BuiltRelease:
    """Build what is stale, and return the release. A blocking check raises `BlockedError`."""
    graph = Graph.open(recipe, overrides, store, lock, retrain=retrain)
    return building.build(graph, ProcessPool(workers), observer or Observer())


def retrain(recipe: Location, **options: Any) -> BuiltRelease:
    """Like `build`, but train what is pinned again on today's corpus, and pin that."""
    return build(recipe, retrain=True, **options)


def plan(
    recipe: Location,
    *,
    overrides: Overrides = (),
    store: Location | None = None,
    lock: Location | None = None,
) -> dict[str, StagePlan]:
    """What a build would run in each stage, and why."""
    return building.plan(Graph.open(recipe, overrides, store, lock))


def query(
    recipe: Location,
    sql: str,
    parameters: Sequence[Any] = (),
    *,
    overrides: Overrides = (),
    store: Location | None = None,
    lock: Location | None = None,
) -> Rows:
    """DuckDB SQL over the view `documents`. `parameters` fill its `?` marks."""
    return querying.query(Ledger(Graph.open(recipe, overrides, store, lock)), sql, parameters)
