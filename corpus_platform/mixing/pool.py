"""The documents that a mix draws from, and the groups that it treats alike."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpus_platform.core.arrays import Column, categories, numbers
from corpus_platform.core.compiled import F64, I64, U64, Bools
from corpus_platform.core.errors import RecipeError
from corpus_platform.core.shuffling import group_by
from corpus_platform.mixing.settings import Axis, Blend

AXES: tuple[Axis, ...] = ("domain", "language", "source")
# FineWeb-2's weights by cluster size: 1, 2, 3-4, 5-99, 100-999, and 1,000 or more.
_CLUSTER_BOUNDS, _CLUSTER_WEIGHTS = (2, 3, 5, 100, 1000), np.array([1.0, 2, 3, 5, 8, 1])


@dataclass(frozen=True)
class Labels:
    codes: I64
    names: list[str]

    def sums(self, values: NDArray[Any]) -> dict[str, int]:
        """By name, in order of name."""
        totals = np.bincount(self.codes, values, len(self.names)).astype(np.int64).tolist()
        return dict(sorted(zip(self.names, totals, strict=True)))


@dataclass(frozen=True)
class Pool:
    """Each row is a document, or a bundle of documents that the mix treats alike."""

    table: pa.Table
    identities: U64
    sizes: I64
    labels: dict[Axis, Labels]
    synthetic_sources: list[str]

    @classmethod
    def of(cls, table: pa.Table, synthetic_sources: list[str]) -> Pool:
        """`table` has `identity`, `size`, the `AXES`, and what `prefer` and `top_quality` read."""
        labels = {}
        for axis in AXES:
            codes, names = categories(table[axis])
            # Sorted, so that nothing depends on the order of the shards.
            labels[axis] = Labels(np.searchsorted(sorted(names), names)[codes], sorted(names))
        identities, sizes = numbers(table["identity"]), numbers(table["size"]).astype(np.int64)
        synthetic = [name for name in synthetic_sources if name in labels["source"].names]
        return cls(table, identities, sizes, labels, synthetic)

    @property
    def documents(self) -> I64:
        """How many each row stands for."""
        return self._column("documents", np.ones_like(self.sizes))

    @property
    def lengths(self) -> I64:
        """A size that is as long or as short as each row's documents, by the mix's limits."""
        return self._column("length", self.sizes)

    def _column(self, name: str, default: I64) -> I64:
        return numbers(self.table[name]) if name in self.table.column_names else default

    def strata(self, axes: tuple[Axis, ...] = AXES, flag: Bools | None = None) -> I64:
        """A number from 0 per document, equal for those that agree in these axes and the flag."""
        keys = np.zeros(len(self.sizes), np.int64) if flag is None else flag.astype(np.int64)
        for axis in axes:
            keys = keys * len(self.labels[axis].names) + self.labels[axis].codes
            keys = (np.cumsum(np.bincount(keys) > 0) - 1)[keys]
        return keys

    def is_synthetic(self) -> Bools:
        sources = self.labels["source"]
        return np.isin(sources.names, self.synthetic_sources)[sources.codes]

    def eligible(self, blend: Blend) -> Bools:
        if not blend.top_quality:
            return np.ones(len(self.sizes), np.bool_)
        # What has no score cannot be judged, so it stays.
        return ~(self._quality_ranks("top_quality") <= 1 - blend.top_quality)

    def preferences(self, blend: Blend) -> F64 | None:
        """How much more often than others in its group each document should be drawn."""
        if blend.prefer == "quality":
            return np.nan_to_num(self._quality_ranks("prefer"), nan=0.5)
        if blend.prefer == "cluster_size":
            return cluster_weights(self.table["cluster_size"])
        return None

    def _quality_ranks(self, key: str) -> F64:
        """From 0 to 1 within domain and language, since scores do not compare across them."""
        scores = numbers(self.table["quality_score"])
        if np.isnan(scores).all():
            raise RecipeError(
                f"mix.{key}: no document has a quality score. Give `quality.reference`."
            )
        ranks, documents = np.full(len(scores), np.nan), self.documents
        for own in members_of(self.strata(("domain", "language"))):
            own = own[~np.isnan(scores[own])]
            own = own[np.lexsort((self.identities[own], scores[own]))]
            ranks[own] = documents[own].cumsum() / documents[own].sum()
        return ranks


def cluster_weights(copies: Column) -> F64:
    return _CLUSTER_WEIGHTS[np.searchsorted(_CLUSTER_BOUNDS, numbers(copies), "right")]


def members_of(strata: I64) -> list[I64]:
    order, bounds = group_by(strata, int(strata.max()) + 1)
    return np.split(order, bounds[1:-1])


@dataclass(frozen=True)
class Groups:
    """The coarsest classes of documents that a blend does not tell apart."""

    members: list[I64]
    names: dict[Axis, NDArray[np.str_]]
    """For the axes that they are split by."""
    available: I64
    is_long: Bools
    is_synthetic: Bools

    @classmethod
    def of(cls, pool: Pool, blend: Blend, *, by_source: bool = False) -> Groups:
        tempered = blend.temperature_by if blend.temperature else []
        wanted = {
            "domain": True,
            "language": blend.languages,
            "source": blend.sources or by_source or pool.synthetic_sources,
        }
        axes = tuple(axis for axis in AXES if wanted[axis] or axis in tempered)
        long = blend.long_documents
        is_long = pool.lengths >= (long.min_tokens if long else np.inf)
        eligible = pool.eligible(blend)
        strata = members_of(pool.strata(axes, is_long))
        members = [own for stratum in strata if len(own := stratum[eligible[stratum]])]
        firsts = np.array([own[0] for own in members])
        labels = pool.labels
        return cls(
            members,
            {axis: np.array(labels[axis].names)[labels[axis].codes[firsts]] for axis in axes},
            np.array([pool.sizes[own].sum() for own in members]),
            is_long[firsts],
            pool.is_synthetic()[firsts],
        )

    def sums(self, values: I64) -> I64:
        return np.array([values[own].sum() for own in self.members])

    def describe(self, index: int) -> str:
        names = " ".join(f"`{names[index]}`" for names in self.names.values())
        return f"long {names}" if self.is_long[index] else names
