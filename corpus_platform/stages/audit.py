"""The `audit` stage."""

from collections.abc import Iterator

import numpy as np

from corpus_platform.core.arrays import byte_matrix, numbers, offsets_of
from corpus_platform.core.compiled import I64
from corpus_platform.core.hashing import lottery
from corpus_platform.dedup.audit import Judge, Suspects, interval
from corpus_platform.dedup.minhash import BINS
from corpus_platform.dedup.settings import DedupSettings
from corpus_platform.stages import curated
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.signals import FINGERPRINTS
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored
from corpus_platform.text.simplified import to_simplified

PART = "audit"
_PAIRS_SHOWN = 20


def _settings(graph: Graph) -> DedupSettings:
    return graph.recipe.dedup or DedupSettings()


def rounds(graph: Graph) -> Rounds:
    """The share of kept documents that are still duplicates, measured apart from dedup."""
    settings = _settings(graph)
    if not settings.audit:
        return
    arguments = {
        "texts": [curated.text_inputs(graph, shard) for shard in graph.shards],
        "fingerprints": graph.files("signals", FINGERPRINTS),
        "records": graph.files("cleaned", RECORDS),
        "sample": settings.audit.sample,
        **{name: getattr(settings, name) for name in ("threshold", "shingle", "fold_traditional")},
    }
    yield [Task(PART, audit, arguments)]


def audit(
    _out: Output,
    *,
    texts: list[dict[str, Stored]],
    fingerprints: list[Stored],
    records: list[Stored],
    sample: int,
    threshold: float,
    shingle: int,
    fold_traditional: bool,
) -> Stats:
    """Kept documents are numbered through the shards."""
    rows = [np.flatnonzero(numbers(own["selection"].column("kept"))) for own in texts]
    starts = offsets_of(np.array([len(own) for own in rows]))
    if not (count := int(starts[-1])):
        return {}

    def by_shard(places: I64) -> Iterator[tuple[int, I64, I64]]:
        for n, own in enumerate(np.split(places, np.searchsorted(places, starts[1:-1]))):
            if len(own):
                yield n, own, rows[n][own - starts[n]]

    tickets = lottery(np.arange(count, dtype=np.uint64), 0, "audit")
    places = np.sort(tickets.argpartition(min(sample, count) - 1)[:sample])
    sketches = [byte_matrix(fingerprints[n].column("sketch"))[at] for n, _, at in by_shard(places)]
    suspects = Suspects(places, np.concatenate(sketches), threshold)
    for file, own, start in zip(fingerprints, rows, starts.tolist(), strict=False):
        suspects.meet(byte_matrix(file.column("sketch")).reshape(-1, BINS)[own], start)
    doubts = {
        place: sorted(other for other in others if other >= 0)
        for place, others in zip(places.tolist(), suspects.found.tolist(), strict=True)
        if max(others) >= 0
    }
    involved = np.unique(np.array([n for k, own in doubts.items() for n in (k, *own)], np.int64))
    text, ids = dict[int, str](), dict[int, str]()
    for n, own, at in by_shard(involved):
        released = curated.released_text(**texts[n])["text"]
        text.update(zip(own.tolist(), released.take(at).to_pylist(), strict=True))
        ids.update(zip(own.tolist(), records[n].column("id").take(at).to_pylist(), strict=True))
    judge = Judge(shingle, to_simplified() if fold_traditional else {})
    pairs = []
    for place, others in doubts.items():
        judged = ((other, judge.jaccard(text[place], text[other])) for other in others)
        if found := next((pair for pair in judged if pair[1] >= threshold), None):
            pairs.append((place, *found))
    estimates = [judge.second_opinion(text[place], text[other]) for place, other, _ in pairs]
    low, high = interval(len(pairs), len(places), count)
    return {
        "rate": round(len(pairs) / len(places), 6),
        "interval": [round(low, 6), round(high, 6)],
        "threshold": threshold,
        "documents": count,
        "sampled": len(places),
        "suspects": len(doubts),
        "duplicates": len(pairs),
        "confirmed_by_datasketch": sum(estimate >= threshold for estimate in estimates),
        "pairs": [
            {
                "id": ids[a],
                "resembles": ids[b],
                "jaccard": round(exact, 3),
                "datasketch": round(e, 3),
            }
            for (a, b, exact), e in zip(pairs[:_PAIRS_SHOWN], estimates, strict=False)
        ],
    }


def summary(graph: Graph) -> Stats | None:
    return graph.receipt("audit", PART).stats if _settings(graph).audit else None


def findings(graph: Graph) -> Iterator[Finding]:
    settings, stats = _settings(graph).audit, summary(graph)
    if settings and stats and stats["rate"] > settings.max_rate:
        low, high = stats["interval"]
        yield Finding(
            "duplicate_rate",
            f"{stats['rate']:.1%} of kept documents ({low:.1%} to {high:.1%}) are still duplicates "
            f"at Jaccard {stats['threshold']:g}; the limit is {100 * settings.max_rate:g}%.",
            rate=stats["rate"],
            expected=(0, settings.max_rate),
        )
