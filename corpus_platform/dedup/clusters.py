"""Choosing survivors.

Documents are taken in order of preference, and one is removed only if it resembles a document
that was kept. So a chain of small changes does not collapse, and every copy names its survivor.
"""

import tempfile
from collections import Counter
from collections.abc import Iterable
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import Column, numbers, whole
from corpus_platform.core.compiled import I32, I64, U64, WRITABLE, Bools, U8Matrix, kernel
from corpus_platform.core.hashing import GOLDEN
from corpus_platform.dedup.minhash import MinHash
from corpus_platform.dedup.simhash import SimHash

Matcher = MinHash | SimHash

KEPT = -1
# The lowest `standing` is the best, then the lowest `place`. Those with this standing all stay.
SETTLED = -1
# A bucket compares a newcomer with its latest kept documents only, which keeps time linear.
_MAX_COMPARISONS = 32
# The keys of several bands are made at once, up to so many.
_KEYS_AT_ONCE = 1 << 21


def find_copies(entrants: Iterable[pa.Table], matcher: Matcher) -> pa.Table:
    """`entrants` have fingerprints, `standing` and `place`. Their sketches spill to a file.

    Returns their rows with `survivor` (a row, or `KEPT`), `similarity` and `is_exact`.
    """
    with tempfile.TemporaryFile() as spill:
        tables = []
        for table in entrants:
            spill.write(matcher.values(table).ravel().data)
            tables.append(table.drop_columns("sketch"))
        spill.flush()
        table = pa.concat_tables(tables)
        rows, standing = np.arange(len(table)), numbers(table["standing"])
        preferred = np.lexsort((numbers(table["place"]), standing))
        original = np.empty_like(rows)
        original[preferred] = preferred[_first_equal(table["digest"].take(preferred))]
        original = np.where(standing == SETTLED, rows, original)
        contenders = preferred[((original == rows) & ~numbers(table["is_blank"]))[preferred]]
        nearest, bins = np.full(len(rows), KEPT), np.full(len(rows), matcher.width)
        if not matcher.exact_only and len(contenders):
            sketches = np.asarray(np.memmap(spill, np.uint8, "r")).reshape(-1, matcher.width)
            nearest[contenders], bins[contenders] = _match(
                contenders,
                _buckets(sketches, contenders, matcher),
                sketches,
                matcher.needed,
                int((standing[contenders] == SETTLED).sum()),
            )
    # An exact copy of a near copy follows it to the same survivor.
    is_exact = (nearest[original] == KEPT) & (original != rows)
    similarity = matcher.similarity(bins[original]).astype(np.float32)
    return (
        table.append_column("survivor", [np.where(is_exact, original, nearest[original])])
        .append_column("similarity", [similarity])
        .append_column("is_exact", [is_exact])
    )


def _first_equal(values: Column) -> I64:
    codes = numbers(whole(values).dictionary_encode().indices)
    firsts: I64 = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))[codes]
    return firsts


def _buckets(sketches: U8Matrix, contenders: I64, matcher: Matcher) -> I32:
    """For each contender and band, the bucket's leader: the first contender with the same key."""
    leaders = np.empty((len(contenders), matcher.bands), np.int32)
    step = max(1, _KEYS_AT_ONCE // len(sketches))
    for first in range(0, matcher.bands, step):
        for band, keys in enumerate(matcher.keys(sketches, slice(first, first + step)), first):
            leaders[:, band] = _leaders(keys[contenders])
    return leaders.ravel()


def resembling(fingerprints: pa.Table, wanted: pa.Table, matcher: Matcher | None) -> Bools:
    """The documents that are copies of one in `wanted`. Without a matcher, the exact ones."""
    found: Bools = numbers(pc.is_in(fingerprints["digest"], whole(wanted["digest"]))).copy()
    wanted = wanted.filter(~numbers(wanted["is_blank"]))
    if not matcher or matcher.exact_only or not len(wanted):
        return found
    values, models = matcher.values(fingerprints), matcher.values(wanted)
    for keys, known in zip(matcher.keys(values), matcher.keys(models), strict=True):
        rows = np.flatnonzero(np.isin(keys, known))
        order = known.argsort(kind="stable")
        partners = order[np.searchsorted(known[order], keys[rows])]
        found[rows] |= (values[rows] == models[partners]).sum(axis=1) >= matcher.needed
    return found


def source_overlap(clusters: I64, sources: I64) -> dict[tuple[int, int], int]:
    """How many clusters each pair of sources shares, from each member's cluster and source."""
    width = int(sources.max(initial=0)) + 1
    cluster, source = np.divmod(np.unique(clusters * width + sources), width)
    shared, firsts = Counter[int](), np.arange(len(cluster))
    for step in range(1, width):
        firsts = firsts[firsts + step < len(cluster)]
        firsts = firsts[cluster[firsts] == cluster[firsts + step]]
        pairs, counts = np.unique(
            source[firsts] * width + source[firsts + step], return_counts=True
        )
        shared.update(dict(zip(pairs.tolist(), counts.tolist(), strict=True)))
    return {divmod(pair, width): count for pair, count in sorted(shared.items())}


@kernel
def _leaders(keys: U64) -> I32:
    bits = 2
    while 1 << bits < 4 * len(keys):
        bits += 1
    slots, leaders = np.full(1 << bits, -1, np.int32), np.empty(len(keys), np.int32)
    for place in range(len(keys)):
        slot = np.int64(keys[place] * GOLDEN >> np.uint64(64 - bits))
        while slots[slot] >= 0 and keys[slots[slot]] != keys[place]:
            slot = slot + 1 & len(slots) - 1
        if slots[slot] < 0:
            slots[slot] = place
        leaders[place] = slots[slot]
    return leaders


@kernel
def _match(
    contenders: I64, cells: Annotated[I32, WRITABLE], sketches: U8Matrix, needed: int, settled: int
) -> tuple[I64, I64]:
    """For each contender, the most similar kept document before it, and their matching bins.

    `cells` come as the buckets' leaders, and become each bucket's list of kept contenders: a
    leader's cell holds the newest, and another's cell the one before it.
    """
    nearest, bins = np.full(len(contenders), KEPT, np.int64), np.zeros(len(contenders), np.int64)
    compared_with, bands = np.full(len(contenders), -1, np.int64), len(cells) // len(contenders)
    for place in range(len(contenders)):
        for band in range(bands if place >= settled else 0):
            leader = cells[place * bands + band]
            other = -1 if leader == place else cells[leader * bands + band]
            for _ in range(_MAX_COMPARISONS):
                if other < 0:
                    break
                if compared_with[other] != place:
                    compared_with[other] = place
                    mine, theirs, matching = contenders[place], contenders[other], 0
                    for bin_ in range(sketches.shape[1]):
                        matching += sketches[mine, bin_] == sketches[theirs, bin_]
                    if matching >= needed and matching > bins[place]:
                        nearest[place], bins[place] = theirs, matching
                other = -1 if other == leader else cells[other * bands + band]
        is_kept = nearest[place] == KEPT
        if is_kept:
            bins[place] = sketches.shape[1]
        for band in range(bands):
            own, head = place * bands + band, cells[place * bands + band] * bands + band
            cells[own] = -1 if own == head else cells[head]
            if is_kept:
                cells[head] = place
    return nearest, bins
