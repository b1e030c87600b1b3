"""A shard's books: documents and bytes by language, domain and fate."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import numbers, whole
from corpus_platform.core.errors import LedgerError

KEYS = ("language", "domain", "drop_stage", "drop_reason")
_AMOUNTS = ("documents", "raw_bytes", "bytes")

Group = dict[str, Any]


def tally(table: pa.Table, expected_rows: int | None) -> list[Group]:
    """`table` has the `KEYS`, `raw_bytes` and `bytes`. A kept document has no `drop_stage`."""
    keys = [pc.dictionary_encode(whole(table[key]), null_encoding="encode") for key in KEYS]
    combined = np.zeros(len(table), np.int64)
    for key in keys:
        combined = combined * len(key.dictionary) + numbers(key.indices)
    present = np.sort(numbers(pa.array(combined).unique()))
    group_of = np.searchsorted(present, combined)
    codes = np.unravel_index(present, [len(key.dictionary) or 1 for key in keys])
    values = [key.dictionary.take(own) for key, own in zip(keys, codes, strict=True)]
    groups: list[Group] = pa.table(values, names=KEYS).to_pylist()
    for name in _AMOUNTS:
        sums = np.bincount(group_of, None if name == "documents" else numbers(table[name]))
        for group, amount in zip(groups, sums.tolist(), strict=True):
            group[name] = int(amount)
    unexplained = [g for g in groups if (g["drop_stage"] is None) != (g["drop_reason"] is None)]
    if unexplained or total(groups, "documents") != expected_rows:
        raise LedgerError(f"{expected_rows} records came in, but the books show {groups}.")
    return groups


def total(groups: Iterable[Group], amount: str) -> int:
    return sum(group[amount] for group in groups)


def total_by(groups: Iterable[Group], key: str, amount: str = "documents") -> dict[str, int]:
    sums = Counter[str]()
    for group in groups:
        sums[group[key]] += group[amount]
    return dict(sorted(sums.items()))


def kept(groups: Iterable[Group]) -> list[Group]:
    return [group for group in groups if group["drop_stage"] is None]
