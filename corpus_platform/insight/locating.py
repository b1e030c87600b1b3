"""From a document to its packed rows, and from a packed row to its documents."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpus_platform.core.arrays import numbers, whole
from corpus_platform.core.errors import CorpusError
from corpus_platform.store.releases import Release

_PIECE_COLUMNS = ["doc_ids", "doc_offsets", "seq_lengths"]


def _files(release: Release, split: str) -> Iterator[tuple[str, int, int]]:
    """Each Parquet file of a split, its first row's number in the split, and its rows."""
    first = 0
    for name in release.config["paths"].get("parquet", {}).get(split, []):
        yield name, first, (rows := release.config["files"][name]["rows"])
        first += rows


def _open(release: Release, name: str) -> pq.ParquetFile:
    return pq.ParquetFile((release.path / name).open("rb", buffering=0), pre_buffer=False)


def pieces_of(release: Release, identity: str) -> list[dict[str, Any]]:
    """Where a document's tokens lie. `row` counts through the split's files, from 0."""
    found = []
    for split in release.config["paths"].get("parquet", {}):
        for name, first, _ in _files(release, split):
            file = _open(release, name)
            ids = whole(file.read(["doc_ids"], use_threads=False)["doc_ids"])
            hits = np.flatnonzero(numbers(pc.equal(ids.values, identity)))
            rows = np.unique(np.searchsorted(numbers(ids.offsets), hits, "right") - 1)
            if len(rows):
                table = file.read(_PIECE_COLUMNS, use_threads=False).take(rows)
                found += [
                    {"split": split, "file": name, "row": first + row, **piece}
                    for row, columns in zip(rows.tolist(), table.to_pylist(), strict=True)
                    for piece in _pieces(columns)
                    if piece.pop("id") == identity
                ]
    return found


def pieces_in(release: Release, split: str, row: int) -> list[dict[str, Any]]:
    """The documents in one packed row."""
    files = list(_files(release, split))
    for name, first, rows in files:
        if first <= row < first + rows:
            table = _open(release, name).read(_PIECE_COLUMNS, use_threads=False)
            [columns] = table.slice(row - first, 1).to_pylist()
            return [
                {"split": split, "file": name, "row": row, **piece} for piece in _pieces(columns)
            ]
    total = sum(rows for *_, rows in files)
    raise CorpusError(f"Row {row:,} is not among the {total:,} packed rows of split `{split}`.")


def _pieces(row: dict[str, list[Any]]) -> Iterator[dict[str, Any]]:
    position = 0
    for identity, offset, length in zip(*(row[name] for name in _PIECE_COLUMNS), strict=True):
        yield {"id": identity, "position": position, "tokens": length, "doc_offset": offset}
        position += length


def rows_of_step(release: Release, step: int, batch_size: int) -> range:
    """The training rows that the loader gives all ranks at a step. Each phase starts a new step."""
    sizes = [phase["rows"] for phase in release.config.get("phases") or ()]
    first, left = 0, step
    for rows in sizes or [sum(rows for *_, rows in _files(release, "train"))]:
        if left < (steps := -(-rows // batch_size)):
            return range(first + left * batch_size, first + min((left + 1) * batch_size, rows))
        first, left = first + rows, left - steps
    raise CorpusError(f"Step {step:,} is past the {step - left:,} steps of {batch_size} rows.")
