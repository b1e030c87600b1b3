"""The store: task outputs under their keys, and small notes."""

import fcntl
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import orjson
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from corpus_platform.core.errors import StoreError
from corpus_platform.core.files import drafting, write_atomically
from corpus_platform.core.hashing import digest_bytes
from corpus_platform.store.stored import DamagedFileError, Receipt, Stored

FORMAT = 1
_RECEIPT = "receipt.json"
# LZ4 reads seven times faster than zstd, for files a third larger.
_PARQUET: dict[str, Any] = {
    "compression": "lz4",
    "use_dictionary": False,
    "write_statistics": False,
}


@dataclass(frozen=True)
class Store:
    root: Path

    @classmethod
    def open(cls, location: str | Path) -> "Store":
        if "://" in str(location):
            raise StoreError(f"The store must be a local folder, not {location}.")
        store = cls(Path(location).expanduser().resolve())
        if (found := (store.note("store") or {}).get("format", FORMAT)) > FORMAT:
            raise StoreError(
                f"{store.root} has format {found}. Upgrade corpus-platform to open it."
            )
        return store

    def create(self) -> None:
        if not self.note("store"):
            self.write_note("store", {"format": FORMAT})

    @contextmanager
    def in_use(self, *, alone: bool = False) -> Iterator[None]:
        """Builds hold this together; `gc` holds it alone. It ends with its process."""
        self.create()
        with (self.root / "in-use").open("a") as file:
            fcntl.flock(file, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
            yield

    def note(self, name: str) -> Any:
        """A small JSON document, or None. Notes only save work, so a damaged one is absent."""
        return _read_json(self.root / f"{name}.json")

    def write_note(self, name: str, value: Any) -> None:
        write_atomically(self.root / f"{name}.json", orjson.dumps(value))

    def receipt(self, stage: str, key: str) -> Receipt | None:
        folder = self._folder(stage, key)
        if not (found := _read_json(folder / _RECEIPT)):
            return None
        files = {name: Stored(f"{folder}/{name}", *facts) for name, facts in found["files"].items()}
        return Receipt(key, files, found["stats"], found["cpu_seconds"])

    def inputs(self, stage: str, key: str) -> Any:
        """What a finished task was made from."""
        return (_read_json(self._folder(stage, key) / _RECEIPT) or {}).get("inputs")

    def output(self, stage: str, key: str) -> "Output":
        return Output(self._folder(stage, key))

    def forget(self, path: str) -> None:
        """Withdraw the receipt that names this file, so that its task runs again."""
        stage, key, *_ = Path(path).relative_to(self.root / "stages").parts
        (self._folder(stage, key) / _RECEIPT).unlink(missing_ok=True)

    def _folder(self, stage: str, key: str) -> Path:
        return self.root / "stages" / stage / key


@dataclass(frozen=True)
class Overlay(Store):
    """Reads through to `base` and writes only to its own folder, for trying things out."""

    base: Store

    def note(self, name: str) -> Any:
        return super().note(name) or self.base.note(name)

    def receipt(self, stage: str, key: str) -> Receipt | None:
        return self.base.receipt(stage, key) or super().receipt(stage, key)

    def forget(self, path: str) -> None:
        raise DamagedFileError(path)


def _read_json(path: Path) -> Any:
    try:
        return orjson.loads(path.read_bytes())
    except (FileNotFoundError, orjson.JSONDecodeError):
        return None


@dataclass
class Output:
    """Where one task writes. Two runs of a task write the same bytes, so they may overlap."""

    folder: Path
    files: dict[str, tuple[str, int, int | None]] = field(default_factory=dict)

    def write(self, name: str, data: bytes | pa.Buffer, rows: int | None = None) -> None:
        write_atomically(self.folder / name, data)
        self.files[name] = (digest_bytes(data), len(data), rows)

    def write_stream(self, name: str, chunks: Iterable[Any], rows: int | None = None) -> None:
        """Buffers one after another, without joining them in memory."""
        state, size = xxhash.xxh3_128(), 0
        with drafting(self.folder / name) as file:
            for chunk in chunks:
                state.update(chunk)
                size += file.write(chunk)
        self.files[name] = (state.hexdigest(), size, rows)

    def write_table(self, name: str, table: pa.Table | dict[str, Any]) -> None:
        table, sink = pa.table(table) if isinstance(table, dict) else table, pa.BufferOutputStream()
        pq.write_table(table, sink, write_batch_size=256, **_PARQUET)
        self.write(name, sink.getvalue(), len(table))

    def write_parts(self, name: str, schema: pa.Schema, parts: Iterable[pa.Table]) -> None:
        """One row group per part, for readers that need one part each."""
        sink = pa.BufferOutputStream()
        with pq.ParquetWriter(sink, schema, write_page_checksum=True, **_PARQUET) as writer:
            for part in parts:
                writer.write_table(part, row_group_size=max(1, len(part)))
        self.write(name, sink.getvalue())

    def commit(self, inputs: Any, stats: dict[str, Any], cpu_seconds: float) -> None:
        receipt = {
            "inputs": inputs,
            "files": self.files,
            "stats": stats,
            "cpu_seconds": cpu_seconds,
        }
        write_atomically(self.folder / _RECEIPT, orjson.dumps(receipt))
