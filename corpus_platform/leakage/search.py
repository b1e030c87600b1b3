"""The documents nearest to queries, by their words or by their meaning."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import TEXT, numbers
from corpus_platform.core.compiled import I64
from corpus_platform.leakage.bm25 import rank
from corpus_platform.leakage.embedding import Embedder
from corpus_platform.leakage.letters import SENTENCE_END

# Gives tables with `id`, `source`, `domain` and `text`, the same on each call.
Documents = Callable[[], Iterator[pa.Table]]
Hit = dict[str, Any]
_LABELS = ("id", "source", "domain")
_MIN_SENTENCE_BYTES, _MAX_SENTENCE_BYTES = 40, 400
_CANDIDATE_DOCUMENTS, _CANDIDATE_PASSAGES = 20, 8


def by_words(queries: list[str], documents: Documents, top: int) -> list[list[Hit]]:
    """For each query its best documents, each with its BM25 `score`. One query gets excerpts."""
    places, scores = rank(pa.array(queries, TEXT), (table["text"] for table in documents()), top)
    wanted = np.unique(places[scores > 0])
    columns = [*_LABELS, "text"] if len(queries) == 1 else list(_LABELS)
    rows = (
        row for table in _chosen(documents, wanted) for row in table.select(columns).to_pylist()
    )
    found = dict(zip(wanted.tolist(), rows, strict=True))
    for row in found.values() if len(queries) == 1 else ():
        parts = passages(row.pop("text"))
        row["excerpt"] = parts[
            rank(pa.array(queries, TEXT), [pa.array(parts, TEXT)], 1).places[0, 0]
        ]
    return [
        [
            found[place] | {"score": round(score, 3)}
            for place, score in zip(*own, strict=True)
            if score
        ]
        for own in zip(places.tolist(), scores.tolist(), strict=True)
    ]


def by_meaning(
    queries: list[str], documents: Documents, top: int, embed: Embedder, *, exhaustive: bool
) -> list[list[Hit]]:
    """Scores are cosines with a document's nearest passage, which is its excerpt.

    Unless `exhaustive`, only passages that share words with a query are embedded, so a
    translation is not found.
    """
    wanted, best = embed(queries), [dict[str, Hit]() for _ in queries]
    for table in (
        map(_as_passages, documents()) if exhaustive else [_candidates(queries, documents)]
    ):
        for batch in table.to_batches(4096):
            rows = batch.rename_columns([*_LABELS, "excerpt"]).to_pylist()
            cosines = wanted @ embed([row["excerpt"] for row in rows]).T
            for found, own in zip(best, cosines, strict=True):
                for place in (-own).argsort()[: 4 * top].tolist():
                    hit = rows[place] | {"score": round(float(own[place]), 3)}
                    if hit["score"] > found.get(hit["id"], {"score": -1})["score"]:
                        found[hit["id"]] = hit
                for weak in sorted(found, key=lambda name: -found[name]["score"])[top:]:
                    del found[weak]
    return [sorted(found.values(), key=lambda hit: -hit["score"]) for found in best]


def _candidates(queries: list[str], documents: Documents) -> pa.Table:
    asked = pa.array(queries, TEXT)
    places, scores = rank(asked, (table["text"] for table in documents()), _CANDIDATE_DOCUMENTS)
    table = pa.concat_tables(map(_as_passages, _chosen(documents, np.unique(places[scores > 0]))))
    places, scores = rank(asked, [table["text"]], _CANDIDATE_PASSAGES)
    return table.take(np.unique(places[scores > 0]))


def _chosen(documents: Documents, places: I64) -> Iterator[pa.Table]:
    first = 0
    for table in documents():
        yield table.take(places[(places >= first) & (places < first + len(table))] - first)
        first += len(table)


def _as_passages(table: pa.Table) -> pa.Table:
    parts = pa.array(map(passages, table["text"].to_pylist()), pa.list_(TEXT))
    labels = table.select(_LABELS).take(numbers(parts.value_parent_indices()))
    return labels.append_column("text", parts.flatten())


def passages(text: str) -> list[str]:
    """Each sentence, and each run of three. Short ones are joined, and endless ones divided."""
    data = text.encode()
    ends = [0, *(found.end() for found in SENTENCE_END.finditer(data)), len(data)]
    steps = [at for start, end in pairwise(ends) for at in range(start, end, _MAX_SENTENCE_BYTES)]
    edges = [0]
    for at in steps:
        if min(at - edges[-1], len(data) - at) >= _MIN_SENTENCE_BYTES:
            edges.append(at)
    edges.append(len(data))
    spans = [*pairwise(edges), *zip(edges, edges[3:], strict=False)]
    return [data[start:end].decode(errors="ignore").strip() for start, end in spans]
