"""UTF-8 inside kernels. Arrow strings are valid, so nothing is checked here."""

from typing import Any

import numpy as np

from corpus_platform.core.compiled import subroutine


@subroutine
def decode_at(data: Any, position: int) -> tuple[int, int]:
    """The code point that starts at `position`, and its width in bytes."""
    at = np.uint64(position)
    lead = np.int64(data[at])
    if lead < 0x80:
        return int(lead), 1
    second = data[at + np.uint64(1)] & 0x3F
    if lead < 0xE0:
        return (lead & 0x1F) << 6 | second, 2
    third = data[at + np.uint64(2)] & 0x3F
    if lead < 0xF0:
        return (lead & 0x0F) << 12 | second << 6 | third, 3
    return (lead & 0x07) << 18 | second << 12 | third << 6 | data[at + np.uint64(3)] & 0x3F, 4
