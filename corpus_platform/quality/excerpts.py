"""Bounding what a scorer reads of a long document."""

from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import Column, text_array, text_buffers
from corpus_platform.core.compiled import I64, U8, kernel, subroutine


def excerpts(texts: Column, size: int) -> pa.Array:
    """About `size` bytes of each text: its start and, since starts can mislead, its middle."""
    return text_array(*_excerpts(*text_buffers(texts), size))


@subroutine
def _character_start(text: Any, position: int) -> int:
    while text[position] & 0xC0 == 0x80:
        position -= 1
    return position


@kernel
def _excerpts(data: U8, offsets: I64, size: int) -> tuple[U8, I64]:
    kept = np.empty(min(len(data), size * len(offsets)) + 8 * len(offsets), np.uint8)
    kept_offsets, count = np.zeros(len(offsets), np.int64), 0
    for doc in range(len(offsets) - 1):
        text = data[offsets[doc] : offsets[doc + 1]]
        head, start, end = len(text), 0, 0
        if len(text) > size:
            head = _character_start(text, size * 2 // 3)
            start = _character_start(text, (head + len(text) - size // 3) // 2)
            end = _character_start(text, start + size // 3)
        for position in range(np.uint64(head)):
            kept[np.uint64(count) + position] = text[position]
        kept[count + head] = ord(" ")
        count += head + (end > start)
        for position in range(np.uint64(end - start)):
            kept[np.uint64(count) + position] = text[np.uint64(start) + position]
        count += end - start
        kept_offsets[doc + 1] = count
    return kept[:count], kept_offsets
