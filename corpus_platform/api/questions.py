"""Questions that stored columns answer."""

from collections.abc import Iterable, Sequence
from typing import Any, Unpack

from corpus_platform.api import Location, Where
from corpus_platform.insight import explaining, previewing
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


def explain(recipe: Location, id_or_url: str, **where: Unpack[Where]) -> list[dict[str, Any]]:
    """The story of each document with this id, URL or id of its own."""
    return explaining.explain(Ledger(Graph.open(recipe, **where), through=None), id_or_url)


def explain_rows(
    recipe: Location, rows: Iterable[int], *, split: str = "train", **where: Unpack[Where]
) -> list[dict[str, Any]]:
    """The documents in these packed rows."""
    return explaining.explain_rows(Ledger(Graph.open(recipe, **where), through=None), split, rows)


def explain_step(
    recipe: Location, step: int, batch_size: int, **where: Unpack[Where]
) -> list[dict[str, Any]]:
    """The documents that the loader gives at a step. `batch_size` counts rows over all ranks."""
    return explaining.explain_step(
        Ledger(Graph.open(recipe, **where), through=None), step, batch_size
    )


def preview(
    recipe: Location,
    overrides: Overrides = (),
    *,
    exact: bool = False,
    store: Location | None = None,
    lock: Location | None = None,
) -> dict[str, Any]:
    """What `overrides` would gain and lose against the recipe as built."""
    base = Ledger(Graph.open(recipe, (), store, lock), through="tokens").graph
    return previewing.preview(base, Graph.open(recipe, overrides, store, lock), exact=exact)


def sweep(
    recipe: Location,
    values: str,
    overrides: Overrides = (),
    *,
    exact: bool = False,
    store: Location | None = None,
    lock: Location | None = None,
) -> dict[str, Any]:
    """A preview for each of `KEY=A,B,C` or `KEY=START:STOP:STEPS`."""
    key, numbers = previewing.sweep_values(values)
    base = Ledger(Graph.open(recipe, (), store, lock), through="tokens").graph
    points = []
    for number in numbers:
        changed = Graph.open(recipe, dict(override_pairs(overrides)) | {key: number}, store, lock)
        points.append(
            {"value": number} | previewing.preview(base, changed, exact=exact, examples=0)
        )
    return {"key": key, "points": points}
