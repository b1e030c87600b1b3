import re

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.packing.health import classify_tokens, scan_rows


@given(st.lists(st.lists(st.integers(0, 3), min_size=1, max_size=30), min_size=1, max_size=8))
def test_the_kernels_agree_with_plain_python(pieces):
    texts = ["12", "a", "\ufffd", "。"]
    rows = pa.table(
        {
            "input_ids": pa.array(pieces, pa.list_(pa.int32())),
            "seq_lengths": [[len(p)] for p in pieces],
        }
    )
    found = scan_rows(rows, *classify_tokens(texts, []), batches=1)
    spelled, earlier = ["".join(map(str, piece)) for piece in pieces], set()
    for n, text in enumerate(spelled):
        sentences = [s for s in re.findall("[012]*3", text) if len(s) >= 8]
        assert found["digit_run"][n] == 2 * max(map(len, re.findall("0*", text)))
        assert found["odd_tokens"][n] == text.count("2")
        assert found["repeated_sentences"][n] == sum(s in earlier for s in sentences)
        earlier.update(sentences)
    assert found["counts"].tolist() == np.bincount(np.concatenate(pieces), minlength=4).tolist()
