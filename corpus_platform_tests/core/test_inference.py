import pytest
from hypothesis import given
from hypothesis import strategies as st

pytestmark = pytest.mark.torch


@given(st.lists(st.integers(0, 1500), max_size=40))
def test_batches_hold_each_row_once_and_little_padding(lengths):
    from corpus_platform.core.inference import PADDING, padded_batches

    rows, found = [[place] * length for place, length in enumerate(lengths)], []
    for places, ids in padded_batches(rows, "cpu"):
        assert len(places) == 1 or ids.numel() <= 1024
        assert (ids == PADDING).sum() <= 0.05 * ids.numel() + 4 * len(places)
        found += zip(places, (line[line != PADDING].tolist() for line in ids), strict=True)
    assert sorted(found) == list(enumerate(rows))


def test_onednn_gives_the_same_products_on_any_processor(monkeypatch):
    import torch

    from corpus_platform.core import inference

    monkeypatch.setattr(inference, "_WANTS_ONEDNN", torch.backends.mkldnn.is_available())
    torch.manual_seed(0)
    inputs, weight, bias = torch.randn(3, 5, 16), torch.randn(7, 16), torch.randn(7)
    torch.testing.assert_close(inference.product(inputs, weight, bias), inputs @ weight.T + bias)
