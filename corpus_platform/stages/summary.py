"""A release's figures, drawn from its tasks' receipts."""

from dataclasses import asdict
from typing import Any

from corpus_platform.stages import (
    audit,
    checks,
    cleaned,
    curated,
    duplicates,
    filtered,
    health,
    holdout,
    mix,
    origins,
    overlap,
    packed,
    samples,
    takedowns,
    tally,
    tokenizer,
)
from corpus_platform.stages.graph import Graph

_DROP_STAGES = ("raw", "cleaned", "filtered", "duplicates", "curated")


def summarise(graph: Graph) -> dict[str, Any]:
    """The content of report.json. It follows from the inputs alone: no date, no timing."""
    books = curated.groups(graph)

    def by(key: str) -> dict[str, Any]:
        parts: dict[str, list[tally.Group]] = {}
        for group in books:
            parts.setdefault(group[key], []).append(group)
        return {name: funnel(own) for name, own in sorted(parts.items())}

    return {
        "funnel": funnel(books),
        "sources": by("source"),
        "origins": origins.summary(graph),
        "languages": by("language"),
        "domains": by("domain"),
        "personal_data": cleaned.summary(graph),
        "takedowns": takedowns.summary(graph),
        "cleaning": graph.total("cleaned", "changed"),
        "failed_rules": graph.total("filtered", "failed_rules"),
        "quality": filtered.summary(graph),
        "duplicates": duplicates.summary(graph),
        "audit": audit.summary(graph),
        "benchmarks": overlap.summary(graph),
        "holdout": holdout.summary(graph),
        "tokenizer": graph.receipt("tokenizer", tokenizer.PART).stats
        if graph.recipe.tokenizer
        else None,
        "mix": mix.summary(graph),
        "packing": packed.summary(graph),
        "health": health.summary(graph),
        **samples.summary(graph),
        "rates": checks.summary(graph),
        "checks": [asdict(finding) for finding in checks.findings(graph)],
    }


def funnel(groups: list[tally.Group]) -> dict[str, Any]:
    """Bytes in equal bytes dropped, plus bytes that cleaning took from the kept, plus bytes out."""
    kept = tally.kept(groups)
    dropped = []
    for stage in _DROP_STAGES:
        own = [group for group in groups if group["drop_stage"] == stage]
        documents, sizes = (
            tally.total_by(own, "drop_reason", amount) for amount in ("documents", "raw_bytes")
        )
        dropped += [
            {
                "stage": stage,
                "reason": reason,
                "documents": documents[reason],
                "bytes": sizes[reason],
            }
            for reason in sorted(documents, key=lambda reason: -documents[reason])
        ]
    return {
        "documents_in": tally.total(groups, "documents"),
        "bytes_in": tally.total(groups, "raw_bytes"),
        "dropped": dropped,
        "bytes_cleaned_away": tally.total(kept, "raw_bytes") - tally.total(kept, "bytes"),
        "documents_out": tally.total(kept, "documents"),
        "bytes_out": tally.total(kept, "bytes"),
    }
