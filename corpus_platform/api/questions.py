"""Questions that stored columns answer."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from typing import Any, TypedDict, Unpack

from corpus_platform.api import Location, Where
from corpus_platform.insight import previewing
from corpus_platform.insight import query as querying
from corpus_platform.insight.ledger import Ledger
from corpus_platform.insight.query import Rows
from corpus_platform.recipe.document import Overrides, override_pairs
from corpus_platform.stages.graph import Graph


class Previewing(TypedDict, total=False):
    force: bool
    """On a large corpus, a change that reads the text again needs it."""
    workers: int | None
    store: Location | None
    lock: Location | None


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
    recipe: Location, overrides: Overrides = (), **options: Unpack[Previewing]
) -> dict[str, Any]:
    """What `overrides`, and edits since the last build, would gain and lose."""
    name, [found] = _previews(recipe, [overrides], 5, **options)
    return {"against": name} | found


def sweep(
    recipe: Location, values: str, overrides: Overrides = (), **options: Unpack[Previewing]
) -> dict[str, Any]:
    """A preview for each of `KEY=A,B,C` or `KEY=START:STOP:STEPS`."""
    key, numbers = previewing.sweep_values(values)
    given = dict(override_pairs(overrides))
    name, found = _previews(recipe, [given | {key: number} for number in numbers], 0, **options)
    points = [{"value": number} | own for number, own in zip(numbers, found, strict=True)]
    return {"against": name, "key": key, "points": points}


def _previews(
    recipe: Location,
    changes: list[Overrides],
    examples: int,
    *,
    force: bool = False,
    workers: int | None = None,
    store: Location | None = None,
    lock: Location | None = None,
) -> tuple[str, list[dict[str, Any]]]:
    variants = [Graph.open(recipe, change, store, lock) for change in changes]
    with closing(previewing.engine_for(variants[0], workers)) as engine:
        base, name = previewing.baseline(Graph.open(recipe, (), store, lock))
        return name, [
            previewing.preview(base, own, engine, force=force, examples=examples)
            for own in variants
        ]
