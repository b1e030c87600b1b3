"""Questions that stored columns answer."""

from collections.abc import Iterator, Sequence
from typing import Any, Unpack

from corpus_platform.api import Location, Where
from corpus_platform.insight import previewing
from corpus_platform.insight import query as querying
from corpus_platform.insight.ledger import Ledger
from corpus_platform.insight.query import Rows
from corpus_platform.recipe.document import Overrides, override_pairs
from corpus_platform.stages.graph import Graph


def query(
    recipe: Location, sql: str, parameters: Sequence[Any] = (), **where: Unpack[Where]
) -> Rows:
    """DuckDB SQL over the view `documents`. `parameters` fill its `?` marks."""
    return querying.query(Ledger(Graph.open(recipe, **where)), sql, parameters)


def query_batches(
    recipe: Location, sql: str, parameters: Sequence[Any] = (), **where: Unpack[Where]
) -> Iterator[Rows]:
    """Like `query`, some thousand rows at a time, for a result too large to hold."""
    return querying.query_batches(Ledger(Graph.open(recipe, **where)), sql, parameters)


def preview(
    recipe: Location,
    overrides: Overrides = (),
    *,
    force: bool = False,
    workers: int | None = None,
    store: Location | None = None,
    lock: Location | None = None,
) -> dict[str, Any]:
    """What `overrides`, and edits since the last build, would gain and lose.

    On a large corpus, a change that reads the text again needs `force`.
    """
    changed = Graph.open(recipe, overrides, store, lock)
    base, name = previewing.baseline(Graph.open(recipe, (), store, lock))
    return {"against": name} | previewing.preview(base, changed, force=force, workers=workers)


def sweep(
    recipe: Location,
    values: str,
    overrides: Overrides = (),
    *,
    force: bool = False,
    workers: int | None = None,
    store: Location | None = None,
    lock: Location | None = None,
) -> dict[str, Any]:
    """A preview for each of `KEY=A,B,C` or `KEY=START:STOP:STEPS`."""
    key, numbers = previewing.sweep_values(values)
    given = dict(override_pairs(overrides))
    variants = [Graph.open(recipe, given | {key: number}, store, lock) for number in numbers]
    base, name = previewing.baseline(Graph.open(recipe, (), store, lock))
    points = [
        {"value": number} | previewing.preview(base, own, force=force, workers=workers, examples=0)
        for number, own in zip(numbers, variants, strict=True)
    ]
    return {"against": name, "key": key, "points": points}
