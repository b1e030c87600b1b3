import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.quality.metrics import rate_with_interval, roc_auc


@given(st.lists(st.integers(0, 5), min_size=1), st.lists(st.integers(0, 5), min_size=1))
def test_roc_auc_counts_pairs(good, bad):
    pairs = [(a > b) + (a == b) / 2 for a in good for b in bad]
    found = roc_auc(np.array(good + bad), np.arange(len(good + bad)) < len(good))
    assert found == pytest.approx(np.mean(pairs))


def test_no_fault_in_300_still_leaves_room_for_one_percent():
    assert rate_with_interval(np.zeros(300, bool), np.ones(300)) == pytest.approx(
        (0, 0, 0.01264), abs=1e-5
    )
    assert rate_with_interval(np.arange(100) < 10, np.ones(100)) == pytest.approx(
        (0.1, 0.0552, 0.1744), abs=1e-4
    )
