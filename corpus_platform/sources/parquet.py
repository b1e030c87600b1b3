"""Parquet."""

from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from corpus_platform.core.arrays import BATCH_BYTES
from corpus_platform.sources.records import Unreadable


def read_parquet(stream: IO[bytes]) -> Iterator[tuple[int, Any]]:
    file = pq.ParquetFile(
        stream, buffer_size=BATCH_BYTES, pre_buffer=False, page_checksum_verification=True
    )
    number = 0
    for index in range(file.num_row_groups):
        group = file.metadata.row_group(index)
        rows = max(1, min(4096, BATCH_BYTES * group.num_rows // max(1, group.total_byte_size)))
        for batch in file.iter_batches(rows, row_groups=[index], use_threads=False):
            for record in _records(batch):
                number += 1
                yield number, record


def _records(batch: pa.RecordBatch) -> list[Any]:
    try:
        records: list[Any] = batch.to_pylist()
    except (UnicodeDecodeError, OverflowError) as error:
        if len(batch) > 1:
            return [record for row in range(len(batch)) for record in _records(batch.slice(row, 1))]
        cause = "invalid UTF-8" if isinstance(error, UnicodeDecodeError) else "a date out of range"
        return [Unreadable(cause, batch.nbytes)]
    return records
