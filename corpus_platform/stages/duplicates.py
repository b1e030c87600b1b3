"""The `duplicates` stage."""

from collections.abc import Iterator

from corpus_platform.dedup.minhash import MIN_RECALL, MinHash
from corpus_platform.dedup.settings import DedupSettings
from corpus_platform.stages import (
    copies,
    earlier,
    entrants,
    linking,
    passages,
    recurring,
    survivors,
    tally,
    withdrawn,
)
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.graph import Graph, Rounds, together
from corpus_platform.stages.task import Stats


def rounds(graph: Graph) -> Rounds:
    """Copies among the filters' survivors, across all sources; then repeated passages."""
    if settings := graph.recipe.dedup:
        releases = yield from earlier.fingerprinted(graph, settings.against)
        batches = entrants.batches(graph, releases)
        # These read every document's fingerprints, and outlast any change to the filters.
        yield from survivors.rounds(graph, settings, batches)
        searches = [linking.rounds(graph, settings.matcher, batches)]
        if settings.passages:
            searches.append(recurring.rounds(graph, settings.passages, batches))
        yield from together(*searches)
        # These apply the verdicts to the few documents that the others found.
        yield from copies.rounds(graph, settings.matcher, batches)
        if settings.passages:
            yield from passages.rounds(graph, settings.passages, batches)
    yield from withdrawn.rounds(graph)


def summary(graph: Graph) -> Stats | None:
    if not (settings := graph.recipe.dedup):
        return None
    books = (group for _, stats in graph.stats("filtered") for group in stats["groups"])
    return {
        "documents": tally.total(tally.kept(books), "documents"),
        **copies.summary(graph),
        "passages": passages.summary(graph) if settings.passages else None,
    }


def recall(settings: DedupSettings | None) -> Stats | None:
    """What MinHash's bands really find, by Jaccard similarity; None for other methods."""
    if not settings or not isinstance(own := settings.matcher, MinHash) or own.exact_only:
        return None
    return {
        "threshold": own.threshold,
        "bands": own.banding.bands,
        "rows": own.banding.rows,
        "recall": [
            {
                "jaccard": jaccard,
                "paired": round(own.banding.recall(jaccard), 4),
                "removed": round(own.removal(jaccard), 4),
            }
            for jaccard in sorted({0.5, 0.6, 0.7, 0.75, 0.8, 0.9, own.threshold})
        ],
    }


def findings(graph: Graph) -> Iterator[Finding]:
    settings = graph.recipe.dedup
    if not settings or not isinstance(own := settings.matcher, MinHash):
        return
    above = (own.threshold + min(own.threshold + 0.2, 1)) / 2
    if (found := own.banding.recall(above)) < MIN_RECALL - 0.05:
        yield Finding(
            "dedup_recall",
            f"{own.banding.bands} bands of {own.banding.rows} rows find only {found:.0%} of the "
            f"pairs at Jaccard {above:.2g}. Leave out `bands` and `rows` to derive them.",
        )
