"""From a document to its packed rows, and from a packed row to its documents."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from corpus_platform.core.arrays import numbers, offsets_of, whole
from corpus_platform.core.errors import CorpusError, suggest
from corpus_platform.core.files import place_of
from corpus_platform.insight.scanning import read_ahead
from corpus_platform.store.catalog import Catalog
from corpus_platform.store.releases import Release

_PIECE_COLUMNS = ["doc_ids", "doc_offsets", "seq_lengths"]
# Its place among the columns. It has a value for each piece.
_LENGTHS = 1

Piece = dict[str, Any]
# A shard's place in the catalog, and a row of it.
Place = tuple[int, int]


@dataclass(frozen=True)
class _Packed:
    """A Parquet file of a release."""

    release: Release
    split: str
    name: str
    rows: range
    """Counted through the split's files, from 0."""

    def numbered(self, wanted: list[int]) -> list[Piece]:
        """These of its pieces, counted through its rows."""
        found: list[Piece] = []
        with self._open() as file:
            starts, groups = (
                self._starts(file),
                map(file.metadata.row_group, range(file.num_row_groups)),
            )
            firsts = offsets_of(np.array([own.column(_LENGTHS).num_values for own in groups]))
            for group, own in groupby(sorted(wanted), lambda n: bisect_right(firsts, n) - 1):
                table = file.read_row_group(group, _PIECE_COLUMNS, False)
                bounds = firsts[group] + numbers(whole(table["seq_lengths"]).offsets)
                for number in own:
                    row = bisect_right(bounds, number) - 1
                    pieces = self._pieces(starts[group] + row, table.slice(row, 1).to_pylist()[0])
                    found.append(list(pieces)[number - bounds[row]])
        return found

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
                    found += self._pieces(row, columns)
        return found

    def _pieces(self, row: int, columns: dict[str, list[Any]]) -> Iterator[Piece]:
        place, position = {"split": self.split, "file": self.name, "row": row}, 0
        for identity, offset, length in zip(*map(columns.__getitem__, _PIECE_COLUMNS), strict=True):
            yield place | {
                "id": identity,
                "position": position,
                "tokens": length,
                "doc_offset": offset,
            }
            position += length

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


def release_in(catalog: Catalog) -> Release:
    if not catalog.release:
        raise CorpusError("The recipe as it stands has no release yet. Run `corpus build`.")
    return Release(place_of(catalog.release))


def pieces_of(catalog: Catalog, places: list[Place]) -> dict[str, list[Piece]]:
    """Where these documents' tokens lie, by id."""
    by_lot, found = _places_by_lot(catalog, places), defaultdict[str, list[Piece]](list)
    if not by_lot:
        return {}
    wanted = {
        own.name: [place - own.first_place for place in by_lot[own.lot]]
        for own in catalog.packed
        if own.lot in by_lot
    }
    release = release_in(catalog)
    files = [
        file for split in release.config["paths"]["parquet"] for file in _files(release, split)
    ]
    holding = (file for file in files if file.name in wanted)
    for pieces in read_ahead(lambda file: file.numbered(wanted[file.name]), holding):
        for piece in pieces:
            found[piece.pop("id")].append(piece)
    return found


def _places_by_lot(catalog: Catalog, places: list[Place]) -> dict[int, list[int]]:
    found = defaultdict[int, list[int]](list)
    for hand in catalog.hands:
        own = [(index - hand.first, row) for index, row in places if hand.first <= index < hand.end]
        for part in hand.pieces if own else ():
            table = part.table()
            shards, rows = numbers(table["shard"]), numbers(table["row"])
            is_wanted = np.any([(rows == row) & (shards == shard) for shard, row in own], 0)
            for piece in table.select(["lot", "place"]).filter(is_wanted).to_pylist():
                found[piece["lot"]].append(piece["place"])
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
