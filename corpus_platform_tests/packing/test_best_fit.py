import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.packing.best_fit import best_fit


def row_sizes(layout):
    return sorted(np.add.reduceat(layout.lengths, layout.row_offsets[:-1]).tolist())


def plain_best_fit(lengths, seq_len):
    rows = []
    pieces = [min(seq_len, n - start) for n in lengths for start in range(0, n, seq_len)]
    for piece in sorted(pieces, reverse=True):
        fullest = max((row for row in rows if row + piece <= seq_len), default=0)
        if fullest:
            rows.remove(fullest)
        rows.append(fullest + piece)
    return sorted(rows)


@given(st.lists(st.integers(1, 500), min_size=1), st.integers(2, 200))
def test_the_kernel_agrees_with_plain_python_and_loses_nothing(lengths, seq_len):
    layout = best_fit(np.array(lengths), seq_len, seed=0)
    assert row_sizes(layout) == plain_best_fit(lengths, seq_len)
    assert np.bincount(layout.documents, layout.lengths).tolist() == lengths


def test_only_a_document_longer_than_a_row_is_split():
    layout = best_fit(np.array([19, 8, 3, 1]), 8, seed=0)
    assert row_sizes(layout) == [7, 8, 8, 8]
    assert np.bincount(layout.documents).tolist() == [3, 1, 1, 1]
