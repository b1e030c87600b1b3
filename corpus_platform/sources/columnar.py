"""Parquet and Arrow."""

import io
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from corpus_platform.core.arrays import BATCH_BYTES
from corpus_platform.sources.fields import distinct_names
from corpus_platform.sources.records import Records, Unreadable

_CAUSES: dict[type, str] = {
    UnicodeDecodeError: "invalid UTF-8",
    OverflowError: "a date out of range",
}


def read_parquet(stream: IO[bytes]) -> Records:
    file = pq.ParquetFile(
        stream, buffer_size=BATCH_BYTES, pre_buffer=False, page_checksum_verification=True
    )
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    return _numbered(
        batch
        for index, group in enumerate(groups)
        for batch in file.iter_batches(
            _rows(group.num_rows, group.total_byte_size), row_groups=[index], use_threads=False
        )
    )


def read_arrow(stream: IO[bytes]) -> Records:
    """Both the file format and the stream format, which `datasets` saves."""
    is_file = stream.read(6) == b"ARROW1"
    size = stream.seek(0, io.SEEK_END)
    stream.seek(0)
    options = pa.ipc.IpcReadOptions(use_threads=False)
    if is_file:
        file = pa.ipc.open_file(stream, options=options)
        batches = map(file.get_batch, range(file.num_record_batches))
    else:
        # A damaged length would otherwise be asked of Python's file, which allocates it first.
        bounded = pa.PythonFile(stream, "r").get_stream(0, size)
        batches = pa.ipc.open_stream(bounded, options=options)
    return _numbered(part for batch in batches for part in _parts(batch))


def _parts(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    # The format has no checksum, and Arrow would follow a damaged offset out of its buffer.
    batch.validate(full=True)
    rows = _rows(len(batch), batch.nbytes)
    return (batch.slice(start, rows) for start in range(0, len(batch), rows))


def _rows(rows: int, size: int) -> int:
    return max(1, min(4096, BATCH_BYTES * rows // max(1, size)))


def _numbered(batches: Iterator[pa.RecordBatch]) -> Records:
    named = (batch.rename_columns(distinct_names(batch.column_names)) for batch in batches)
    return enumerate(chain.from_iterable(map(_records, named)), 1)


def _records(batch: pa.RecordBatch) -> list[Any]:
    try:
        records: list[Any] = batch.to_pylist()
    except (ValueError, OverflowError, KeyError) as error:
        if len(batch) > 1:
            return [record for row in range(len(batch)) for record in _records(batch.slice(row, 1))]
        usual = f"a value cannot be read ({error!r:.120})"
        return [Unreadable(_CAUSES.get(type(error), usual), batch.nbytes)]
    return records
