"""Labelling documents, and calibrating against the labels."""

from collections.abc import Callable
from typing import Any, Unpack

from corpus_platform.api import Location, Where
from corpus_platform.insight import calibrating, labelling, reviewing
from corpus_platform.recipe.document import override_pairs
from corpus_platform.stages.graph import Graph


def review(
    recipe: Location, *, documents: int = 300, port: int = 0, **where: Unpack[Where]
) -> reviewing.ReviewServer:
    """The review page. `with review(...) as server:` serves it at `server.url`."""
    return reviewing.ReviewServer(reviewing.Review(Graph.open(recipe, **where), documents), port)


def review_summary(recipe: Location, **where: Unpack[Where]) -> dict[str, Any]:
    """How often the review labels disagree with the recipe's verdicts."""
    return reviewing.Review(Graph.open(recipe, **where), 0).rates()


def label(
    recipe: Location,
    *,
    url: str | None = None,
    model: str | None = None,
    documents: int = 1000,
    max_tokens: int | None = None,
    progress: Callable[[int, int], None] = lambda _done, _wanted: None,
    **where: Unpack[Where],
) -> dict[str, Any]:
    """Have a large model grade a sample. Both limits include earlier runs."""
    given = {f"quality.labeller.{k}": v for k, v in (("url", url), ("model", model)) if v}
    where["overrides"] = dict(override_pairs(where.get("overrides", ()))) | given
    return labelling.label(Graph.open(recipe, **where), documents, max_tokens, progress)


def calibrate(
    recipe: Location,
    *,
    recall: float = 0.95,
    label_field: str | None = None,
    **where: Unpack[Where],
) -> dict[str, Any]:
    """Each signal against the labels, and the bounds that keep `recall` of the good."""
    return calibrating.calibrate(Graph.open(recipe, **where), recall, label_field)
