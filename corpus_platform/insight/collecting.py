"""Freeing what no kept release and no current plan needs."""

import functools
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.errors import StoreError
from corpus_platform.core.files import DRAFT, FileFacts, files_under, remove_files
from corpus_platform.core.s3 import S3Path
from corpus_platform.engines.engine import Engine
from corpus_platform.insight.ledger import Ledger
from corpus_platform.stages import building, provenance
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.purging import REASON, add_purged
from corpus_platform.stages.runner import Observer, Runner
from corpus_platform.store.publishing import Publication
from corpus_platform.store.releases import CONFIG, Release, shelves
from corpus_platform.store.store import SHIPPED, Store
from corpus_platform.store.stored import RECEIPT, Stored

_SWEPT = ("stages", "releases", SHIPPED)


@dataclass(frozen=True)
class Garbage:
    releases: list[Release]
    files: dict[str, FileFacts]
    """By path in the store: those releases, task outputs, and what killed builds left."""

    def describe(self) -> dict[str, object]:
        tasks = {tuple(name.split("/")[1:3]) for name in self.files if name.startswith("stages/")}
        return {
            "releases": [str(release.path) for release in self.releases],
            "tasks": dict(Counter(stage for stage, _ in sorted(tasks))),
            "bytes": _bytes_freed(self.files.values()),
        }


def collect(
    graph: Graph, engine: Engine, *, keep: int | None, purge: bool, delete: bool
) -> dict[str, Any]:
    """Holds the store alone, so that no build is between writing an output and using it."""
    if not graph.store.format():
        raise StoreError(f"There is no store at {graph.store.root}.")
    taken_down = _taken_down(graph) if purge else []
    if taken_down and delete:
        # Reading again without their text leaves every output that held it unneeded.
        add_purged(graph.store, taken_down)
        building.build(graph.fresh(), engine, Observer())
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
    kept = [r for shelf in shelves(store) for r in shelf.releases() if r not in doomed]
    needs += map(provenance.keys_of, kept)
    needed = {key for keys in needs for own in keys.values() for key in own}
    # Any lock file, anywhere, may name a trained thing.
    pins = (name.removesuffix(".json") for name in files_under(store.root / "pins"))
    needed |= {store.note(f"pins/{digest}") for digest in pins}
    doomed_folders = {(release.shelf.name, release.version) for release in doomed}

    def is_garbage(name: str) -> bool:
        match name.split("/"):
            case [*_, last] if last.endswith(DRAFT):
                return True
            case ["stages", _, key, _, *_]:
                return key not in needed
            case ["releases", shelf, version, _, *_]:
                # A local folder without a manifest is no draft, but perhaps a user's.
                unfinished = f"releases/{shelf}/{version}/{CONFIG}" not in files
                is_draft = version.endswith(DRAFT) or (unfinished and not store.is_local)
                return is_draft or (shelf, version) in doomed_folders
            case [top, *_]:
                return top == SHIPPED
        return False

    files = {
        f"{top}/{name}": facts
        for top in _SWEPT
        for name, facts in files_under(store.root / top).items()
    }
    return Garbage(doomed, {name: facts for name, facts in files.items() if is_garbage(name)})


def _delete(store: Store, garbage: Garbage) -> None:
    # What says that a folder is complete goes first, so that an interruption leaves no half.
    seals = {name for name in garbage.files if name.rpartition("/")[2] in (RECEIPT, CONFIG)}
    for names in (seals, garbage.files.keys() - seals):
        remove_files(store.root, names)
    for release in garbage.releases:
        (store.root / f"{provenance.note_name(release)}.json").unlink(missing_ok=True)
        Publication(release).date_file.unlink(missing_ok=True)
    if isinstance(store.root, S3Path):
        for top in _SWEPT:
            (store.root / top).abort_uploads()


def _bytes_freed(files: Collection[FileFacts]) -> int:
    """A file that a kept release shares is not freed."""
    links = Counter(facts.inode for facts in files)
    last = {facts.inode: facts.size for facts in files if links[facts.inode] == facts.links}
    last.pop(None, None)
    return sum(last.values()) + sum(facts.size for facts in files if facts.inode is None)
