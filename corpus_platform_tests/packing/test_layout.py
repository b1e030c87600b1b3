import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.packing.layout import Shuffle, best_fit, concatenate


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


@given(st.lists(st.integers(1, 500), min_size=1), st.integers(2, 200))
def test_concatenation_fills_every_row_but_the_last(lengths, seq_len):
    layout = concatenate(np.array(lengths), seq_len)
    full, rest = divmod(sum(lengths), seq_len)
    assert row_sizes(layout) == [rest] * bool(rest) + [seq_len] * full
    pieces = zip(layout.documents, layout.starts, layout.lengths, strict=True)
    assert [(d, at) for d, start, n in pieces for at in range(start, start + n)] == [
        (d, at) for d, n in enumerate(lengths) for at in range(n)
    ]


@pytest.mark.parametrize("copies", [2, 3, 7])
def test_copies_stay_apart_at_almost_no_cost_in_rows(copies):
    random = np.random.default_rng(copies)
    originals = random.lognormal(5.5, 1.2, 4000).astype(np.int64) + 1
    lengths = np.tile(originals, copies)
    positions = (np.arange(copies)[:, None] + random.random(len(originals))).ravel() / copies
    layout = best_fit(lengths, 1024, 0, Shuffle(positions, 0 * lengths, copies))
    rows = len(layout.row_offsets) - 1
    assert rows <= 1.005 * (len(best_fit(lengths, 1024, 0).row_offsets) - 1)
    assert max(row_sizes(layout)) <= 1024
    assert np.bincount(layout.documents, layout.lengths).tolist() == lengths.tolist()
    row_of = np.repeat(np.arange(rows), np.diff(layout.row_offsets))
    order = np.lexsort((row_of, layout.starts, layout.documents % len(originals)))
    assert np.diff(row_of[order].reshape(-1, copies)).min() > rows / copies / 5
