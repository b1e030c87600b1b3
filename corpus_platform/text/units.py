"""The one pass from text to units. A unit is a word, or one character of an unspaced script."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import TEXT, text_buffers
from corpus_platform.core.compiled import I32, I64, U8, U32, U64, I64Matrix, kernel, subroutine
from corpus_platform.core.hashing import GOLDEN
from corpus_platform.text.tables import (
    CLASS_SHIFT,
    CLASSES,
    DIGIT,
    FOLD_MASK,
    HAN,
    character_table,
)
from corpus_platform.text.utf8 import decode_at


@dataclass(frozen=True)
class Units:
    """A batch of documents as characters and units. Positions count characters in the batch."""

    texts: pa.Array
    points: U32
    classes: U8
    point_offsets: I64
    """Document `d` is `points[point_offsets[d]:point_offsets[d + 1]]`."""
    class_counts: I64Matrix
    """Characters per document and class."""
    hashes: U64
    """Equal for units that differ only in case or width."""
    starts: I32
    ends: I32
    kinds: U32
    """The classes of a unit's characters, as bits."""
    offsets: I64
    """Document `d` has the units `offsets[d]:offsets[d + 1]`."""

    def __len__(self) -> int:
        return len(self.texts)

    def count(self, class_bits: int) -> I64:
        """Characters per document in any of these classes."""
        chosen: I64 = class_bits >> np.arange(CLASSES) & 1
        return self.class_counts @ chosen


def split_units(texts: pa.Array, table: U32 | None = None) -> Units:
    """`table` stands in for `character_table()`, to fold characters in another way."""
    table = character_table() if table is None else table
    return Units(texts, *_split(*text_buffers(texts), table))


def unit_hashes(words: str) -> U64:
    return split_units(pa.array([words], TEXT)).hashes


@kernel
def _split(
    data: U8, byte_offsets: I64, table: U32
) -> tuple[U32, U8, I64, I64Matrix, U64, I32, I32, U32, I64]:
    documents = len(byte_offsets) - 1
    room = len(data) + 1
    points, classes = np.empty(room, np.uint32), np.empty(room, np.uint8)
    # Two one-byte units need a byte between them, unless a document ends there.
    room = len(data) // 2 + documents + 2
    hashes, kinds = np.empty(room, np.uint64), np.empty(room, np.uint32)
    starts, ends = np.empty(room, np.int32), np.empty(room, np.int32)
    point_offsets, offsets = np.zeros(documents + 1, np.int64), np.zeros(documents + 1, np.int64)
    class_counts = np.zeros((documents, CLASSES), np.int64)
    chars = units = 0
    for doc in range(documents):
        text = data[byte_offsets[doc] : byte_offsets[doc + 1]]
        chars, units = _split_one(
            text,
            table,
            points,
            classes,
            class_counts[doc],
            hashes,
            starts,
            ends,
            kinds,
            chars,
            units,
        )
        point_offsets[doc + 1], offsets[doc + 1] = chars, units
    return (
        points[:chars], classes[:chars], point_offsets, class_counts,
        hashes[:units], starts[:units], ends[:units], kinds[:units], offsets,
    )  # fmt: skip


@subroutine
def _split_one(
    text: U8, table: U32, points: Any, classes: Any, counts: Any,
    hashes: Any, starts: Any, ends: Any, kinds: Any, chars: int, units: int,
) -> tuple[int, int]:  # fmt: skip
    """Word ends are unpredictable, so the open unit is always written, with no branch."""
    state, bits, start, position = np.uint64(0), 0, chars, 0
    previous = 0
    while position < len(text):
        point, width = decode_at(text, position)
        position += width
        entry = table[np.uint64(point)]
        kind = entry >> CLASS_SHIFT
        points[np.uint64(chars)], classes[np.uint64(chars)] = point, kind
        counts[np.uint64(kind)] += 1
        goes_on = (kind >= DIGIT) & (kind < HAN) & (previous >= DIGIT) & (previous < HAN)
        units += (previous >= DIGIT) & (not goes_on)
        carry: Any = -np.int64(goes_on)
        state = ((state & np.uint64(carry)) ^ np.uint64(entry & FOLD_MASK)) * GOLDEN
        state ^= state >> np.uint64(29)
        bits = bits & carry | 1 << kind
        start = start & carry | chars & ~carry
        chars += 1
        at = np.uint64(units)
        hashes[at], kinds[at], starts[at], ends[at] = state, bits, start, chars
        previous = kind
    return chars, units + (previous >= DIGIT)
