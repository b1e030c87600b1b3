import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.packing.rows import arrange


@given(
    st.lists(st.lists(st.integers(0, 65_535), max_size=40), min_size=1),
    st.sampled_from([(2, 2), (2, 4), (4, 4)]),
    st.randoms(),
)
def test_pieces_are_reordered_and_widened_as_plain_python_would(pieces, widths, random):
    column = [np.array(piece, f"<u{widths[0]}").tobytes() for piece in pieces]
    chunks = pa.chunked_array([column[:2], column[2:]], pa.large_binary())
    order = random.sample(range(len(pieces)), len(pieces))
    ids, lengths = arrange(chunks, np.array(order), *widths)
    assert ids.view(f"<u{widths[1]}").tolist() == [token for n in order for token in pieces[n]]
    assert lengths.tolist() == [len(pieces[n]) for n in order]
