"""Where a build's ledger and packed rows are, so that a question need not plan the build again."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from corpus_platform.core.hashing import digest_value
from corpus_platform.store.store import Store
from corpus_platform.store.stored import Stored

FORMAT = 1


@dataclass(frozen=True)
class ShardFiles:
    source: str
    name: str
    sidecars: dict[str, Stored]
    """By role. Where two hold a column, the later one has the last word."""
    raw_text: Stored
    text: Stored
    selection: Stored


@dataclass(frozen=True)
class Rules:
    source: str
    language: str
    domain: str
    bounds: dict[str, dict[str, int | float | None]]


@dataclass(frozen=True)
class Hand:
    """A run of shards, and tables of the `shard`, `row`, `lot` and `place` of each packed piece."""

    first: int
    end: int
    pieces: list[Stored]


@dataclass(frozen=True)
class PackedFile:
    name: str
    """Within the release."""
    lot: int
    first_place: int


@dataclass(frozen=True)
class Catalog:
    shards: list[ShardFiles]
    rules: list[Rules]
    release: str | None
    """Its folder. None until it is built, and then nothing is packed either."""
    hands: list[Hand]
    packed: list[PackedFile]


def remember_catalog(store: Store, recipe: Path, written: str, catalog: Catalog) -> None:
    """Each recipe file has one: that of its last build. `written` digests what it then said."""
    header = _header(store, written)
    note = {"of": header, "catalog": TypeAdapter(Catalog).dump_python(catalog, mode="json")}
    if note != store.note(_note(recipe)):
        store.write_note(_note(recipe), note)


def recall_catalog(store: Store, recipe: Path, written: str) -> Catalog | None:
    note = store.note(_note(recipe))
    if not note or note["of"] != _header(store, written):
        return None
    return TypeAdapter(Catalog).validate_python(note["catalog"])


def _note(recipe: Path) -> str:
    return f"catalogs/{digest_value(str(recipe.resolve()))}"


def _header(store: Store, written: str) -> list[object]:
    """A copy of a store must not lead to the files of the original."""
    return [FORMAT, str(store.root), written]
