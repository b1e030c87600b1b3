import io
import json

import pyarrow as pa
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.exports.jsonl import FIELDS, encode_jsonl


@given(
    st.lists(
        st.text(st.sampled_from('"\\\n\t\x00\x1f中') | st.characters(codec="utf-8")), min_size=1
    )
)
def test_the_kernel_writes_what_json_reads_back(texts):
    rows = [
        dict.fromkeys(FIELDS) | {"id": f"{n:x}", "text": t, "url": t} for n, t in enumerate(texts)
    ]
    encoded = io.BytesIO(encode_jsonl(pa.Table.from_pylist(rows)))
    lines = zstandard.ZstdDecompressor().stream_reader(encoded, read_across_frames=True).read()
    assert [json.loads(line) for line in lines.splitlines()] == rows
