"""From scores to bounds, and from bounds to verdicts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import categories, numbers
from corpus_platform.core.compiled import F32, F64, I64, Bools
from corpus_platform.quality.distribution import Distribution, Distributions, distributions

PERPLEXITY, QUALITY = "perplexity", "quality_score"
SCORES = (PERPLEXITY, QUALITY)
# Multiplied by this, a higher score is a worse one.
_BADNESS = {PERPLEXITY: 1.0, QUALITY: -1.0}
# In place of a language or a domain: every one that has no entry of its own.
OTHERS = "*"
_RANKS = (10, 50, 90)

# By language, then by domain.
Bounds = dict[str, dict[str, float]]


def badness(table: pa.Table) -> Distributions:
    return distributions(table, _BADNESS)


def quantile_bounds(
    found: Distributions, score: str, worst: dict[str, float], min_group: int
) -> Bounds:
    """The last passing value of each group. `worst` is by language; ties with the bound pass."""
    bounds: Bounds = {}
    for language, groups in _by_language(found, score).items():
        if share := worst.get(language, worst.get(OTHERS)):
            bounds[language] = {
                name: own.below_top(share) * _BADNESS[score]
                for name, own in groups.items()
                if name == OTHERS or own.total >= min_group
            }
    return bounds


def overall_percentiles(found: Distributions, score: str) -> dict[str, dict[str, Any]]:
    return {
        language: _figures(groups[OTHERS].values * _BADNESS[score], groups[OTHERS].counts)
        for language, groups in _by_language(found, score).items()
    }


def _by_language(found: Distributions, score: str) -> dict[str, dict[str, Distribution]]:
    """Then by domain, with all domains together as `OTHERS`."""
    languages: dict[str, dict[str, Distribution]] = {}
    for name, language, domain in sorted(found):
        if name == score:
            languages.setdefault(language, {})[domain] = found[name, language, domain]
    return {name: {OTHERS: Distribution.of(own.values())} | own for name, own in languages.items()}


def _figures(values: F32, counts: I64) -> dict[str, Any]:
    points = np.percentile(values, _RANKS, weights=counts, method="inverted_cdf").tolist()
    return {"documents": int(counts.sum())} | {
        f"p{rank}": round(point, 4) for rank, point in zip(_RANKS, points, strict=True)
    }


def percentiles(table: pa.Table, score: str) -> dict[str, dict[str, Any]]:
    """Per language, over the scored documents."""
    scored = table.select(["language", score]).drop_null()
    (codes, languages), values = categories(scored["language"]), numbers(scored[score])
    owns = {language: values[codes == code] for code, language in enumerate(languages)}
    return {name: _figures(owns[name], np.ones(len(owns[name]), np.int64)) for name in sorted(owns)}


@dataclass(frozen=True)
class Cuts:
    """Everything that turns one source's scores into verdicts."""

    absolute: dict[str, dict[str, float | None]]
    """By score, then by language."""
    quantile: dict[str, Bounds]
    exempt: list[str]
    drop_disputed: bool

    def bound(self, score: str, language: str, domain: str) -> float:
        """The stricter of the absolute and the quantile cut; NaN if there is none."""
        absolute = self.absolute.get(score, {})
        quantile = self.quantile.get(score, {}).get(language, {})
        given = (
            absolute.get(language, absolute.get(OTHERS)),
            quantile.get(domain, quantile.get(OTHERS)),
        )
        found = [bound for bound in given if bound is not None and domain not in self.exempt]
        return min(found, key=lambda bound: bound * _BADNESS[score], default=np.nan)


@dataclass(frozen=True)
class ScoreVerdict:
    values: F64
    bounds: F64
    fails: Bools
    drops: Bools
    """It fails, and either the other scorer does not object or disputes are dropped."""
    disputes: Bools


def apply_cuts(table: pa.Table, judged: Bools, cuts: Cuts) -> dict[str, ScoreVerdict]:
    """`table` has `language`, `domain` and the scores. A scorer without a value abstains."""
    (rows, languages), (columns, domains) = map(categories, (table["language"], table["domain"]))
    values, bounds, fails = {}, {}, {}
    for score in SCORES:
        grid = [[cuts.bound(score, language, name) for name in domains] for language in languages]
        bounds[score] = np.reshape(grid, (len(languages), len(domains)))[rows, columns]
        values[score] = numbers(table[score]).astype(np.float64)
        fails[score] = judged & ((values[score] - bounds[score]) * _BADNESS[score] > 0)
    verdicts = {}
    for score, other in (SCORES, SCORES[::-1]):
        disputes = fails[score] & ~fails[other] & ~np.isnan(values[other])
        drops = fails[score] & (~disputes | cuts.drop_disputed)
        verdicts[score] = ScoreVerdict(values[score], bounds[score], fails[score], drops, disputes)
    return verdicts
