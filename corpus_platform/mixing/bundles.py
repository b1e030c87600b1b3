"""Bundles: random sets of documents that the mix treats alike, and so may plan as one.

A large corpus is scheduled by bundle, so that the plan's size is bounded. In a small one each
document is its own bundle.
"""

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import numbers, offsets_of
from corpus_platform.core.compiled import I64, U64
from corpus_platform.core.hashing import lottery
from corpus_platform.core.shuffling import enumerate_repeats
from corpus_platform.mixing.pool import cluster_weights
from corpus_platform.mixing.sampling import Draws, Urn
from corpus_platform.mixing.settings import MixSettings


def bundle(documents: pa.Table, settings: MixSettings, seed: int) -> tuple[I64, pa.Table]:
    """An order in which each bundle's documents follow one another, and the bundles for a `Pool`.

    `documents` has `identity`, `size`, `bytes`, `quality_score`, `cluster_size`, the numbers of
    its `split` and `stratum`, and `most`: how many documents a bundle of that stratum may hold.
    """
    blends = [settings.blend(phase) for phase in (None, *settings.phases)]
    limits = np.unique([0, *(b.long_documents.min_tokens for b in blends if b.long_documents)])
    columns = {name: numbers(documents[name]) for name in documents.column_names}
    columns["length"] = limits[np.searchsorted(limits, columns["size"], "right") - 1]
    keys = [columns[name] for name in ("split", "stratum", "length")]
    within = [lottery(columns["identity"], seed, "bundle")]
    if any(blend.prefer == "cluster_size" for blend in blends):
        keys.append(cluster_weights(documents["cluster_size"]))
    if any(blend.prefer == "quality" or blend.top_quality for blend in blends):
        keys.append(np.isnan(columns["quality_score"]))
        within.append(columns["quality_score"])
    order = np.lexsort(within + keys[::-1])
    changes = np.flatnonzero(np.any([np.diff(key[order]) for key in keys], axis=0)) + 1
    _, places = enumerate_repeats(np.diff(changes, prepend=0, append=len(order)))
    starts = np.flatnonzero(places % columns["most"][order] == 0)
    counts = np.diff(starts, append=len(order))
    sums = {
        name: np.add.reduceat(columns[name][order], starts)
        for name in ("size", "bytes", "quality_score")
    }
    alike = ("identity", "split", "stratum", "length", "cluster_size")
    return order, pa.table(
        {name: columns[name][order[starts]] for name in alike}
        | sums
        | {"quality_score": sums["quality_score"] / counts, "documents": counts}
    )


def open_bundles(
    counts: I64, sizes: I64, luck: U64, orders: list[tuple[I64, I64]], longest_row: float
) -> list[Draws]:
    """The draws of documents that fill each order: some bundles, and the amount from each.

    `counts` are the bundles' numbers of documents; `sizes` and `luck` are the documents'.
    """
    bounds = offsets_of(counts)
    totals = np.diff(offsets_of(sizes)[bounds])
    is_cut = np.zeros(len(counts), np.bool_)
    for bundles, amounts in orders:
        is_cut[bundles[amounts % totals[bundles] > 0]] = True
    drawn, owed, found = np.zeros_like(sizes), np.zeros_like(totals), []
    for bundles, amounts in orders:
        owed[bundles] += amounts
        whole = ~is_cut[bundles]
        passes = np.repeat(bundles[whole], (amounts // totals[bundles])[whole])
        owners, places = enumerate_repeats(counts[passes])
        documents = bounds[passes[owners]] + places
        parts = [Draws(documents, np.zeros_like(documents), sizes[documents])]
        for index in bundles[~whole].tolist():
            own = slice(bounds[index], bounds[index + 1])
            limit = -(-owed[index] // totals[index])
            urn = Urn(sizes[own], luck[own], drawn[own], limit, sizes[own] > longest_row)
            # What whole documents left unfilled in an earlier order goes to this one.
            draws = urn.draw(int(owed[index] - drawn[own].sum()), slack=0)
            drawn[own] += draws.per_document(counts[index])
            parts.append(Draws(own.start + draws.documents, draws.starts, draws.ends))
        found.append(Draws.joined(parts))
    return found
