"""Filling a layout with tokens."""

from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import offsets_of, text_array, text_buffers
from corpus_platform.packing.best_fit import Layout


def fill_rows(layout: Layout, tokens: pa.Array, ids: pa.Array, token_type: Any) -> pa.Table:
    """Rows without padding. `tokens` holds the bytes of each document's ids."""
    data, offsets = text_buffers(tokens)
    width = np.dtype(token_type).itemsize
    # The pieces tile the documents, so they are themselves a binary column, in another order.
    starts = offsets[layout.documents] + layout.starts * width
    by_start = starts.argsort()
    pieces = text_array(data, np.append(starts[by_start], len(data)), pa.large_binary())
    flat = text_buffers(pieces.take(by_start.argsort()))[0].view(token_type).astype(np.int32)

    def per_row(values: Any, bounds: Any = layout.row_offsets) -> pa.Array:
        return pa.ListArray.from_arrays(bounds.astype(np.int32), values)

    return pa.table(
        {
            "input_ids": per_row(flat, offsets_of(layout.lengths)[layout.row_offsets]),
            "seq_lengths": per_row(layout.lengths.astype(np.int32)),
            "doc_ids": per_row(ids.take(layout.documents)),
            "doc_offsets": per_row(layout.starts.astype(np.int32)),
        }
    )
