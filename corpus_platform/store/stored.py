"""A file in the store, and the receipt that names it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from corpus_platform.core.errors import LedgerError, StoreError
from corpus_platform.core.hashing import digest_bytes, digest_value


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
    """Set for a part of a file, which has a digest and a size of its own."""

    def read(self) -> pa.Buffer:
        """The whole file or part, checked against its digest."""
        try:
            with pa.memory_map(self.path) as file:
                content = file.read_buffer()
                if self.offset is not None:
                    content = content[self.offset : self.offset + self.size]
        except FileNotFoundError as error:
            raise DamagedFileError(self.path) from error
        if digest_bytes(content) != self.digest:
            raise DamagedFileError(self.path)
        return content

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        return pq.ParquetFile(pa.BufferReader(self.read())).read(columns, use_threads=False)

    def column(self, name: str) -> pa.ChunkedArray:
        return self.table([name])[name]

    def row_group(self, index: int) -> pa.Table:
        """One part of a file from `Output.write_parts`, checked by its pages' checksums."""
        try:
            with pq.ParquetFile(self.path, page_checksum_verification=True) as file:
                return file.read_row_group(index, use_threads=False)
        except (OSError, pa.ArrowInvalid) as error:
            raise DamagedFileError(self.path) from error

    def schema(self) -> pa.Schema:
        try:
            return pq.read_schema(self.path)
        except (OSError, pa.ArrowInvalid) as error:
            raise DamagedFileError(self.path) from error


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
