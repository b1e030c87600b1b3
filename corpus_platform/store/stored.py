"""A file in the store, and the receipt that names it."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from corpus_platform.core.errors import LedgerError, StoreError
from corpus_platform.core.files import place_of
from corpus_platform.core.hashing import digest_bytes, digest_value
from corpus_platform.core.s3 import S3Path
from corpus_platform.store.tables import decode_table, read_schema

RECEIPT = "receipt.json"
_CHUNK_BYTES = 8 << 20
_MAX_MAPPED_PER_BYTE = 4


class DamagedFileError(StoreError):
    """A stored file is missing, or differs from its receipt. A build makes it again."""

    def __init__(self, path: str) -> None:
        super().__init__(path)
        self.path = path

    def __str__(self) -> str:
        return f"The store's file {self.path} is missing or damaged. `corpus build` remakes it."


@dataclass(frozen=True)
class Stored:
    path: str
    digest: str
    size: int
    rows: int | None = None
    offset: int | None = None
    """Where it starts, if it is one part of the file at `path`."""

    def read(self) -> pa.Buffer:
        """All of it, checked against its digest."""
        try:
            if isinstance(place := place_of(self.path), S3Path):
                content = bytearray()
                for chunk in self._download(place):
                    content += chunk
                buffer = pa.py_buffer(memoryview(content).toreadonly())
            else:
                buffer = self._from_disk()
        except FileNotFoundError as error:
            raise self._damaged() from error
        if digest_bytes(buffer) != self.digest:
            raise self._damaged()
        return buffer

    def _from_disk(self) -> pa.Buffer:
        size = os.stat(self.path).st_size  # noqa: PTH116
        # A part keeps its whole file mapped, and an exchange's files add up to the corpus.
        is_small = self.offset is not None and self.size * _MAX_MAPPED_PER_BYTE < size
        with (pa.OSFile if is_small else pa.memory_map)(self.path) as file:
            file.seek(min(self.offset or 0, size))
            return file.read_buffer(None if self.offset is None else self.size)

    def chunks(self) -> Iterator[bytes]:
        """For what is too large to hold. Damage shows only after the last chunk."""
        place, state = place_of(self.path), xxhash.xxh3_128()
        try:
            for chunk in self._download(place) if isinstance(place, S3Path) else self._stream():
                state.update(chunk)
                yield chunk
        except FileNotFoundError as error:
            raise self._damaged() from error
        if state.hexdigest() != self.digest:
            raise self._damaged()

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        return decode_table(self.path, self.read(), None if columns is None else list(columns))

    def column(self, name: str) -> pa.ChunkedArray:
        return self.table([name])[name]

    def parquet(self) -> pq.ParquetFile:
        return pq.ParquetFile(pa.BufferReader(self.read()))

    def schema(self) -> pa.Schema:
        try:
            with place_of(self.path).open("rb", buffering=0) as file:
                return read_schema(self.path, file)
        except (OSError, pa.ArrowInvalid) as error:
            raise self._damaged() from error

    def _download(self, place: S3Path) -> Iterator[bytes]:
        return place.chunks(*() if self.offset is None else (self.offset, self.offset + self.size))

    def _stream(self) -> Iterator[bytes]:
        with pa.OSFile(self.path) as file:
            whole = self.offset is None
            part = file if whole else file.get_stream(self.offset, self.size)
            while chunk := part.read(_CHUNK_BYTES):
                yield chunk

    def _damaged(self) -> DamagedFileError:
        """Whoever finds damage withdraws the receipt, so that the next build runs its task."""
        root, _, within = self.path.rpartition("/stages/")
        with suppress(OSError, StoreError):
            (place_of("/".join([root, "stages", *within.split("/")[:2]])) / RECEIPT).unlink()
        return DamagedFileError(self.path)


@dataclass(frozen=True)
class Receipt:
    """Written last. Only a receipt means that a task is done."""

    key: str
    files: dict[str, Stored]
    stats: dict[str, Any]
    """Figures that follow from the task's inputs alone."""
    cpu_seconds: float = 0

    @property
    def digest(self) -> str:
        return digest_value({name: file.digest for name, file in sorted(self.files.items())})


def side_by_side(*tables: pa.Table) -> pa.Table:
    """Join a shard's sidecars, which hold the same rows. A later column replaces an earlier one."""
    if len({len(table) for table in tables}) > 1:
        raise LedgerError(f"A shard's files differ in rows: {[len(table) for table in tables]}.")
    return pa.table({name: table[name] for table in tables for name in table.column_names})
