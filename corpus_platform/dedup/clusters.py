"""Choosing survivors.

Documents are taken in order of preference, and one is removed only if it resembles a document
that was kept. So a chain of small changes does not collapse, and every copy names its survivor.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import byte_matrix, numbers, whole
from corpus_platform.core.compiled import F32, I32, I64, U64, Bools, U8Matrix, kernel
from corpus_platform.dedup.minhash import MinHash
from corpus_platform.dedup.simhash import SimHash

Matcher = MinHash | SimHash

KEPT = -1
# A bucket compares a newcomer with its latest kept documents only, which keeps time linear.
_MAX_COMPARISONS = 32


@dataclass(frozen=True)
class Copies:
    """One entry per document."""

    survivor: I64
    similarity: F32
    is_exact: Bools


def find_copies(
    fingerprints: Iterable[pa.Table],
    preferred: I64,
    matcher: Matcher,
    scratch: Path,
    settled: int = 0,
) -> Copies:
    """`preferred` lists the documents of `fingerprints`, best first. The first `settled` all stay.

    Sketches and band keys spill to `scratch`. Memory is about 80 bytes per document, and 16 for
    each band in which a document has company.
    """
    count = len(preferred)
    digests, has_sketch = _spill(fingerprints, count, matcher, scratch)
    original = _first_with_same_digest(digests, preferred)
    del digests
    original[preferred[:settled]] = preferred[:settled]
    nearest, bins = np.full(count, KEPT), np.full(count, matcher.width)
    contenders = preferred[(has_sketch & (original == np.arange(count)))[preferred]]
    if not matcher.exact_only and len(contenders):
        starts, buckets = _shared_buckets(contenders, count, scratch)
        sketches = np.memmap(scratch / "sketches", np.uint8, "r", shape=(count, matcher.width))
        nearest[contenders], bins[contenders] = _match(
            contenders,
            starts,
            buckets,
            np.asarray(sketches),
            matcher.needed,
            int(has_sketch[preferred[:settled]].sum()),
        )
    # An exact copy of a near copy follows it to the same survivor.
    is_near = nearest[original] != KEPT
    is_exact = ~is_near & (original != np.arange(count))
    survivor = np.where(is_exact, original, nearest[original])
    return Copies(survivor, matcher.similarity(bins[original]).astype(np.float32), is_exact)


def _spill(
    fingerprints: Iterable[pa.Table], count: int, matcher: Matcher, scratch: Path
) -> tuple[U64, Bools]:
    digests, has_sketch = np.empty((count, 2), np.uint64), np.empty(count, np.bool_)
    start = 0
    with (
        (scratch / "sketches").open("wb") as sketch_file,
        (scratch / "keys").open("wb") as key_file,
    ):
        for table in fingerprints:
            rows = slice(start, start + len(table))
            digests[rows] = byte_matrix(table["digest"]).view(np.uint64)
            has_sketch[rows] = numbers(table["sketch"].is_valid())
            sketches = matcher.values(table)
            sketch_file.write(sketches.ravel().data)
            for band, keys in enumerate(matcher.keys(sketches)):
                key_file.seek(8 * (band * count + start))
                key_file.write(keys.data)
            start = rows.stop
    return digests, has_sketch


def _first_with_same_digest(digests: U64, preferred: I64) -> I64:
    grouped = preferred[np.lexsort(digests[preferred].T)]
    opens_group = np.ones(len(grouped), np.bool_)
    opens_group[1:] = (digests[grouped[1:]] != digests[grouped[:-1]]).any(axis=1)
    original = np.empty_like(preferred)
    original[grouped] = grouped[opens_group][opens_group.cumsum() - 1]
    return original


def _shared_buckets(contenders: I64, count: int, scratch: Path) -> tuple[I64, I32]:
    """For each contender, the buckets that it shares with another, as offsets and numbers."""
    found: list[tuple[I32, I32]] = []
    sizes = np.zeros(len(contenders), np.int64)
    first_bucket = 0
    for band in range((scratch / "keys").stat().st_size // (8 * count)):
        keys = np.fromfile(scratch / "keys", np.uint64, count, offset=8 * band * count)[contenders]
        order = keys.argsort()
        keys = keys[order]
        as_before = np.concatenate([[False], keys[1:] == keys[:-1]])
        shared = as_before | np.roll(as_before, -1)
        opens_bucket = ~as_before[shared]
        members = order[shared].astype(np.int32)
        found.append((members, (first_bucket - 1 + opens_bucket.cumsum()).astype(np.int32)))
        first_bucket += int(opens_bucket.sum())
        sizes[members] += 1
    starts = np.concatenate([[0], sizes.cumsum()])
    buckets = np.empty(starts[-1], np.int32)
    while found:
        members, bucket_numbers = found.pop()
        sizes[members] -= 1
        buckets[starts[members] + sizes[members]] = bucket_numbers
    return starts, buckets


def resembling(fingerprints: pa.Table, wanted: pa.Table, matcher: Matcher | None) -> Bools:
    """The documents that are copies of one in `wanted`. Without a matcher, the exact ones."""
    found: Bools = numbers(pc.is_in(fingerprints["digest"], whole(wanted["digest"]))).copy()
    wanted = wanted.filter(wanted["sketch"].is_valid())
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
def _match(
    contenders: I64, starts: I64, buckets: I32, sketches: U8Matrix, needed: int, settled: int
) -> tuple[I64, I64]:
    """For each contender, the most similar kept document before it, and their matching bins."""
    nearest, bins = np.full(len(contenders), KEPT, np.int64), np.zeros(len(contenders), np.int64)
    # Each bucket is a linked list of the entries of its kept documents, newest first.
    newest = np.full(len(buckets) // 2, -1, np.int64)
    older, owner = np.empty(len(buckets), np.int64), np.empty(len(buckets), np.int32)
    compared_with = np.full(len(sketches), -1, np.int64)
    for place in range(len(contenders)):
        mine = sketches[contenders[place]]
        for entry in range(starts[place], starts[place + 1] if place >= settled else 0):
            link = newest[buckets[entry]]
            for _ in range(_MAX_COMPARISONS):
                if link < 0:
                    break
                other, link = owner[link], older[link]
                if compared_with[other] == place:
                    continue
                compared_with[other] = place
                theirs, matching = sketches[other], 0
                for bin_ in range(len(mine)):
                    matching += mine[bin_] == theirs[bin_]
                if matching >= needed and matching > bins[place]:
                    nearest[place], bins[place] = other, matching
        if nearest[place] == KEPT:
            bins[place] = len(mine)
            for entry in range(starts[place], starts[place + 1]):
                owner[entry], older[entry] = contenders[place], newest[buckets[entry]]
                newest[buckets[entry]] = entry
    return nearest, bins
