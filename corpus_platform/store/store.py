"""The store: task outputs under their keys, and small notes."""

import os
from collections import deque
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
import xxhash

from corpus_platform.core.errors import StoreError
from corpus_platform.core.files import Place, drafting, for_each, place_of, write_atomically
from corpus_platform.core.hashing import digest_bytes
from corpus_platform.core.s3 import S3Path
from corpus_platform.store.locks import holding
from corpus_platform.store.stored import RECEIPT, DamagedFileError, Receipt, Stored
from corpus_platform.store.tables import encode_table

FORMAT = 1
SHIPPED = "shipped"
"""The folder for copies of local files that remote workers need. `gc` empties it."""


@dataclass(frozen=True)
class Store:
    root: Place

    @classmethod
    def open(cls, location: str | os.PathLike[str] | S3Path) -> Store:
        root = place_of(location)
        if isinstance(root, Path) and "://" in str(location):
            scheme = str(location).partition("://")[0]
            raise StoreError(
                f"The store must be a folder or s3://BUCKET/PATH, not {scheme}://. "
                "AWS_ENDPOINT_URL names another S3 server."
            )
        store = cls(root.resolve() if isinstance(root, Path) else root)
        if (found := store.format() or FORMAT) > FORMAT:
            raise StoreError(
                f"{store.root} has format {found}. Upgrade corpus-platform to open it."
            )
        return store

    @classmethod
    def beside(cls, recipe: Path, instead: str | Path | None = None) -> Store:
        return cls.open(instead or recipe.parent / ".corpus")

    @property
    def is_local(self) -> bool:
        return isinstance(self.root, Path)

    def format(self) -> int | None:
        """None if nothing was ever built here."""
        with suppress(FileNotFoundError, ValueError, LookupError, TypeError):
            return int(orjson.loads((self.root / "store.json").read_bytes())["format"])
        return None

    def in_use(self, *, alone: bool = False) -> AbstractContextManager[None]:
        """Builds hold this together; `gc` holds it alone."""
        if not self.format():
            write_atomically(self.root / "store.json", orjson.dumps({"format": FORMAT}))
        return holding(self.root / "in-use", alone=alone)

    def note(self, name: str, *, vital: bool = False) -> Any:
        """A small JSON document, or None. Most only save work, so that a damaged one is absent."""
        return _read_sealed(self.root / f"{name}.json", vital=vital)

    def write_note(self, name: str, value: Any) -> None:
        write_atomically(self.root / f"{name}.json", _sealed(value))

    def receipt(self, stage: str, key: str) -> Receipt | None:
        folder = self.folder(stage, key)
        if not (found := _read_sealed(folder / RECEIPT)):
            return None
        receipt = _receipt(folder, found)
        return receipt if isinstance(folder, S3Path) or _is_intact(folder, receipt) else None

    def receipts(self, stage: str, keys: Sequence[str]) -> list[Receipt | None]:
        return for_each(self.root, lambda key: self.receipt(stage, key), keys)

    def inputs(self, stage: str, key: str) -> Any:
        """What a finished task was made from."""
        return (_read_sealed(self.folder(stage, key) / RECEIPT) or {}).get("inputs")

    def output(self, stage: str, key: str) -> Output:
        return Output(self.folder(stage, key))

    def folder(self, stage: str, key: str) -> Place:
        return self.root / f"stages/{stage}/{key}"


@dataclass(frozen=True)
class Overlay(Store):
    """Reads through to `base` and writes only to its own folder, for trying things out."""

    base: Store

    def note(self, name: str, *, vital: bool = False) -> Any:
        return super().note(name) or self.base.note(name, vital=vital)

    def receipt(self, stage: str, key: str) -> Receipt | None:
        return self.base.receipt(stage, key) or super().receipt(stage, key)

    def receipts(self, stage: str, keys: Sequence[str]) -> list[Receipt | None]:
        return for_each(self.base.root, lambda key: self.receipt(stage, key), keys)


def _sealed(value: Any) -> bytes:
    """JSON with its own digest, since a changed digit would otherwise pass for true."""
    return _seal(orjson.dumps(value))


def _seal(body: bytes) -> bytes:
    return b'{"digest":"%b","content":%b}' % (digest_bytes(body).encode(), body)


def _read_sealed(place: Place, *, vital: bool = False) -> Any:
    try:
        data = place.read_bytes()
    except FileNotFoundError:
        return None
    if data == _seal(body := data.partition(b'"content":')[2][:-1]):
        return orjson.loads(body)
    if vital:
        raise StoreError(
            f"{place} is damaged, and no build can make it again. Restore or delete it."
        )
    return None


def _receipt(folder: Place, content: dict[str, Any]) -> Receipt:
    files = {name: Stored(f"{folder}/{name}", *facts) for name, facts in content["files"].items()}
    return Receipt(folder.name, files, content["stats"], content["cpu_seconds"])


def _is_intact(folder: Path, receipt: Receipt) -> bool:
    """Only a file that was written after its receipt is read. Other damage shows on reading."""
    try:
        committed = (folder / RECEIPT).stat().st_mtime_ns
        statuses = [(file, os.stat(file.path)) for file in receipt.files.values()]  # noqa: PTH116
        if any(status.st_size != file.size for file, status in statuses):
            return False
        touched = [file for file, status in statuses if status.st_mtime_ns > committed]
        for file in touched:
            deque(file.chunks(), maxlen=0)
    except FileNotFoundError, DamagedFileError:
        return False
    if touched:
        with suppress(OSError):
            os.utime(folder / RECEIPT)
    return True


@dataclass
class Output:
    """Where one task writes. Two runs of a task write the same bytes, so they may overlap."""

    folder: Place
    files: dict[str, tuple[str, int, int | None]] = field(default_factory=dict)

    def write(self, name: str, data: bytes | pa.Buffer, rows: int | None = None) -> None:
        self.write_stream(name, [data], rows)

    def write_stream(self, name: str, chunks: Iterable[Any], rows: int | None = None) -> None:
        """Buffers one after another, without joining them in memory."""
        state, size = xxhash.xxh3_128(), 0
        with drafting(self.folder / name) as file:
            for chunk in chunks:
                state.update(chunk)
                size += file.write(chunk)
        self.files[name] = (state.hexdigest(), size, rows)

    def write_table(self, name: str, table: pa.Table | dict[str, Any]) -> None:
        table = pa.table(table) if isinstance(table, dict) else table
        self.write_stream(name, encode_table(name, table, compress=self.compresses), len(table))

    @property
    def compresses(self) -> bool:
        """Over a network, compressing costs about what it saves in sending."""
        return isinstance(self.folder, S3Path)

    def commit(self, inputs: Any, stats: dict[str, Any], cpu_seconds: float) -> Receipt:
        content = {"files": self.files, "stats": stats, "cpu_seconds": cpu_seconds}
        write_atomically(self.folder / RECEIPT, _sealed({"inputs": inputs} | content))
        # Through JSON, so that it equals the receipt that a later build reads.
        return _receipt(self.folder, orjson.loads(orjson.dumps(content)))
