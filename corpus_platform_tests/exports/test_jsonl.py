import json
from compression import zstd

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.exports.jsonl import FIELDS, encode_jsonl

SCHEMA = pa.schema(dict.fromkeys(FIELDS, pa.string()) | {"quality_score": pa.float32()})


@given(
    st.lists(
        st.text(st.sampled_from('"\\\n\t\x00\x1f中') | st.characters(codec="utf-8")), min_size=1
    )
)
def test_the_kernel_writes_what_json_reads_back(texts):
    rows = [
        dict.fromkeys(FIELDS)
        | {
            "id": f"{n:x}",
            "text": "x" * 31 * n + t * 9,
            "url": t or None,
            "quality_score": [None, 1.0, 0.93][n % 3],
        }
        for n, t in enumerate(texts)
    ]
    encoded = encode_jsonl(pa.Table.from_pylist(rows, SCHEMA))
    lines = zstd.decompress(encoded)
    assert [json.loads(line) for line in lines.splitlines()] == rows
