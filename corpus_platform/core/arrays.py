"""Moving between Arrow columns and the flat buffers that kernels read."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpus_platform.core.compiled import I64, U8

TEXT = pa.large_string()
# Smaller batches spend their time in Python, and larger ones fall out of the processor's cache.
BATCH_BYTES = 2 << 20

type Column = pa.Array | pa.ChunkedArray


def whole(column: Column) -> pa.Array:
    """One contiguous array, copied only if the column has several chunks."""
    if isinstance(column, pa.Array):
        return column
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def text_buffers(column: Column) -> tuple[U8, I64]:
    """The bytes of a string or binary column, and offsets into them that start at zero."""
    array = whole(column)
    if not len(array):
        return np.empty(0, np.uint8), np.zeros(1, np.int64)
    _, offset_buffer, data = array.buffers()
    wide = array.type in (pa.large_string(), pa.large_binary())
    offsets = np.frombuffer(offset_buffer, np.int64 if wide else np.int32)
    offsets = offsets[array.offset : array.offset + len(array) + 1].astype(np.int64)
    return np.frombuffer(data or b"", np.uint8)[offsets[0] : offsets[-1]], offsets - offsets[0]


def text_array(data: NDArray[Any], offsets: I64, kind: pa.DataType = TEXT) -> pa.Array:
    """The reverse of `text_buffers`. Offsets count bytes."""
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(kind, len(offsets) - 1, buffers)


def byte_strings(column: Column) -> Iterator[memoryview]:
    """Each value's bytes, without a copy."""
    data, offsets = text_buffers(column)
    view = data.data
    return (view[start:end] for start, end in pairwise(offsets.tolist()))


def byte_lengths(column: Column) -> I64:
    return np.diff(text_buffers(column)[1])


def offsets_of(lengths: NDArray[Any]) -> I64:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def spans_by_weight(weights: NDArray[Any], limit: int) -> Iterator[tuple[int, int]]:
    """Consecutive ranges that weigh at most `limit`, or hold a single heavier item."""
    offsets = offsets_of(weights)
    start = 0
    while start < len(weights):
        end = max(start + 1, int(np.searchsorted(offsets, offsets[start] + limit, "right")) - 1)
        yield start, end
        start = end


def text_batches(column: Column, limit: int = BATCH_BYTES) -> Iterator[pa.Array]:
    """Slices of about `limit` bytes. An empty column gives one empty slice, to carry the types."""
    if not len(column):
        yield pa.array([], column.type)
    for chunk in column.chunks if isinstance(column, pa.ChunkedArray) else [column]:
        for start, end in spans_by_weight(byte_lengths(chunk), limit):
            yield chunk.slice(start, end - start)


def replace_rows(
    texts: pa.Array, rows: Sequence[int] | I64, new: Sequence[str] | pa.Array
) -> pa.Array:
    """`texts` with the given rows replaced."""
    if not len(rows):
        return texts
    order = np.arange(len(texts))
    order[rows] = len(texts) + np.arange(len(rows))
    added = new if isinstance(new, pa.Array) else pa.array(new, texts.type)
    return pa.concat_arrays([texts, added]).take(order)


def numbers(column: Column) -> NDArray[Any]:
    """A numeric or boolean column as NumPy; nulls become NaN."""
    values: NDArray[Any] = whole(column).to_numpy(zero_copy_only=False)
    return values


def byte_matrix(column: Column) -> NDArray[np.uint8]:
    """A fixed-size binary column, one row per value."""
    array = whole(column)
    width = array.type.byte_width
    data = np.frombuffer(array.buffers()[1] or b"", np.uint8)
    return data[array.offset * width : (array.offset + len(array)) * width].reshape(-1, width)


def categories(column: Column) -> tuple[I64, list[str]]:
    """A code per row and the distinct values, of a string column without nulls."""
    encoded = whole(column).dictionary_encode()
    codes, values = numbers(encoded.indices).astype(np.int64), encoded.dictionary
    # A column that came encoded may list values that none of its rows has.
    if pa.types.is_dictionary(column.type):
        is_used = np.bincount(codes, minlength=len(values)) > 0
        if not is_used.all():
            codes, values = (is_used.cumsum() - 1)[codes], values.filter(is_used)
    return codes, values.to_pylist()


def counts_of(column: Column) -> dict[Any, int]:
    return {found["values"]: found["counts"] for found in column.value_counts().to_pylist()}


def constant(value: str | None, rows: int) -> pa.Array:
    return pa.repeat(pa.scalar(value, pa.string()), rows)
