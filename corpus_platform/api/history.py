"""Finding, comparing, checking and deleting releases."""

from typing import Any, Unpack

from corpus_platform.api import Among, Location, Where
from corpus_platform.insight import collecting, comparing, versions
from corpus_platform.recipe.document import Overrides
from corpus_platform.stages.engines import How, open_engine
from corpus_platform.stages.graph import Graph
from corpus_platform.store.releases import Release


def release(name: Location, **among: Unpack[Among]) -> Release:
    """A release by its folder, by a recipe (the current one), or by its version."""
    return versions.locate(name, **among)


def report(name: Location, **among: Unpack[Among]) -> dict[str, Any]:
    """A release's figures, and under `report` where its page is."""
    found = release(name, **among)
    return {"report": str(found.page)} | found.report


def releases(recipe: Location, **where: Unpack[Where]) -> list[dict[str, Any]]:
    """The recipe's releases, newest first."""
    return versions.listing(Graph.open(recipe, **where).shelf)


def diff(before: Location, after: Location, **among: Unpack[Among]) -> dict[str, Any]:
    """What changed between two releases."""
    return comparing.compare(*(release(name, **among) for name in (before, after)))


def rollback(recipe: Location, version: str | None = None, **where: Unpack[Where]) -> Release:
    """Point `current` at this version, or at the release before it."""
    return versions.roll_back(Graph.open(recipe, **where).shelf, version)


def verify(name: Location, **among: Unpack[Among]) -> dict[str, Any]:
    """`faults` names each file that is missing, altered or unlisted."""
    found = release(name, **among)
    return {
        "release": str(found.path),
        "files": len(found.config["files"]),
        "faults": found.faults(),
    }


def gc(
    recipe: Location,
    *,
    keep: int | None = None,
    purge: bool = False,
    delete: bool = False,
    overrides: Overrides = (),
    store: Location | None = None,
    lock: Location | None = None,
    **how: Unpack[How],
) -> dict[str, Any]:
    """What no kept release and no current plan needs. Only `delete` removes it."""
    graph = Graph.open(recipe, overrides, store, lock)
    engine = open_engine(graph.store, **how)
    return collecting.collect(graph, engine, keep=keep, purge=purge, delete=delete)
