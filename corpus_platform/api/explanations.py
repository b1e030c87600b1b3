"""Why a document was kept or dropped, and which documents a packed row holds."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, Unpack

from corpus_platform.api import Location, Where
from corpus_platform.core.errors import CorpusError
from corpus_platform.insight import explaining
from corpus_platform.recipe.document import read_document
from corpus_platform.store.catalog import Catalog, recall_catalog
from corpus_platform.store.store import Store

Stories = list[dict[str, Any]]


def explain(recipe: Location, id_or_url: str, **where: Unpack[Where]) -> Stories:
    """The story of each document with this id, URL or id of its own."""
    return _ask(lambda catalog: explaining.explain(catalog, id_or_url), recipe, where)


def explain_rows(
    recipe: Location, rows: Iterable[int], *, split: str = "train", **where: Unpack[Where]
) -> Stories:
    """The documents in these packed rows."""
    wanted = list(rows)
    return _ask(lambda catalog: explaining.explain_rows(catalog, split, wanted), recipe, where)


def explain_step(recipe: Location, step: int, batch_size: int, **where: Unpack[Where]) -> Stories:
    """The documents that the loader gives at a step. `batch_size` counts rows over all ranks."""
    return _ask(lambda catalog: explaining.explain_step(catalog, step, batch_size), recipe, where)


def _ask(question: Callable[[Catalog], Stories], recipe: Location, where: Where) -> Stories:
    """Of the last build, if it had this recipe and has an answer. Else of what planning finds."""
    document = read_document(recipe, where.get("overrides", ()))
    store = Store.beside(document.path, where.get("store"))
    if catalog := recall_catalog(store, document.path, document.digest):
        with suppress(CorpusError):
            return question(catalog)

    from corpus_platform.insight.ledger import Ledger
    from corpus_platform.stages.cataloguing import catalog_of
    from corpus_platform.stages.graph import Graph

    return question(catalog_of(Ledger(Graph.open(recipe, **where), through=None).graph))
