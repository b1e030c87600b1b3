"""Tables as bytes. A file's suffix names its format.

Parquet suits columns that are small or hold nulls: equal tables give equal bytes. Arrow's own
format suits text and fingerprints, which then cost nothing to write and are read in place.
"""

from collections.abc import Iterable
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

ARROW = ".arrow"
# LZ4 reads seven times faster than zstd, for files a third larger.
_PARQUET: dict[str, Any] = {
    "compression": "lz4",
    "use_dictionary": False,
    "write_statistics": False,
    "write_batch_size": 256,
}


class _Pieces(list[Any]):
    """A sink that keeps the buffers that it is handed, and copies none."""

    closed = False
    write = list.append


def encode_table(name: str, table: pa.Table, *, compress: bool) -> list[Any]:
    """The buffers of the file."""
    if not name.endswith(ARROW):
        sink = pa.BufferOutputStream()
        pq.write_table(table, sink, **_PARQUET)
        return [sink.getvalue()]
    batches = (
        pa.record_batch(list(map(_trimmed, batch.columns)), table.schema)
        for batch in table.to_batches()
    )
    return encode_batches(table.schema, batches, compress=compress)


def encode_batches(
    schema: pa.Schema, batches: Iterable[pa.RecordBatch], *, compress: bool
) -> list[Any]:
    """The buffers of an Arrow stream, whose arrays must hold no stray bytes."""
    pieces = _Pieces()
    options = pa.ipc.IpcWriteOptions(compression="lz4" if compress else None, use_threads=False)
    with pa.ipc.new_stream(pieces, schema, options=options) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return pieces


def _trimmed(array: pa.Array) -> pa.Array:
    """Arrow writes some bytes beyond a slice's end and under nulls, which could be anything."""
    if array.null_count:
        raise TypeError(f"A column with nulls cannot be stored as {ARROW}.")
    if array.type not in (pa.large_string(), pa.large_binary()):
        return pa.concat_arrays([array])
    _, offsets, data = array.buffers()
    offsets = offsets[array.offset * 8 : (array.offset + len(array) + 1) * 8]
    end = int.from_bytes(offsets[-8:], "little")
    return pa.Array.from_buffers(array.type, len(array), [None, offsets, data[:end]])


def decode_table(name: str, content: pa.Buffer, columns: list[str] | None) -> pa.Table:
    if not name.endswith(ARROW):
        return pq.ParquetFile(pa.BufferReader(content)).read(columns, use_threads=False)
    options = pa.ipc.IpcReadOptions(use_threads=False)
    table = pa.ipc.open_stream(content, options=options).read_all()
    return (
        table if columns is None else table.select([c for c in columns if c in table.schema.names])
    )


def read_schema(name: str, file: IO[bytes]) -> pa.Schema:
    return pa.ipc.open_stream(file).schema if name.endswith(ARROW) else pq.read_schema(file)
