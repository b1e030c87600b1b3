"""Counting weighted phrases, by a trie of unit hashes."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import TEXT
from corpus_platform.core.compiled import F32, I32, I64, U32, U64, kernel, subroutine
from corpus_platform.core.errors import RecipeError
from corpus_platform.core.hashing import GOLDEN
from corpus_platform.text.tables import DIGIT
from corpus_platform.text.units import Units, split_units

_NUMBER = np.uint64(1)
# A phrase counts in full once, and by half for each of its next repeats.
_MAX_COUNT = 3


@dataclass(frozen=True)
class Keywords:
    keys: U64
    rows: I32
    """For each slot its phrase's row of `weights`; 0, a row of zeros, for a mere prefix."""
    weights: F32
    width: int

    @classmethod
    def of(cls, columns: list[dict[str, float]]) -> Keywords:
        """Each column has its phrases and their weights. A number in a phrase matches any."""
        phrases = [(n, *entry) for n, column in enumerate(columns) for entry in column.items()]
        units = split_units(pa.array([phrase for _, phrase, _ in phrases], TEXT))
        tokens = np.where(units.kinds == 1 << DIGIT, _NUMBER, units.hashes).tolist()
        weights, rows = np.zeros((len(phrases) + 1, len(columns)), np.float32), dict[int, int]()
        offsets = units.offsets.tolist()
        for place, (column, phrase, weight) in enumerate(phrases):
            if offsets[place] == offsets[place + 1]:
                raise RecipeError(f"quality.domains: the keyword `{phrase}` holds no word.")
            key = 0
            for token in tokens[offsets[place] : offsets[place + 1]]:
                rows.setdefault(key := (key + token) * int(GOLDEN) % 2**64, 0)
            rows[key] = rows[key] or place + 1
            weights[rows[key], column] = weight
        size = 1 << (8 * len(rows) + 8).bit_length()
        keys, slots = _fill(np.array(list(rows), np.uint64), size)
        by_slot = np.zeros(size, np.int32)
        by_slot[slots] = list(rows.values())
        return cls(keys, by_slot, weights.ravel(), len(columns))

    def evidence(self, units: Units) -> F32:
        """A row per document, and a column for each of the columns."""
        found = _count(
            units.hashes, units.kinds, units.offsets, self.keys, self.rows, self.weights, self.width
        )
        return found.reshape(-1, self.width)


@subroutine
def _slot(keys: Any, key: Any) -> Any:
    mask = np.uint64(len(keys) - 1)
    at = key >> np.uint64(32) & mask
    while keys[at] and keys[at] != key:
        at = at + np.uint64(1) & mask
    return at


@kernel
def _fill(wanted: U64, size: int) -> tuple[U64, I64]:
    keys, slots = np.zeros(size, np.uint64), np.empty(len(wanted), np.int64)
    for place, key in enumerate(wanted):
        slots[place] = _slot(keys, key)
        keys[slots[place]] = key
    return keys, slots


@kernel
def _count(
    hashes: U64, kinds: U32, offsets: I64, keys: U64, rows: I32, weights: F32, width: int
) -> F32:
    evidence, matrix = np.zeros((len(offsets) - 1, width), np.float32), weights.reshape(-1, width)
    last_doc, counts = np.full(len(matrix), -1), np.zeros(len(matrix), np.int64)
    for doc in range(len(evidence)):
        end = np.uint64(offsets[doc + 1])
        for start in range(np.uint64(offsets[doc]), end):
            key = np.uint64(0)
            for unit in range(start, end):
                key = (key + (_NUMBER if kinds[unit] == 1 << DIGIT else hashes[unit])) * GOLDEN
                at = _slot(keys, key)
                if not keys[at]:
                    break
                row = rows[at]
                if row:
                    counts[row] = 1 + counts[row] * (last_doc[row] == doc)
                    last_doc[row] = doc
                    share = 1.0 if counts[row] == 1 else 0.5 * (counts[row] <= _MAX_COUNT)
                    for column in range(width):
                        evidence[doc, column] += share * matrix[row, column]
    return evidence.ravel()
