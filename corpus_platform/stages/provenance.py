"""Which tasks made a release. It lets `diff` reopen its verdicts, and tells `gc` what to keep."""

from dataclasses import dataclass
from typing import Any

from corpus_platform.core.errors import StoreError
from corpus_platform.stages import curated
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.raw import RECORDS
from corpus_platform.store.releases import Release
from corpus_platform.store.stored import Stored

FORMAT = 1

Keys = dict[str, list[str]]


@dataclass(frozen=True)
class Books:
    """One shard's records and final verdicts."""

    source: str
    records: Stored
    verdicts: Stored


def keys_in_use(graph: Graph) -> Keys:
    return {
        stage: sorted({r.key for r in own.values()}) for stage, own in graph.receipts.items() if own
    }


def record(graph: Graph, release: Release) -> None:
    shards = [
        [shard.source, *(graph.receipt(stage, shard).key for stage in ("cleaned", "curated"))]
        for shard in graph.shards
    ]
    note = {"format": FORMAT, "keys": keys_in_use(graph), "shards": shards}
    if note != _read(release):
        graph.store.write_note(note_name(release), note)


def note_name(release: Release) -> str:
    return f"provenance/{release.shelf.name}/{release.version}"


def keys_of(release: Release) -> Keys:
    return dict((_read(release) or {}).get("keys", {}))


def books_of(release: Release) -> list[Books]:
    store, note = release.shelf.store, _read(release)
    gone = StoreError(
        f"The verdicts of release {release.version} are not in the store {store.root}."
    )
    if not note:
        raise gone
    books = []
    for source, cleaned_key, curated_key in note["shards"]:
        cleaned, final = (
            store.receipt("cleaned", cleaned_key),
            store.receipt("curated", curated_key),
        )
        if not (cleaned and final):
            raise gone
        books.append(Books(source, cleaned.files[RECORDS], final.files[curated.VERDICTS]))
    return books


def _read(release: Release) -> Any:
    return release.shelf.store.note(note_name(release))
