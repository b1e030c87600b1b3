"""Searching the corpus, and checking a release for leaks."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Unpack

from corpus_platform.api import Among, Location, Where
from corpus_platform.insight import search as searching
from corpus_platform.insight import versions
from corpus_platform.insight.ledger import Ledger
from corpus_platform.leakage.settings import ItemFields
from corpus_platform.stages.graph import Graph
from corpus_platform.store.releases import Release


def search(
    recipe: Location,
    query: str | None = None,
    *,
    items: Location | None = None,
    top: int = 10,
    fields: Sequence[str] = (),
    paraphrases: searching.Paraphrases | None = None,
    **where: Unpack[Where],
) -> dict[str, Any]:
    """The training documents nearest to a query, or to each item of an evaluation set."""
    ledger = Ledger(Graph.open(recipe, **where))
    return searching.search(ledger, query, items, top=top, fields=fields, paraphrases=paraphrases)


def leaks(
    name: Location | Release,
    path: Location,
    *,
    fields: Sequence[str] = (),
    paraphrases: searching.Paraphrases | None = None,
    **among: Unpack[Among],
) -> dict[str, Any]:
    """The items of an evaluation set that a release's training text holds; `found` counts them."""
    found = versions.locate(os.fspath(name), **among)
    given = ItemFields(question=list(fields))
    return searching.leaks(found, Path(path).name, searching.files_at(path), given, paraphrases)
