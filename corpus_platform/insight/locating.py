"""From a document to its packed rows, and from a packed row to its documents."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from corpus_platform.core.arrays import numbers, offsets_of, whole
from corpus_platform.core.errors import CorpusError, suggest
from corpus_platform.insight.scanning import among, read_ahead
from corpus_platform.store.releases import Release

_PIECE_COLUMNS = ["doc_ids", "doc_offsets", "seq_lengths"]

Piece = dict[str, Any]


@dataclass(frozen=True)
class _Packed:
    """A Parquet file of a release."""

    release: Release
    split: str
    name: str
    rows: range
    """Counted through the split's files, from 0."""

    def holding(self, ids: list[str]) -> list[Piece]:
        with self._open() as file:
            rows = [
                start + row
                for group, start in enumerate(self._starts(file)[:-1])
                for row in _rows_with(file.read_row_group(group, ["doc_ids"], False), ids)
            ]
        return [piece for piece in self.pieces(rows) if piece["id"] in ids] if rows else []

    def pieces(self, rows: list[int]) -> list[Piece]:
        """Of these rows of the split."""
        found: list[Piece] = []
        with self._open() as file:
            starts = self._starts(file)
            groups = np.searchsorted(starts, rows, "right") - 1
            for group in np.unique(groups).tolist():
                own = np.array(rows)[groups == group]
                table = file.read_row_group(group, _PIECE_COLUMNS, False).take(own - starts[group])
                for row, columns in zip(own.tolist(), table.to_pylist(), strict=True):
                    place = {"split": self.split, "file": self.name, "row": row}
                    found += (place | piece for piece in _pieces(columns))
        return found

    @contextmanager
    def _open(self) -> Iterator[pq.ParquetFile]:
        with (self.release.path / self.name).open("rb", buffering=0) as file:
            yield pq.ParquetFile(file, pre_buffer=False)

    def _starts(self, file: pq.ParquetFile) -> list[int]:
        sizes = [file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]
        return list((self.rows.start + offsets_of(np.array(sizes, np.int64))).tolist())


def _files(release: Release, split: str) -> list[_Packed]:
    splits, first, files = release.config["paths"].get("parquet", {}), 0, []
    if not splits:
        raise CorpusError("Packed rows are read from the `parquet` export, which is turned off.")
    if split not in splits:
        raise CorpusError(f"The release has no split `{split}`. {suggest(split, splits)}")
    for name in splits[split]:
        rows = range(first, first := first + release.config["files"][name]["rows"])
        files.append(_Packed(release, split, name, rows))
    return files


def _rows_with(table: pa.Table, ids: list[str]) -> list[int]:
    lists = whole(table["doc_ids"])
    hits = among(lists.flatten(), ids)
    return sorted({*(np.searchsorted(numbers(lists.offsets), hits, "right") - 1).tolist()})


def _pieces(row: dict[str, list[Any]]) -> Iterator[Piece]:
    position = 0
    for identity, offset, length in zip(*(row[name] for name in _PIECE_COLUMNS), strict=True):
        yield {"id": identity, "position": position, "tokens": length, "doc_offset": offset}
        position += length


def pieces_of(release: Release, ids: list[str]) -> dict[str, list[Piece]]:
    """Where these documents' tokens lie."""
    splits = release.config["paths"].get("parquet", {})
    files = [file for split in splits for file in _files(release, split)]
    found: dict[str, list[Piece]] = {}
    for pieces in read_ahead(lambda file: file.holding(ids), files):
        for piece in pieces:
            found.setdefault(piece.pop("id"), []).append(piece)
    return found


def pieces_in(release: Release, split: str, *rows: int) -> list[Piece]:
    """The documents in these packed rows."""
    files = _files(release, split)
    total = sum(len(file.rows) for file in files)
    for row in (row for row in rows if row not in range(total)):
        raise CorpusError(f"Row {row:,} is not among the {total:,} packed rows of split `{split}`.")
    return [
        piece
        for file in files
        if (own := [row for row in rows if row in file.rows])
        for piece in file.pieces(own)
    ]


def rows_of_step(release: Release, step: int, batch_size: int) -> range:
    """The training rows that the loader gives all ranks at a step. Each phase starts a new step."""
    sizes = [phase["rows"] for phase in release.config.get("phases") or ()]
    first, left = 0, step
    for rows in sizes or [sum(len(file.rows) for file in _files(release, "train"))]:
        if left < (steps := -(-rows // batch_size)):
            return range(first + left * batch_size, first + min((left + 1) * batch_size, rows))
        first, left = first + rows, left - steps
    raise CorpusError(f"Step {step:,} is past the {step - left:,} steps of {batch_size} rows.")
