import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.core.compiled import U8, kernel
from corpus_platform.text.scanning import (
    BLOCK,
    byte_ranges,
    count_marks,
    first_in,
    marks_below,
    marks_in,
)

RANGES = byte_ranges(b"\n", b"09", b"\xf0\xff")


@kernel
def search(data: U8, at: int) -> int:
    return first_in(data, at, RANGES)


@kernel
def count(data: U8, at: int, limit: int) -> int:
    return count_marks(marks_in(data, at, RANGES) & marks_below(limit))


@given(st.lists(st.sampled_from(b"a\n5\xff"), max_size=90), st.integers(0, 99), st.integers(0, 70))
def test_marks_end_with_the_block_the_data_or_the_limit(data, at, limit):
    padded = np.array([*data, *b"\n" * 2 * BLOCK], np.uint8)
    seen = data[at : at + min(limit, BLOCK)]
    assert count(padded[: len(data)], at, limit) == len(seen) - seen.count(ord("a"))


@given(st.integers(0, 100), st.binary(max_size=70), st.integers(0, 170))
def test_the_search_agrees_with_a_pattern(plain, rest, at):
    data = b"a" * plain + rest
    at = min(at, len(data))
    expected = re.compile(rb"[\n0-9\xf0-\xff]|\Z").search(data, at).start()
    # What follows the array's end must not be found.
    padded = np.frombuffer(data + b"a" + b"\n" * BLOCK, np.uint8)
    assert search(padded[: len(data)], at) == expected
