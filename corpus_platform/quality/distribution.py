"""How scores are distributed, in a form that adds up over shards and has a bounded size."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import categories, numbers
from corpus_platform.core.compiled import F32, I64

# With more distinct values than this, neighbours count as the highest among them.
MAX_VALUES = 65_536
_SCHEMA = pa.schema(
    dict.fromkeys(("score", "language", "domain"), pa.string())
    | {"values": pa.list_(pa.float32()), "counts": pa.list_(pa.int64())}
)


@dataclass(frozen=True)
class Distribution:
    values: F32
    """Ascending."""
    counts: I64

    @classmethod
    def of(cls, parts: Iterable[Distribution]) -> Distribution:
        """Their sum. The parts' values may be in any order."""
        values, counts = map(
            np.concatenate, zip(*((p.values, p.counts) for p in parts), strict=True)
        )
        order = values.argsort(kind="stable")
        values, bits = values[order], values[order].view(np.uint32)
        while len(lasts := np.append(np.flatnonzero(np.diff(bits)), len(bits) - 1)) > MAX_VALUES:
            bits >>= 1
        return cls(values[lasts], np.diff(counts[order].cumsum()[lasts], prepend=0))

    @property
    def total(self) -> int:
        return int(self.counts.sum())

    def below_top(self, share: float) -> float:
        """The highest value once this share of the highest is gone."""
        rank = self.total - int(self.total * share + 1e-9)
        return float(self.values[np.searchsorted(self.counts.cumsum(), rank)])


# By score, language and domain.
Distributions = dict[tuple[str, str, str], Distribution]


def distributions(table: pa.Table, scores: dict[str, float]) -> Distributions:
    """Of the columns `scores`, each multiplied by its factor."""
    found = {}
    (rows, languages), (columns, domains) = map(categories, (table["language"], table["domain"]))
    groups = rows * len(domains) + columns
    for score, factor in scores.items():
        values = (numbers(table[score]) * factor).astype(np.float32)
        is_scored = ~np.isnan(values)
        for group in np.unique(groups[is_scored]).tolist():
            own = values[is_scored & (groups == group)]
            key = score, languages[group // len(domains)], domains[group % len(domains)]
            found[key] = Distribution.of([Distribution(own, np.ones(len(own), np.int64))])
    return found


def to_table(found: Distributions) -> pa.Table:
    rows = [(*key, own.values, own.counts) for key, own in sorted(found.items())]
    return pa.table(list(zip(*rows, strict=True)) or [()] * len(_SCHEMA), schema=_SCHEMA)


def add_tables(tables: Iterable[pa.Table]) -> Distributions:
    total: Distributions = {}
    for table in tables:
        for score, language, domain, values, counts in zip(*table.columns, strict=True):
            key = score.as_py(), language.as_py(), domain.as_py()
            own = Distribution(numbers(values.values), numbers(counts.values))
            total[key] = Distribution.of([total[key], own]) if key in total else own
    return total
