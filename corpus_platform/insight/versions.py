"""Finding, listing, checking and rolling back releases."""

from pathlib import Path
from typing import Any

from corpus_platform.core.errors import StoreError
from corpus_platform.core.files import place_of
from corpus_platform.stages.graph import Graph
from corpus_platform.store.releases import Release, Shelf, release_at, shelves
from corpus_platform.store.store import Store


def locate(
    name: str | Path,
    recipe: str | Path | None = None,
    store: str | Path | None = None,
    **where: Any,
) -> Release:
    """`name` is a release's folder, a recipe (for its current release), or a version."""
    path = place_of(name)
    if release := release_at(path):
        return release
    if not isinstance(path, Path):
        raise StoreError(f"There is no release at {path}.")
    if path.is_file() or path.suffix in (".yaml", ".yml") or (path / "recipe.yaml").is_file():
        return Graph.open(path, store=store, **where).shelf.find("current")
    if recipe:
        return Graph.open(recipe, store=store, **where).shelf.find(str(name))
    opened = Store.open(store or ".corpus")
    found, failures = [], []
    for shelf in shelves(opened):
        try:
            found.append(shelf.find(str(name)))
        except StoreError as error:
            failures.append(str(error))
    if len(found) == 1:
        return found[0]
    if found:
        raise StoreError(f"Several recipes in {opened.root} have a release `{name}`. Add --recipe.")
    unknown = f"`{name}` is no release's folder, and {opened.root} holds no releases. Add --recipe."
    raise StoreError("\n".join(failures) or unknown)


def is_blocked(release: Release) -> bool:
    return any(check["blocking"] for check in release.report["checks"])


def listing(shelf: Shelf) -> list[dict[str, Any]]:
    """Newest first."""
    current = shelf.current()
    return [
        {
            "version": release.version,
            "date": release.config["date"],
            "current": release == current,
            "blocked": is_blocked(release),
            **release.config["counts"],
            "size": sum(facts["bytes"] for facts in release.config["files"].values()),
            "release": str(release.path),
        }
        for release in reversed(shelf.releases())
    ]


def roll_back(shelf: Shelf, version: str | None) -> Release:
    """Point `current` at a release; by default the newest before it that no check blocked."""
    if version:
        target = shelf.find(version)
    else:
        releases = shelf.releases()
        earlier = [
            r for r in releases[: releases.index(shelf.find("current"))] if not is_blocked(r)
        ]
        if not earlier:
            raise StoreError(f"`{shelf.name}` has no release before its current one.")
        target = earlier[-1]
    if not target.is_whole():
        raise StoreError(f"{target.path} lacks files; `corpus verify` lists them.")
    shelf.make_current(target.version)
    return target
