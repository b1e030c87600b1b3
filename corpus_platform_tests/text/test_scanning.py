import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.core.compiled import U8, kernel
from corpus_platform.text.scanning import byte_ranges, first_in

RANGES = byte_ranges(b"\n", b"09", b"\xf0\xff")


@kernel
def search(data: U8, at: int) -> int:
    return first_in(data, at, RANGES)


@given(st.integers(0, 100), st.binary(max_size=70), st.integers(0, 170))
def test_the_search_agrees_with_a_pattern(plain, rest, at):
    data = b"a" * plain + rest
    at = min(at, len(data))
    expected = re.compile(rb"[\n0-9\xf0-\xff]|\Z").search(data, at).start()
    # What follows the array's end must not be found.
    padded = np.frombuffer(data + b"a" + b"\n" * 32, np.uint8)
    assert search(padded[: len(data)], at) == expected
