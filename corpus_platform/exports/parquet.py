"""Packed rows as Parquet."""

import io
from collections.abc import Iterable, Iterator

import pyarrow as pa
import pyarrow.parquet as pq

ROW_GROUP_TOKENS = 1 << 20
_SCHEMA = pa.schema(
    [
        # Ids that cannot be null are written three times as fast.
        pa.field("input_ids", pa.list_(pa.field("element", pa.int32(), nullable=False)), False),
        ("seq_lengths", pa.list_(pa.int32())),
        ("doc_ids", pa.list_(pa.string())),
        ("doc_offsets", pa.list_(pa.int32())),
    ]
)


def encode_parquet(groups: Iterable[pa.Table]) -> Iterator[bytes]:
    """A file with these row groups, as it is written."""
    with pq.ParquetWriter(
        sink := io.BytesIO(),
        _SCHEMA,
        compression="zstd",
        compression_level=-5,
        # Apart from the others, the high bytes of ids compress to nothing at almost no cost.
        column_encoding={"input_ids.list.element": "BYTE_STREAM_SPLIT"},
        use_dictionary=False,
        write_statistics=False,
        write_batch_size=1 << 16,
        data_page_size=1 << 18,
    ) as writer:
        for rows in groups:
            writer.write_table(rows.cast(_SCHEMA), len(rows))
            yield sink.getvalue()
            sink.truncate(sink.seek(0))
    yield sink.getvalue()
