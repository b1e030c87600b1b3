"""Checks on a build's figures. A failed check warns, or keeps the release from becoming current."""

from collections.abc import Iterator

from corpus_platform.filtering.rules import LANGUAGE_RULE
from corpus_platform.stages import curated, tally, tokenizer
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.graph import Graph

_MIN_DOCUMENTS = 200
_MIN_SURVIVING_SHARE = 0.02
_LOSS_STAGES = ("raw", "cleaned", "filtered")


def findings(graph: Graph) -> list[Finding]:
    return [*_lost_sources(graph), *_unread_input(graph), *_lossy_tokenizer(graph)]


def _lost_sources(graph: Graph) -> Iterator[Finding]:
    books = curated.groups(graph)
    for source, documents in tally.total_by(books, "source").items():
        lost = [g for g in books if g["source"] == source and g["drop_stage"] in _LOSS_STAGES]
        reasons = tally.total_by(lost, "drop_reason")
        allowed = documents * (1 - _MIN_SURVIVING_SHARE)
        if documents < _MIN_DOCUMENTS or sum(reasons.values()) <= allowed:
            continue
        main = max(reasons, key=reasons.__getitem__)
        yield Finding(
            "source_lost",
            f"Source `{source}` lost {sum(reasons.values()):,} of {documents:,} documents, "
            f"most of them to `{main}`.",
            # A source in other languages is doing what the recipe asked.
            blocking=reasons.get(LANGUAGE_RULE, 0) < 0.9 * documents,
            source=source,
        )


def _unread_input(graph: Graph) -> Iterator[Finding]:
    for shard, stats in graph.stats("raw"):
        if not stats["documents"]:
            message = f"Source `{shard.source}`: {shard.group} holds no records."
            yield Finding("empty_file", message, source=shard.source)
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
