"""The `duplicates` stage."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import offsets_of
from corpus_platform.core.compiled import I64
from corpus_platform.dedup.clusters import KEPT, Copies, Matcher, find_copies, source_overlap
from corpus_platform.dedup.minhash import MIN_RECALL, MinHash
from corpus_platform.dedup.settings import DedupSettings
from corpus_platform.leakage.settings import HeldOutSet
from corpus_platform.stages import earlier, passages, withdrawn
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.signals import FINGERPRINTS
from corpus_platform.stages.survivors import Entrants, entrants, preference
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

PART = "duplicates"
MEMBERS = pa.schema(
    {
        "row": pa.int64(),
        "cluster": pa.string(),
        "cluster_size": pa.int64(),
        "reason": pa.string(),
        "similarity": pa.float32(),
    }
)
"""A shard's documents that have copies or are copies. `cluster` is the survivor's id."""
_REASONS = pa.array(["near_duplicate", "exact_duplicate", "earlier_release"])
_LARGEST = 20


def rounds(graph: Graph) -> Rounds:
    """Copies among the filters' survivors, across all sources; then repeated passages."""
    if settings := graph.recipe.dedup:
        releases = yield from earlier.fingerprinted(graph, settings.against)
        arguments = {
            "shards": entrants(graph, settings),
            "fingerprints": graph.files("signals", FINGERPRINTS),
            "earlier": [(own.files[RECORDS], own.files[FINGERPRINTS]) for own in releases],
            "settings": settings.matcher,
            "keep": settings.keep,
            "holdout": [own for own in graph.recipe.holdout.values() if own.reserves],
        }
        yield [Task(PART, find_duplicates, arguments)]
        if settings.passages:
            files = graph.receipt("duplicates", PART).files
            ranks = [files[f"ranks-{index}.parquet"] for index in range(len(graph.shards))]
            yield [passages.task(graph, settings.passages, ranks, releases)]
    yield from withdrawn.rounds(graph, lambda index: members(graph, index))


def members(graph: Graph, index: int) -> Stored | None:
    """`MEMBERS`, for the shard with this index."""
    if not graph.recipe.dedup:
        return None
    return graph.receipt("duplicates", PART).files.get(f"{index}.parquet")


def find_duplicates(
    out: Output,
    *,
    shards: list[Entrants],
    fingerprints: list[Stored],
    earlier: list[tuple[Stored, Stored]],
    settings: Matcher,
    keep: str,
    holdout: list[HeldOutSet],
) -> Stats:
    """Documents are numbered through the earlier releases' files, and then through the shards."""
    rows = [np.arange(ids.rows or 0) for ids, _ in earlier] + [shard.rows() for shard in shards]
    starts = offsets_of(np.array([len(chosen) for chosen in rows]))
    settled = int(starts[len(earlier)])
    order = preference(shards, rows[len(earlier) :], keep, holdout)
    preferred = np.concatenate([np.arange(settled), settled + order])
    with tempfile.TemporaryDirectory() as scratch:
        files = [prints for _, prints in earlier] + fingerprints
        tables = (file.table().take(chosen) for file, chosen in zip(files, rows, strict=True))
        copies = find_copies(tables, preferred, settings, Path(scratch), settled)
    is_copy = copies.survivor != KEPT
    heads, sizes = np.unique(copies.survivor[is_copy], return_counts=True)
    sizes += 1
    names = _ids([ids for ids, _ in earlier] + [s.records for s in shards], rows, starts, heads)
    clusters = np.full(len(preferred), -1)
    clusters[heads] = np.arange(len(heads))
    clusters[is_copy] = clusters[copies.survivor[is_copy]]
    ranks = np.empty_like(preferred)
    ranks[preferred] = np.arange(len(preferred))
    for index, (chosen, start) in enumerate(zip(rows, starts, strict=False), -len(earlier)):
        if index < 0:
            continue
        own = np.arange(start, start + len(chosen))
        stays, has_copies = ~is_copy[own], clusters[own] >= 0
        kept = {"row": chosen[stays], "rank": ranks[own[stays]], "has_copies": has_copies[stays]}
        out.write_table(f"ranks-{index}.parquet", kept)
        if len(found := own[has_copies]):
            columns = [chosen[has_copies], names.take(clusters[found]), sizes[clusters[found]]]
            columns += _verdicts(copies, found, settled)
            out.write_table(f"{index}.parquet", pa.table(columns, schema=MEMBERS))
    sources = ["(earlier release)"] * len(earlier) + [shard.source for shard in shards]
    is_earlier = is_copy & (copies.survivor < settled)
    exact = int((copies.is_exact & ~is_earlier).sum())
    return {
        "documents": len(order),
        "exact": exact,
        "near": int((is_copy & ~is_earlier).sum()) - exact,
        "earlier_release": int(is_earlier.sum()),
        "clusters": len(heads),
        "largest": [
            {
                "id": names[n].as_py(),
                "source": sources[np.searchsorted(starts, heads[n], "right") - 1],
                "size": int(sizes[n]),
            }
            for n in np.argsort(-sizes, kind="stable")[:_LARGEST]
        ],
        "source_overlap": _overlap(clusters, sources, starts),
    }


def _ids(records: list[Stored], rows: list[I64], starts: I64, documents: I64) -> pa.Array:
    bounds = np.searchsorted(documents, starts)
    found = [
        file.column("id").take(rows[n][own - starts[n]]).combine_chunks()
        for n, file in enumerate(records)
        if len(own := documents[bounds[n] : bounds[n + 1]])
    ]
    return pa.concat_arrays([pa.array([], pa.string()), *found])


def _verdicts(copies: Copies, documents: I64, settled: int) -> list[pa.Array]:
    survivors = copies.survivor[documents]
    kinds = np.where(survivors < settled, 2, copies.is_exact[documents])
    return [
        _REASONS.take(pa.array(kinds, mask=survivors == KEPT)),
        pa.array(copies.similarity[documents], mask=survivors == KEPT),
    ]


def _overlap(clusters: I64, sources: list[str], starts: I64) -> list[Stats]:
    names, codes = np.unique(sources, return_inverse=True)
    documents = np.flatnonzero(clusters >= 0)
    owners = codes[np.searchsorted(starts, documents, "right") - 1]
    shared = source_overlap(clusters[documents], owners)
    return [
        {"sources": names[list(pair)].tolist(), "clusters": count}
        for pair, count in sorted(shared.items(), key=lambda entry: -entry[1])
    ]


def summary(graph: Graph) -> Stats | None:
    if not (settings := graph.recipe.dedup):
        return None
    cut = graph.receipt("duplicates", passages.PART).stats if settings.passages else None
    return graph.receipt("duplicates", PART).stats | {"passages": cut}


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
