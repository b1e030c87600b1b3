import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.store.tables import decode_table, encode_table


def encoded(table, compress=False):
    return b"".join(encode_table("table.arrow", table, compress=compress))


def table_of(texts):
    sizes = np.array([len(text) for text in texts], np.uint8)
    return pa.table({"text": pa.array(texts, pa.large_string()), "size": sizes})


@given(st.lists(st.text(max_size=30), min_size=1), st.booleans())
def test_a_slice_is_stored_without_its_neighbours(texts, compress):
    sliced = table_of(["secret", *texts, "secret"]).slice(1, len(texts))
    data = encoded(sliced, compress)
    assert data == encoded(table_of(texts), compress)
    assert decode_table("table.arrow", pa.py_buffer(data), None) == table_of(texts)


def test_nulls_are_refused_since_anything_may_lie_under_them():
    with pytest.raises(TypeError, match="nulls"):
        encoded(pa.table({"size": [1, None]}))
