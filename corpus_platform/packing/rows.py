"""Moving tokens. A binary column holds the bytes of each piece's ids."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import numbers, offsets_of, text_array, text_buffers, whole
from corpus_platform.core.compiled import I64, U8, WRITABLE, kernel


def slices(data: U8, starts: I64, lengths: I64) -> pa.Array:
    """These ranges of bytes, as a binary column."""
    offsets = offsets_of(lengths)
    out = _allocate(offsets[-1])
    _copy(data, starts, offsets, offsets[:-1], out, 1, 1)
    return text_array(out, offsets, pa.large_binary())


def arrange(pieces: pa.ChunkedArray, order: I64, width: int, new_width: int) -> tuple[U8, I64]:
    """The ids of the pieces in this order, at another width, and the length of each in tokens."""
    buffers = [text_buffers(chunk) for chunk in pieces.chunks]
    lengths = np.concatenate([np.diff(offsets) for _, offsets in buffers])[order] // width
    targets = np.empty(len(order), np.int64)
    targets[order] = offsets_of(lengths)[:-1]
    out, first = _allocate(lengths.sum() * new_width), 0
    for data, offsets in buffers:
        own = targets[first : (first := first + len(offsets) - 1)]
        _copy(data, offsets[:-1] // width, offsets // width, own, out, width, new_width)
    return out, lengths


def fill_rows(pieces: pa.Table, order: I64, width: int, most: int) -> Iterator[pa.Table]:
    """Rows without padding, `most` at a time, from pieces: `tokens`, `id`, `start`, `opens_row`."""
    data, offsets = text_buffers(pieces["tokens"])
    firsts, lengths = (offsets[:-1] // width)[order], np.diff(offsets)[order] // width
    bounds = np.append(np.flatnonzero(numbers(pieces["opens_row"])[order]), len(order))
    columns = {
        "seq_lengths": pa.array(lengths.astype(np.int32)),
        "doc_ids": whole(pieces["id"]).take(order),
        "doc_offsets": pa.array(numbers(pieces["start"])[order].astype(np.int32)),
    }
    for row in range(0, len(bounds) - 1, most):
        rows = bounds[row : row + most + 1]
        own, starts = slice(rows[0], rows[-1]), (rows - rows[0]).astype(np.int32)
        targets = offsets_of(lengths[own])
        ids = _allocate(4 * targets[-1])
        _copy(data, firsts[own], targets, targets[:-1], ids, width, 4)
        yield pa.table(
            {
                "input_ids": pa.ListArray.from_arrays(
                    targets[starts].astype(np.int32), ids.view("i4")
                )
            }
            | {name: pa.ListArray.from_arrays(starts, each[own]) for name, each in columns.items()}
        )


def _allocate(size: int) -> U8:
    """From Arrow's pool, which reuses pages; fresh ones cost more than the copy."""
    return np.frombuffer(pa.allocate_buffer(int(size)), np.uint8)


@kernel
def _copy(
    data: U8,
    starts: I64,
    offsets: I64,
    targets: I64,
    out: Annotated[U8, WRITABLE],
    width: int,
    new_width: int,
) -> None:
    """Piece `n` has `offsets[n + 1] - offsets[n]` items. Widths are equal, or 2 and 4."""
    for piece in range(len(starts)):
        count = offsets[piece + 1] - offsets[piece]
        source = data[starts[piece] * width :][: count * width]
        target = out[targets[piece] * new_width :][: count * new_width]
        if width == new_width:
            for index in range(len(source)):
                target[index] = source[index]
        else:
            narrow, wide = source.view(np.uint16), target.view(np.uint32)
            for index in range(len(narrow)):
                wide[index] = narrow[index]
