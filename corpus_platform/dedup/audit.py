"""How many kept documents are still duplicates.

The bands that removed copies would find none left. So a sample is matched against all kept
documents with far looser bands, and each suspect pair is judged on its text, by code that shares
nothing with the fingerprints. A document counts if it resembles an earlier one, so a pair is one.
"""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import numbers
from corpus_platform.core.compiled import I32, I64, U8, U64, U8Matrix, kernel, subroutine
from corpus_platform.core.hashing import GOLDEN, lottery
from corpus_platform.core.intervals import wilson
from corpus_platform.dedup.minhash import BINS, Banding, bins_needed

# Bands and sketches are held to this part of the threshold.
_LOOSE_BANDS, _LOOSE_SKETCHES = 0.65, 0.8
_SUSPECTS = 3
# Per bucket and shard, so that a huge cluster costs no more than a small one.
_MAX_COMPARISONS = 64
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u3400-\u9fff"
_UNIT = f"[^\\W_{_UNSPACED}]+|[{_UNSPACED}]"


def draw_places(sample: int, count: int) -> I64:
    """So many of `range(count)`, by Floyd's method, which needs no list of them all."""
    ends = np.arange(max(0, count - sample), count, dtype=np.uint64)
    places: set[int] = set()
    draws = lottery(ends, 0, "audit") % (ends + np.uint64(1))
    for end, drawn in zip(ends.tolist(), draws.tolist(), strict=True):
        places.add(end if drawn in places else drawn)
    return np.array(sorted(places), np.int64)


class Sample:
    """The sampled documents, indexed by their bands. `places` are in order."""

    def __init__(self, places: I64, sketches: U8Matrix, threshold: float) -> None:
        self._banding = Banding.for_threshold(_LOOSE_BANDS * threshold)
        self._places, self._sketches = places, sketches
        self._keys = self._banding.keys(sketches).ravel()
        self._chains = _chains(self._keys, len(places))
        self._needed = bins_needed(_LOOSE_SKETCHES * threshold)

    def meet(self, sketches: U8Matrix, first_place: int) -> pa.Table:
        """Pairs of a sampled `place` and an earlier `other` among these, with matching `bins`."""
        others, bins = _meet(
            sketches, self._banding.keys(sketches).ravel(), first_place,
            self._sketches, self._keys, self._places, *self._chains, self._needed,
        )  # fmt: skip
        pairs = {"place": self._places.repeat(_SUSPECTS), "other": others, "bins": bins}
        return pa.table(pairs).filter(others >= 0)


def nearest(pairs: pa.Table) -> pa.Table:
    """Each sampled document's few best pairs."""
    pairs = pairs.sort_by([("place", "ascending"), ("bins", "descending"), ("other", "ascending")])
    places = numbers(pairs["place"])
    return pairs.filter(np.arange(len(places)) - np.searchsorted(places, places) < _SUSPECTS)


@kernel
def _chains(keys: U64, count: int) -> tuple[U8, I32, I32]:
    """A hash table per band: each slot's first entry, and each entry's next, latest first.

    Before them comes a sieve with eight bits per slot, which stays in the processor's cache.
    """
    size = 1
    while size < 4 * count:
        size *= 2
    sieve, links = np.zeros(len(keys) // count * size, np.uint8), np.empty(len(keys), np.int32)
    heads = np.full(len(sieve), -1, np.int32)
    for entry in range(len(keys)):
        slot, bit = _slot(keys[entry], entry // count, size)
        links[entry], heads[slot], sieve[slot] = heads[slot], entry, sieve[slot] | bit
    return sieve, heads, links


@subroutine
def _slot(key: Any, band: int, size: int) -> tuple[Any, int]:
    drawn = np.int64(key * GOLDEN >> np.uint64(40))
    return np.uint64(band * size + (drawn >> 3 & size - 1)), 1 << int(drawn & 7)


@kernel
def _meet(
    sketches: U8Matrix, keys: U64, first_place: int,
    sample: U8Matrix, sample_keys: U64, places: I64,
    sieve: U8, heads: I32, links: I32, needed: int,
) -> tuple[I64, I64]:  # fmt: skip
    others, bins = np.full(len(sample) * _SUSPECTS, -1), np.full(len(sample) * _SUSPECTS, needed)
    bands, visits = len(links) // len(sample), np.zeros(len(links), np.uint8)
    size = len(heads) // bands
    for band in range(bands):
        for doc in range(len(sketches)):
            key, place = keys[band * len(sketches) + doc], first_place + doc
            slot, bit = _slot(key, band, size)
            entry = heads[slot] if sieve[slot] & bit else -1
            while entry >= 0 and places[entry - band * len(sample)] > place:
                if sample_keys[entry] == key:
                    # A bucket's first entry is visited most, so it ends the walk for all.
                    if visits[entry] == _MAX_COMPARISONS:
                        break
                    visits[entry] += 1
                    own = entry - band * len(sample)
                    matching, weakest, is_new = 0, own * _SUSPECTS, True
                    for bin_ in range(BINS):
                        matching += sample[own, bin_] == sketches[doc, bin_]
                    for at in range(own * _SUSPECTS, (own + 1) * _SUSPECTS):
                        weakest = at if bins[at] < bins[weakest] else weakest
                        is_new &= others[at] != place
                    if is_new and matching > bins[weakest]:
                        others[weakest], bins[weakest] = place, matching
                entry = links[entry]
    return others, bins


@dataclass(frozen=True)
class Judge:
    shingle: int
    folds: dict[int, int]

    def shingles(self, text: str) -> set[tuple[str, ...]]:
        text = unicodedata.normalize("NFKC", text).lower()
        units = re.findall(_UNIT, text.translate(self.folds) if self.folds else text) or [text]
        return set(zip(*(units[n:] for n in range(min(self.shingle, len(units)))), strict=False))

    def jaccard(self, first: str, second: str) -> float:
        if first == second:
            return 1
        mine, theirs = self.shingles(first), self.shingles(second)
        shared = len(mine & theirs)
        return shared / (len(mine) + len(theirs) - shared)

    def second_opinion(self, first: str, second: str) -> float:
        """datasketch's estimate of the same similarity."""
        import datasketch
        import xxhash

        sketches = datasketch.MinHash.bulk(
            ([" ".join(units).encode() for units in self.shingles(t)] for t in (first, second)),
            hashfunc=xxhash.xxh32_intdigest,
        )
        return float(sketches[0].jaccard(sketches[1]))


def interval(found: int, sampled: int, population: int) -> tuple[float, float]:
    """At 95%. A sample of everything leaves no doubt."""
    rate = found / sampled
    return (rate, rate) if sampled == population else wilson(rate, sampled)
