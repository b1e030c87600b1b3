"""How scores are distributed, in a form that adds up over shards and has a bounded size."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import categories, numbers
from corpus_platform.core.compiled import F32, I64

# With more distinct values than this, neighbours count as the highest among them.
MAX_VALUES = 65_536
_SCHEMA = pa.schema(
    dict.fromkeys(("score", "language", "domain"), pa.string())
    | {"values": pa.list_(pa.float32()), "counts": pa.list_(pa.int64()), "blur": pa.int8()}
)


@dataclass(frozen=True)
class Distribution:
    values: F32
    """Ascending."""
    counts: I64
    blur: int = 0
    """How many of the values' last bits are ignored. It makes a sum the same in any grouping."""

    @classmethod
    def of(cls, parts: Collection[Distribution]) -> Distribution:
        """Their sum. The parts' values may be in any order."""
        values, counts = map(
            np.concatenate, zip(*((p.values, p.counts) for p in parts), strict=True)
        )
        order = values.argsort(kind="stable")
        values, blur = values[order], max(part.blur for part in parts)
        bits = values.view(np.uint32) >> blur
        while len(lasts := np.append(np.flatnonzero(np.diff(bits)), len(bits) - 1)) > MAX_VALUES:
            bits, blur = bits >> 1, blur + 1
        return cls(values[lasts], np.diff(counts[order].cumsum()[lasts], prepend=0), blur)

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
    rows = [(*key, own.values, own.counts, own.blur) for key, own in sorted(found.items())]
    return pa.table(list(zip(*rows, strict=True)) or [()] * len(_SCHEMA), schema=_SCHEMA)


def add_tables(tables: Iterable[pa.Table]) -> Distributions:
    parts: dict[tuple[str, str, str], list[Distribution]] = defaultdict(list)
    for table in tables:
        for score, language, domain, values, counts, blur in zip(*table.columns, strict=True):
            own = parts[score.as_py(), language.as_py(), domain.as_py()]
            own.append(Distribution(numbers(values.values), numbers(counts.values), blur.as_py()))
            # A sum sorts all that it holds, so small parts wait for others.
            if sum(len(part.values) for part in own) > 2 * MAX_VALUES:
                own[:] = [Distribution.of(own)]
    return {key: Distribution.of(own) for key, own in parts.items()}
