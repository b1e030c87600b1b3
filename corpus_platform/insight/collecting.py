"""Freeing what no kept release and no current plan needs."""

import functools
import shutil
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.errors import StoreError
from corpus_platform.core.files import draft_beside
from corpus_platform.engines.processes import ProcessPool
from corpus_platform.insight.ledger import Ledger
from corpus_platform.insight.versions import shelves
from corpus_platform.stages import building, provenance
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.purging import REASON, add_purged
from corpus_platform.stages.runner import Observer, Runner
from corpus_platform.store.releases import Release
from corpus_platform.store.store import Store
from corpus_platform.store.stored import Stored


@dataclass(frozen=True)
class Garbage:
    releases: list[Release]
    outputs: list[Path]
    """Task folders, and drafts that killed builds left."""

    def describe(self) -> dict[str, object]:
        return {
            "releases": [str(release.path) for release in self.releases],
            "tasks": dict(Counter(folder.parent.name for folder in self.outputs)),
            "bytes": _bytes_freed([*(release.path for release in self.releases), *self.outputs]),
        }


def collect(graph: Graph, *, keep: int | None, purge: bool, delete: bool) -> dict[str, Any]:
    """Holds the store alone, so that no build is between writing an output and using it."""
    if not graph.store.root.is_dir():
        raise StoreError(f"There is no store at {graph.store.root}.")
    taken_down = _taken_down(graph) if purge else []
    if taken_down and delete:
        # Reading again without their text leaves every output that held it unneeded.
        add_purged(graph.store, taken_down)
        building.build(graph.fresh(), ProcessPool(), Observer())
    with graph.store.in_use(alone=True):
        doomed = _old_releases(graph, keep) + _releases_holding(graph.store, taken_down)
        garbage = _find_garbage(graph.fresh(), list(dict.fromkeys(doomed)))
        result = garbage.describe() | {"purged": len(taken_down), "deleted": delete}
        if delete:
            _delete(graph.store, garbage)
    return result


def _taken_down(graph: Graph) -> list[tuple[str, str, str]]:
    return [
        (row["source"], row["file"], row["id"])
        for table in Ledger(graph).tables(["source", "file", "id", "drop_reason"])
        for row in table.filter(pc.equal(table["drop_reason"], REASON)).to_pylist()
    ]


def _releases_holding(store: Store, records: list[tuple[str, str, str]]) -> list[Release]:
    """Those of any recipe whose own files or stored inputs still have the text of these records."""
    ids = pa.array([identity for *_, identity in records], pa.string())

    @functools.cache
    def has_text(file: Stored) -> bool:
        table = file.table(["id", "raw_drop"])
        is_blank = pc.equal(table["raw_drop"], REASON).fill_null(False)
        return bool(pc.any(pc.and_not(pc.is_in(table["id"], ids), is_blank)).as_py())

    releases = (
        (release for shelf in shelves(store) for release in shelf.releases()) if records else ()
    )
    return [r for r in releases if any(has_text(books.records) for books in provenance.books_of(r))]


def _old_releases(graph: Graph, keep: int | None) -> list[Release]:
    """This recipe's releases, but for `current` and the newest `keep`."""
    releases = graph.shelf.releases()
    old = [] if keep is None else releases[: max(0, len(releases) - keep)]
    return [release for release in old if release != graph.shelf.current()]


def _find_garbage(graph: Graph, doomed: list[Release]) -> Garbage:
    """Other recipes that share the store keep what their releases rest on."""
    store = graph.store
    Runner(graph).run()
    needs = [provenance.keys_in_use(graph)]
    for shelf in shelves(store):
        needs += [
            provenance.keys_of(release) for release in shelf.releases() if release not in doomed
        ]
    needed = {key for keys in needs for own in keys.values() for key in own}
    # Any lock file, anywhere, may name a trained thing.
    needed |= {store.note(f"pins/{note.stem}") for note in store.root.glob("pins/*.json")}
    unneeded = (folder for folder in store.root.glob("stages/*/*") if folder.name not in needed)
    return Garbage(doomed, sorted([*unneeded, *store.root.glob("releases/*/.*.draft")]))


def _delete(store: Store, garbage: Garbage) -> None:
    for folder in [*(release.path for release in garbage.releases), *garbage.outputs]:
        # Renamed first, so that an interruption leaves no half of anything under its own name.
        leaving = folder.rename(draft_beside(folder))
        shutil.rmtree(leaving) if leaving.is_dir() else leaving.unlink()
    for release in garbage.releases:
        (store.root / f"{provenance.note_name(release)}.json").unlink(missing_ok=True)


def _bytes_freed(folders: Iterable[Path]) -> int:
    """A file that a kept release shares is not freed."""
    statuses = [path.stat() for folder in folders for path in folder.rglob("*") if path.is_file()]
    links = Counter(status.st_ino for status in statuses)
    return sum({s.st_ino: s.st_size for s in statuses if links[s.st_ino] == s.st_nlink}.values())
