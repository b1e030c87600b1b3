"""Packed rows as Parquet."""

import pyarrow as pa
import pyarrow.parquet as pq

_ROW_GROUP_TOKENS = 1 << 21


def encode_parquet(rows: pa.Table, seq_len: int) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    pq.write_table(
        rows,
        sink,
        row_group_size=max(1, _ROW_GROUP_TOKENS // seq_len),
        compression="zstd",
        compression_level=1,
        use_dictionary=False,
        write_statistics=False,
    )
    return sink.getvalue()
