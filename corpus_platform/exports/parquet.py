"""Packed rows as Parquet."""

import pyarrow as pa
import pyarrow.parquet as pq

_ROW_GROUP_TOKENS = 1 << 20
# Ids that cannot be null are written three times as fast.
_IDS = pa.field("input_ids", pa.list_(pa.field("element", pa.int32(), nullable=False)), False)


def encode_parquet(rows: pa.Table, seq_len: int) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    pq.write_table(
        rows.set_column(0, _IDS, rows["input_ids"].cast(_IDS.type)),
        sink,
        row_group_size=max(1, _ROW_GROUP_TOKENS // seq_len),
        compression="zstd",
        compression_level=-5,
        # Apart from the others, the high bytes of ids compress to nothing at almost no cost.
        column_encoding={"input_ids.list.element": "BYTE_STREAM_SPLIT"},
        use_dictionary=False,
        write_statistics=False,
        write_batch_size=1 << 16,
    )
    return sink.getvalue()
