"""Perplexity drift: a median far from that of a shard's siblings, or of the last release."""

import statistics
from collections import defaultdict
from collections.abc import Iterator

from corpus_platform.stages.finding import Finding, place_named
from corpus_platform.stages.graph import Graph

_MIN_DOCUMENTS, _MIN_SHARDS = 100, 3
_AMONG_SHARDS, _BETWEEN_RELEASES = 3.0, 1.5

# By source, language and shard.
Medians = dict[str, dict[str, dict[str, float]]]
# By source and language.
Typical = dict[str, dict[str, float]]


def medians(graph: Graph) -> Medians:
    found: Medians = defaultdict(lambda: defaultdict(dict))
    for shard, stats in graph.stats("filtered"):
        for language, figures in stats.get("perplexity", {}).items():
            if figures["documents"] >= _MIN_DOCUMENTS:
                found[shard.source][language][shard.name] = figures["p50"]
    return found


def typical(found: Medians) -> Typical:
    return {
        source: {name: statistics.median_low(shards.values()) for name, shards in own.items()}
        for source, own in found.items()
    }


def among_shards(found: Medians) -> Iterator[Finding]:
    for source, languages in typical(found).items():
        for language, usual in languages.items():
            shards = found[source][language]
            odd = tuple(name for name in shards if _differ(shards[name], usual, _AMONG_SHARDS))
            if odd and len(shards) >= _MIN_SHARDS:
                basis = "in its other shards"
                yield _finding(source, odd, language, shards[odd[0]], usual, _AMONG_SHARDS, basis)


def between_releases(now: Typical, then: Typical, release: str) -> Iterator[Finding]:
    for source, languages in now.items():
        for language, median in languages.items():
            before = then.get(source, {}).get(language)
            if before and _differ(median, before, _BETWEEN_RELEASES):
                basis = f"in release {release}"
                yield _finding(source, (), language, median, before, _BETWEEN_RELEASES, basis)


def _differ(median: float, usual: float, factor: float) -> bool:
    return not usual / factor <= median <= usual * factor


def _finding(
    source: str,
    shards: tuple[str, ...],
    language: str,
    median: float,
    usual: float,
    factor: float,
    basis: str,
) -> Finding:
    low, high = usual / factor, usual * factor
    return Finding(
        "perplexity_drift",
        f"{place_named(source, shards)}: the median perplexity of `{language}` documents is "
        f"{median:,.0f}; expected {low:,.0f} to {high:,.0f} after {usual:,.0f} {basis}.",
        source=source,
        shards=shards,
        language=language,
        expected=(round(low, 1), round(high, 1)),
    )
