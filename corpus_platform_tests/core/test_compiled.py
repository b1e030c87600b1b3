import numpy as np
import pytest

from corpus_platform.core import machine_code
from corpus_platform.core.compiled import I64, Kernel


def total(values: I64) -> int:
    result = 0
    for value in values:
        result += value
    return result


@pytest.fixture
def kept(tmp_path, monkeypatch):
    monkeypatch.setattr(machine_code, "cache_folder", lambda: tmp_path)
    first = Kernel(total)
    assert first(np.arange(4)) == 6
    return first.path


def test_a_kernel_is_loaded_and_not_compiled_again(kept, monkeypatch):
    monkeypatch.delattr(Kernel, "compile")
    loaded = Kernel(total)
    assert loaded(np.arange(5)) == 10
    with pytest.raises(TypeError, match="No matching definition"):
        loaded(np.arange(5, dtype=np.int32))


def test_a_damaged_kernel_is_compiled_again(kept):
    whole = kept.read_bytes()
    kept.write_bytes(whole[:-100])
    assert Kernel(total)(np.arange(5)) == 10
    assert kept.read_bytes() != whole[:-100]
