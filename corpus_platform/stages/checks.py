"""Checks on a build's figures. A failed check warns, or keeps the release from becoming current."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from typing import Any

from corpus_platform.filtering.rules import LANGUAGE_RULE
from corpus_platform.stages import (
    anomalies,
    audit,
    benchmarks,
    curated,
    drift,
    duplicates,
    filtered,
    health,
    holdout,
    mix,
    origins,
    rates,
    takedowns,
    tally,
    tokenizer,
)
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.rates import Rates
from corpus_platform.store.releases import REPORT, Release

_MIN_DOCUMENTS = 200
_MOST_LOST = 0.98


def findings(graph: Graph) -> list[Finding]:
    """Those that follow from the inputs alone, and so may stand in a release."""
    found = [
        *_odd_rates(graph),
        *drift.among_shards(drift.medians(graph)),
        *_unread_input(graph),
        *_lossy_tokenizer(graph),
        *origins.findings(graph),
        *filtered.findings(graph),
        *takedowns.findings(graph),
        *duplicates.findings(graph),
        *audit.findings(graph),
        *benchmarks.findings(graph),
        *holdout.findings(graph),
        *mix.findings(graph),
        *health.findings(graph),
    ]
    return _as_the_recipe_asks(graph, found)


def summary(graph: Graph) -> dict[str, Any]:
    """What the next release is compared with."""
    return {
        "sources": {source: own.rows() for source, own in rates.by_source(graph).items()},
        "languages": tally.total_by(tally.kept(curated.groups(graph)), "language"),
        "perplexity": drift.typical(drift.medians(graph)),
    }


def of_release(graph: Graph, release: Release) -> list[dict[str, Any]]:
    """The release's own findings, and those from comparing it with the one that it replaces."""
    earlier = _release_before(graph, release)
    changes = _as_the_recipe_asks(graph, _changes(graph, earlier, release)) if earlier else []
    return [*release.report["checks"], *map(asdict, changes)]


def remember_replaced(graph: Graph, release: Release) -> None:
    """Before `release` becomes current, so that building again makes the same comparison."""
    if (current := graph.shelf.current()) and current.version != release.version:
        graph.store.write_note(f"replaced/{graph.recipe.name}", {release.version: current.version})


def _release_before(graph: Graph, release: Release) -> Release | None:
    earlier = graph.shelf.current()
    if earlier and earlier.version == release.version:
        version = (graph.store.note(f"replaced/{graph.recipe.name}") or {}).get(release.version)
        earlier = graph.shelf.release(version) if version else None
    return earlier if earlier and (earlier.path / REPORT).is_file() else None


def _as_the_recipe_asks(graph: Graph, found: Iterable[Finding]) -> list[Finding]:
    asked = graph.recipe.checks
    blocks = dict.fromkeys(asked.block, True) | dict.fromkeys(asked.warn, False)
    return [
        replace(finding, blocking=blocks.get(finding.check, finding.blocking))
        for finding in found
        if finding.check not in asked.ignore
    ]


def _odd_rates(graph: Graph) -> Iterator[Finding]:
    shards = rates.by_shard(graph)
    for source, own in rates.by_source(graph).items():
        lost = list(_lost_source(source, own))
        # A lost source is out of range too, which is worth saying only if that blocks.
        asked = graph.recipe.checks
        is_told = bool(lost) and "source_lost" not in asked.ignore
        yield from lost
        for finding in anomalies.out_of_range(graph.recipe, source, own):
            if not is_told or finding.check in asked.block:
                yield finding
        yield from anomalies.odd_shards(graph.recipe, source, shards[source])


def _changes(graph: Graph, earlier: Release, release: Release) -> Iterator[Finding]:
    recipe, version = graph.recipe, earlier.version
    then, now = earlier.report.get("rates"), release.report["rates"]
    if not then:
        return
    for source, rows in now["sources"].items():
        if before := then["sources"].get(source):
            yield from anomalies.jumps(
                recipe, source, Rates.from_rows(rows), Rates.from_rows(before), version
            )
    yield from anomalies.shrunk_languages(recipe, now["languages"], then["languages"], version)
    yield from drift.between_releases(now["perplexity"], then["perplexity"], version)


def _lost_source(source: str, own: Rates) -> Iterator[Finding]:
    lost, documents = overall = own[rates.OVERALL]
    if documents < _MIN_DOCUMENTS or overall.value <= _MOST_LOST:
        return
    _, main = max(
        (series for series in sorted(own) if series[0] == rates.RULE), key=own.__getitem__
    )
    yield Finding(
        "source_lost",
        f"Source `{source}` lost {lost:,} of {documents:,} documents, most of them to `{main}`.",
        # A source in other languages is doing what the recipe asked.
        blocking=own[rates.RULE, LANGUAGE_RULE].value < 0.9,
        source=source,
        rule=main,
        rate=round(overall.value, 4),
        expected=(0, _MOST_LOST),
    )


def _unread_input(graph: Graph) -> Iterator[Finding]:
    for shard, stats in graph.stats("raw"):
        if not stats["documents"]:
            message = f"Source `{shard.source}`: {shard.group} holds no records."
            yield Finding("empty_file", message, source=shard.source, shards=(shard.name,))
    if count := sum(stats["unreadable"] for _, stats in graph.stats("raw")):
        shown = curated.unreadable_records(graph)[:5]
        heading = f"Unreadable records: {count:,}. The ledger's `problem` column gives each cause."
        yield Finding("unreadable_records", "\n  ".join([heading, *shown]))


def _lossy_tokenizer(graph: Graph) -> Iterator[Finding]:
    if graph.recipe.tokenizer and not graph.receipt("tokenizer", tokenizer.PART).stats["lossless"]:
        message = (
            "The tokenizer does not give text back exactly: it normalises or lacks characters."
        )
        yield Finding("lossy_tokenizer", message)
