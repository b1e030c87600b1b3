"""From scores to bounds, and from bounds to verdicts."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import categories, numbers
from corpus_platform.core.compiled import F64, Bools

PERPLEXITY, QUALITY = "perplexity", "quality_score"
SCORES = (PERPLEXITY, QUALITY)
# Multiplied by this, a higher score is a worse one.
_BADNESS = {PERPLEXITY: 1.0, QUALITY: -1.0}
# In place of a language or a domain: every one that has no entry of its own.
OTHERS = "*"

# By language, then by domain.
Bounds = dict[str, dict[str, float]]


def quantile_bounds(
    sample: pa.Table, score: str, worst: dict[str, float], min_group: int
) -> Bounds:
    """The last passing value of each group. `worst` is by language; ties with the bound pass."""
    sample = sample.filter(sample[score].is_valid())
    bounds: Bounds = {}
    for language in sorted(sample["language"].unique().to_pylist()):
        if not (share := worst.get(language, worst.get(OTHERS))):
            continue
        own = sample.filter(pc.equal(sample["language"], language))
        badness = numbers(own[score]).astype(np.float64) * _BADNESS[score]
        codes, domains = categories(own["domain"])
        groups = {name: badness[codes == code] for code, name in enumerate(domains)}
        groups = {name: groups[name] for name in sorted(groups) if len(groups[name]) >= min_group}
        bounds[language] = {
            name: float(np.sort(values)[-1 - int(len(values) * share + 1e-9)]) * _BADNESS[score]
            for name, values in {OTHERS: badness, **groups}.items()
        }
    return bounds


def percentiles(table: pa.Table, score: str) -> dict[str, dict[str, Any]]:
    """Per language, over the scored documents."""
    scored = table.select(["language", score]).drop_null()
    (codes, languages), values = categories(scored["language"]), numbers(scored[score])
    figures = {}
    for code, language in enumerate(languages):
        own = values[codes == code].astype(np.float64)
        points = {f"p{rank}": round(float(np.percentile(own, rank)), 4) for rank in (10, 50, 90)}
        figures[language] = {"documents": len(own), **points}
    return dict(sorted(figures.items()))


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
