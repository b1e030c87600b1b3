"""Folding Traditional Chinese into Simplified, character by character, for matching only."""

import functools
import importlib.metadata

import numpy as np

from corpus_platform.core.compiled import U32
from corpus_platform.text.tables import CLASS_SHIFT, FOLD_MASK, cached_table, character_table

_HAN = range(0x3400, 0xA000)


@functools.cache
def to_simplified() -> dict[int, int]:
    """For `str.translate`."""
    import opencc

    # One per line, so that no phrase decides how a character is read.
    converted = opencc.OpenCC("t2s").convert("\n".join(map(chr, _HAN))).split("\n")
    pairs = zip(_HAN, converted, strict=True)
    return {point: ord(char) for point, char in pairs if len(char) == 1 and ord(char) != point}


@functools.cache
def simplified_table() -> U32:
    """`character_table()`, with each Traditional character folded to its Simplified form."""
    return cached_table(f"simplified-{importlib.metadata.version('opencc')}", _make_table)


def _make_table() -> U32:
    table = character_table().copy()
    old, new = np.array(list(to_simplified().items()), np.uint32).T
    table[old] = table[old] >> CLASS_SHIFT << CLASS_SHIFT | table[new] & FOLD_MASK
    return table
