"""The `audit` stage."""

import functools
from collections.abc import Generator, Iterator
from itertools import groupby

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import byte_matrix, numbers, offsets_of
from corpus_platform.core.compiled import I64
from corpus_platform.dedup.audit import Judge, Sample, draw_places, interval, nearest
from corpus_platform.dedup.settings import DedupSettings
from corpus_platform.stages import curated, tally
from corpus_platform.stages.collection import COLLECTED, collect
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.signals import FINGERPRINTS
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored
from corpus_platform.text.simplified import to_simplified
from corpus_platform.text.spans import cut

PART = "audit"
_PAIRS_SHOWN = 20


def _settings(graph: Graph) -> DedupSettings:
    return graph.recipe.dedup or DedupSettings()


def rounds(graph: Graph) -> Rounds:
    """The share of kept documents that are still duplicates, measured apart from dedup."""
    settings = _settings(graph)
    if not settings.audit:
        return
    # A kept document's place is its number through the shards.
    sizes = [tally.total(tally.kept(s["groups"]), "documents") for _, s in graph.stats("curated")]
    firsts = offsets_of(np.array(sizes))
    places = draw_places(settings.audit.sample, int(firsts[-1]))
    found = {}
    if len(places):
        found = yield from _suspects(graph, firsts, places, settings.threshold)
    arguments = {
        **found,
        "documents": int(firsts[-1]),
        "sampled": len(places),
        **{name: getattr(settings, name) for name in ("threshold", "shingle", "fold_traditional")},
    }
    yield [Task(PART, judge_suspects, arguments)]


def _suspects(
    graph: Graph, firsts: I64, places: I64, threshold: float
) -> Generator[list[Planned], None, dict[str, Stored]]:
    """Yields rounds, and returns the suspect `pairs` and their `texts`, if there are any."""
    shards = [
        {"selection": selection, "fingerprints": fingerprints, "first": first}
        for selection, fingerprints, first in zip(
            graph.files("curated", curated.SELECTION),
            graph.files("signals", FINGERPRINTS),
            firsts.tolist(),
            strict=False,
        )
    ]
    drawn = [shards[n] | {"places": own} for n, own in _by_shard(places, firsts)]
    sample = yield from collect(graph, "audit", "sample", _sampled, drawn)
    shared = {"sample": sample.files[COLLECTED], "threshold": threshold}
    met = [own | shared for own in shards]
    pairs = yield from collect(graph, "audit", "suspects", _meet, met, _nearest)
    if not pairs.stats["involved"]:
        return {}
    involved = [
        curated.text_inputs(graph, graph.shards[n])
        | {"records": graph.file("cleaned", graph.shards[n], RECORDS)}
        | {"first": shards[n]["first"], "places": own}
        for n, own in _by_shard(np.array(pairs.stats["involved"]), firsts)
    ]
    texts = yield from collect(graph, "audit", "texts", _texts, involved)
    return {"pairs": pairs.files[COLLECTED], "texts": texts.files[COLLECTED]}


def _by_shard(places: I64, firsts: I64) -> Iterator[tuple[int, list[int]]]:
    parts = np.split(places, np.searchsorted(places, firsts[1:-1]))
    return ((index, own.tolist()) for index, own in enumerate(parts) if len(own))


def _kept_rows(selection: Stored) -> I64:
    return np.flatnonzero(numbers(selection.column("kept")))


def _sampled(selection: Stored, fingerprints: Stored, first: int, places: list[int]) -> pa.Table:
    rows = _kept_rows(selection)[np.array(places) - first]
    return pa.table({"place": places, "sketch": fingerprints.column("sketch").take(rows)})


@functools.lru_cache(1)
def _sample(file: Stored, threshold: float) -> Sample:
    table = file.table()
    return Sample(numbers(table["place"]), byte_matrix(table["sketch"]), threshold)


def _meet(
    selection: Stored, fingerprints: Stored, first: int, sample: Stored, threshold: float
) -> pa.Table:
    sketches = byte_matrix(fingerprints.column("sketch"))[_kept_rows(selection)]
    return _sample(sample, threshold).meet(sketches, first)


def _nearest(pairs: pa.Table) -> tuple[pa.Table, Stats]:
    pairs = nearest(pairs)
    return pairs, {"involved": np.union1d(pairs["place"], pairs["other"]).tolist()}


def _texts(
    text: Stored, selection: Stored, records: Stored, first: int, places: list[int]
) -> pa.Table:
    kept, cuts = selection.table(["kept", "cuts"]).columns
    rows = np.flatnonzero(numbers(kept))[np.array(places) - first]
    released = cut(text.column("text").take(rows), cuts.take(rows))
    return pa.table({"place": places, "id": records.column("id").take(rows), "text": released})


def judge_suspects(
    _out: Output,
    *,
    documents: int,
    sampled: int,
    threshold: float,
    shingle: int,
    fold_traditional: bool,
    pairs: Stored | None = None,
    texts: Stored | None = None,
) -> Stats:
    if not documents:
        return {}
    involved = {row["place"]: row for row in texts.table().to_pylist()} if texts else {}
    doubts = sorted((p["place"], p["other"]) for p in pairs.table().to_pylist()) if pairs else []
    judge, found = Judge(shingle, to_simplified() if fold_traditional else {}), []
    for place, own in groupby(doubts, lambda pair: pair[0]):
        mine = involved[place]
        for theirs in (involved[other] for _, other in own):
            if (jaccard := judge.jaccard(mine["text"], theirs["text"])) >= threshold:
                estimate = judge.second_opinion(mine["text"], theirs["text"])
                found.append((mine["id"], theirs["id"], jaccard, estimate))
                break
    return {
        "rate": round(len(found) / sampled, 6),
        "interval": [round(end, 6) for end in interval(len(found), sampled, documents)],
        "threshold": threshold,
        "documents": documents,
        "sampled": sampled,
        "suspects": len({place for place, _ in doubts}),
        "duplicates": len(found),
        "confirmed_by_datasketch": sum(estimate >= threshold for *_, estimate in found),
        "pairs": [
            {"id": a, "resembles": b, "jaccard": round(exact, 3), "datasketch": round(estimate, 3)}
            for a, b, exact, estimate in found[:_PAIRS_SHOWN]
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
