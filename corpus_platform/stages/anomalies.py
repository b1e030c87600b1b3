"""Odd rates: outside a source's range, or far from a shard's siblings or the last release."""

import statistics
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace

from corpus_platform.filtering.rules import LANGUAGE_RULE
from corpus_platform.recipe.checks import Expected, Range
from corpus_platform.recipe.model import Recipe
from corpus_platform.stages.finding import Finding, place_named
from corpus_platform.stages.rates import DUPLICATES, LANGUAGE, OVERALL, RULE, Rate, Rates, Series

# Generous, because a sound source can lose much: a Wikipedia dump loses 40% as stubs.
_MOST_FILTERED = {"raw": 0.9, "filtered": 0.65, "curated": 0.5}
_MOST_DUPLICATES = {"raw": 0.8, "filtered": 0.6, "curated": 0.4}
_LANGUAGE_COLLAPSE = 0.9
# A smaller share of a language is mostly titles and fragments, which rules rightly drop.
_STRAY_SHARE = 0.05
# Among fewer shards the usual spread cannot be measured, so the margin is wider.
_ENOUGH_SHARDS, _MARGIN, _MARGIN_AMONG_FEW = 4, 0.15, 0.3
# Five standard deviations, in median absolute deviations.
_DEVIATIONS = 5 * 1.4826
_JUMP = 0.1
_MIN_LANGUAGE_DOCUMENTS, _LANGUAGE_LEFT = 100, 0.25

Ranges = dict[Series, tuple[float, float]]


@dataclass(frozen=True)
class _Odd:
    series: Series
    rate: Rate
    expected: tuple[float, float]
    rule: str | None

    def finding(self, check: str, source: str, basis: str, shards: tuple[str, ...] = ()) -> Finding:
        kind, name = self.series
        documents = f"{self.rate.of:,} {f'`{name}` ' * (kind == LANGUAGE)}documents"
        fate = {DUPLICATES: "are duplicates", RULE: f"fell to `{name}`"}.get(kind, "were dropped")
        cause = f", mainly by `{self.rule}`" if self.rule and kind != RULE else ""
        low, high = self.expected
        return Finding(
            "duplicate_rate" if kind == DUPLICATES else check,
            f"{place_named(source, shards)}: {self.rate.value:.1%} of {documents} {fate}{cause}; "
            f"expected {low:.0%} to {high:.0%} {basis}.",
            source=source,
            shards=shards,
            rule=self.rule,
            language=name if kind == LANGUAGE else None,
            rate=round(self.rate.value, 4),
            expected=(round(low, 4), round(high, 4)),
        )


def _outside(rates: Rates, ranges: Ranges, usual: dict[Series, float]) -> Iterator[_Odd]:
    """One cause moves the overall rate, a rule's and a language's, so only the first is told."""
    odd = [series for series, ends in ranges.items() if rates[series].is_outside(*ends)]
    filters = [series for series in odd if series[0] != DUPLICATES]
    if OVERALL in filters:
        filters = [OVERALL]
    elif rules := [series for series in filters if series[0] == RULE]:
        filters = rules
    for series in filters:
        sign = 1 if rates[series].value > ranges[series][1] else -1
        moved = {
            name: sign * (rates[kind, name].value - usual.get((kind, name), 0))
            for kind, name in sorted({*rates, *usual})
            if kind == RULE
        }
        main = max((name for name in moved if moved[name] > 0), key=moved.__getitem__, default=None)
        yield _Odd(series, rates[series], ranges[series], series[1] if series[0] == RULE else main)
    yield from (_Odd(s, rates[s], ranges[s], None) for s in odd if s[0] == DUPLICATES)


def _is_wanted(recipe: Recipe, series: Series) -> bool:
    """Other languages are dropped on purpose, and `und` is what is too short to tell."""
    kind, name = series
    if kind != LANGUAGE:
        return True
    return name != "und" if recipe.languages == "any" else name in recipe.languages


def _watched(recipe: Recipe, rates: Rates) -> Rates:
    """Without the languages that are unwanted or stray."""
    least = _STRAY_SHARE * rates[OVERALL].of
    return Rates({s: r for s, r in rates.items() if r.of >= least and _is_wanted(recipe, s)})


def _given(expected: Expected) -> Ranges:
    ranges: dict[Series, Range | None] = {
        OVERALL: expected.filter_rate,
        (DUPLICATES, ""): expected.duplicate_rate,
        **{(RULE, name): ends for name, ends in expected.rules.items()},
        **{(LANGUAGE, name): ends for name, ends in expected.languages.items()},
    }
    return {series: (ends.min, ends.max) for series, ends in ranges.items() if ends}


def out_of_range(recipe: Recipe, source: str, rates: Rates) -> Iterator[Finding]:
    level, checks = recipe.sources[source].level, recipe.checks
    given = _given(checks) | _given(checks.sources.get(source, Expected()))
    for series, ends in given.items():
        for odd in _outside(rates, {series: ends}, {}):
            yield odd.finding("filter_rate", source, "by the recipe")
    # A raw crawl may be in any language; a source that was chosen should not be.
    foreign = rates[RULE, LANGUAGE_RULE].value if level == "raw" else 0
    most = foreign + (1 - foreign) * _MOST_FILTERED[level]
    collapse = max(_LANGUAGE_COLLAPSE, given.get(OVERALL, (0, 0))[1])
    usual: Ranges = {
        OVERALL: (0, most),
        (DUPLICATES, ""): (0, _MOST_DUPLICATES[level]),
        **{s: (0, collapse) for s in sorted(_watched(recipe, rates)) if s[0] == LANGUAGE},
    }
    for odd in _outside(rates, {s: ends for s, ends in usual.items() if s not in given}, {}):
        if odd.series[0] == LANGUAGE:
            yield odd.finding("language_collapse", source, "in a language that the recipe keeps")
        else:
            yield odd.finding("filter_rate", source, f"for level `{level}`")


def odd_shards(recipe: Recipe, source: str, shards: dict[str, Rates]) -> Iterator[Finding]:
    """Medians, so that odd shards do not move the range that they are held to."""
    shards = {name: _watched(recipe, rates) for name, rates in shards.items()}
    usual, ranges = dict[Series, float](), Ranges()
    for series in sorted({s for rates in shards.values() for s in rates}):
        seen = [rate for rates in shards.values() if (rate := rates[series]).of]
        if len(seen) < 2:
            continue
        centre = usual[series] = statistics.median_low(rate.value for rate in seen)
        margin = _MARGIN_AMONG_FEW
        if len(seen) >= _ENOUGH_SHARDS:
            spread = statistics.median_low(abs(rate.value - centre) for rate in seen)
            margin = min(max(_MARGIN, _DEVIATIONS * spread), 0.5)
        size = sum(rate.of for rate in seen if abs(rate.value - centre) <= margin)
        least, most = Rate(centre * size, size).interval
        # A copy is charged to the later shard, so an early one with few is not odd.
        low = 0 if series[0] == DUPLICATES else max(0, least - margin)
        ranges[series] = low, min(1, most + margin)
    alike: dict[tuple[Series, str | None, bool], dict[str, _Odd]] = defaultdict(dict)
    for name, rates in shards.items():
        for odd in _outside(rates, ranges, usual):
            alike[odd.series, odd.rule, odd.rate.value > odd.expected[1]][name] = odd
    for found in alike.values():
        odds = list(found.values())
        pooled = Rate(sum(odd.rate.lost for odd in odds), sum(odd.rate.of for odd in odds))
        yield replace(odds[0], rate=pooled).finding(
            "odd_shard", source, "from its other shards", tuple(found)
        )


def jumps(recipe: Recipe, source: str, now: Rates, then: Rates, release: str) -> Iterator[Finding]:
    now, then = _watched(recipe, now), _watched(recipe, then)
    ranges = {
        series: (max(0, then[series].interval[0] - _JUMP), min(1, then[series].interval[1] + _JUMP))
        for series in sorted({*now, *then})
    }
    for odd in _outside(now, ranges, {series: rate.value for series, rate in then.items()}):
        basis = f"after {then[odd.series].value:.1%} in release {release}"
        yield odd.finding("filter_rate_jump", source, basis)


def shrunk_languages(
    recipe: Recipe, now: dict[str, int], then: dict[str, int], release: str
) -> Iterator[Finding]:
    """`now` and `then` count kept documents. A corpus that shrinks evenly loses no language."""
    for name, before in then.items():
        if before < _MIN_LANGUAGE_DOCUMENTS or not _is_wanted(recipe, (LANGUAGE, name)):
            continue
        share, earlier = Rate(now.get(name, 0), sum(now.values())), before / sum(then.values())
        if share.lost < before * _LANGUAGE_LEFT and share.is_outside(earlier / 2, 1):
            yield Finding(
                "language_collapse",
                f"Language `{name}` fell from {before:,} kept documents ({earlier:.1%}) in "
                f"release {release} to {share.lost:,} ({share.value:.1%}).",
                language=name,
                rate=round(share.value, 4),
                expected=(round(earlier / 2, 4), 1),
            )
