"""Finding, comparing, checking and deleting releases."""

from typing import Any, Unpack

from corpus_platform.api import Location, Where
from corpus_platform.insight import (
    collecting,
    comparing,
    versions,
)
from corpus_platform.stages.graph import Graph
from corpus_platform.store.releases import Release


def release(
    name: Location, *, recipe: Location | None = None, store: Location | None = None
) -> Release:
    """A release by its folder, by a recipe (the current one), or by its version."""
    return versions.locate(name, recipe, store)


def releases(recipe: Location, **where: Unpack[Where]) -> list[dict[str, Any]]:
    """The recipe's releases, newest first."""
    return versions.listing(Graph.open(recipe, **where).shelf)


def diff(
    before: Location,
    after: Location,
    *,
    recipe: Location | None = None,
    store: Location | None = None,
) -> dict[str, Any]:
    """What changed between two releases."""
    return comparing.compare(*(versions.locate(name, recipe, store) for name in (before, after)))


def rollback(recipe: Location, version: str | None = None, **where: Unpack[Where]) -> Release:
    """Point `current` at this version, or at the release before it."""
    return versions.roll_back(Graph.open(recipe, **where).shelf, version)


def verify(
    name: Location, *, recipe: Location | None = None, store: Location | None = None
) -> dict[str, Any]:
    """`faults` names each file that is missing, altered or unlisted."""
    found = versions.locate(name, recipe, store)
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
    **where: Unpack[Where],
) -> dict[str, Any]:
    """What no kept release and no current plan needs. Only `delete` removes it."""
    return collecting.collect(Graph.open(recipe, **where), keep=keep, purge=purge, delete=delete)
