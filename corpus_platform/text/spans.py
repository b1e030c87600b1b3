"""Spans of bytes to cut from documents: one list per document, of start, end, start, end..."""

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import Column, numbers, offsets_of, text_array, text_buffers, whole
from corpus_platform.core.compiled import I64, U8

_DOCUMENT_SHIFT = 32


def span_lists(count: int, documents: I64, starts: I64, ends: I64) -> pa.Array:
    """A list for each of `count` documents, from spans in any order. Those that touch merge."""
    opens, closes = (np.sort(documents << _DOCUMENT_SHIFT | edge) for edge in (starts, ends))
    is_first = np.ones(len(opens), np.bool_)
    is_first[1:] = opens[1:] > closes[:-1]
    edges = np.column_stack([opens[is_first], closes[np.roll(is_first, -1)]]).ravel()
    offsets = offsets_of(np.bincount(edges >> _DOCUMENT_SHIFT, minlength=count))
    return pa.ListArray.from_arrays(offsets.astype(np.int32), edges & (1 << _DOCUMENT_SHIFT) - 1)


def flat_spans(lists: Column) -> tuple[I64, I64, I64]:
    """The reverse of `span_lists`."""
    array = whole(lists)
    edges = numbers(array.flatten())
    return numbers(array.value_parent_indices())[::2], edges[::2], edges[1::2]


def cut_bytes(lists: Column) -> I64:
    documents, starts, ends = flat_spans(lists)
    return np.bincount(documents, ends - starts, len(lists)).astype(np.int64)


def cut(texts: Column, lists: Column) -> Column:
    """The texts without their spans."""
    documents, starts, ends = flat_spans(lists)
    if not len(documents):
        return texts
    data, offsets = text_buffers(texts)
    kept = _without(data, offsets[documents] + starts, offsets[documents] + ends)
    return text_array(kept, offsets - offsets_of(cut_bytes(lists)))


def _without(data: U8, starts: I64, ends: I64) -> U8:
    view = data.data
    pieces = zip([0, *ends.tolist()], [*starts.tolist(), len(data)], strict=True)
    return np.frombuffer(b"".join([view[start:end] for start, end in pieces]), np.uint8)
