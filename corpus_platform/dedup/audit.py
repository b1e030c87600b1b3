"""How many kept documents are still duplicates.

The bands that removed copies would find none left. So a sample is matched against all kept
documents with far looser bands, and each suspect pair is judged on its text, by code that shares
nothing with the fingerprints. A document counts if it resembles an earlier one, so a pair is one.
"""

import math
import re
import unicodedata
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from corpus_platform.core.compiled import I64, U64, WRITABLE, I64Matrix, U8Matrix, kernel
from corpus_platform.core.hashing import GOLDEN
from corpus_platform.dedup.minhash import BINS, Banding, bins_needed

# Bands and sketches are held to this part of the threshold.
_LOOSE_BANDS, _LOOSE_SKETCHES = 0.65, 0.8
_SUSPECTS = 3
# Per sampled document and band, so that a huge cluster costs no more than a small one.
_MAX_COMPARISONS = 64
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u3400-\u9fff"
_UNIT = f"[^\\W_{_UNSPACED}]+|[{_UNSPACED}]"
_Z = 1.96


class Suspects:
    """For each sampled document, the earlier documents whose sketches are nearest to its own."""

    def __init__(self, places: I64, sketches: U8Matrix, threshold: float) -> None:
        self.banding = Banding.for_threshold(_LOOSE_BANDS * threshold)
        self._places, self._sketches = places, sketches
        self._keys = self.banding.keys(sketches).ravel()
        self._budgets = np.full(len(self._keys), _MAX_COMPARISONS)
        self._chains = _chains(self._keys, len(places))
        self._bins = np.full((len(places), _SUSPECTS), bins_needed(_LOOSE_SKETCHES * threshold))
        self.found = np.full((len(places), _SUSPECTS), -1)
        """Their places, or -1."""

    def meet(self, sketches: U8Matrix, first_place: int) -> None:
        """Call it with all documents, in order."""
        _meet(
            sketches, self.banding.keys(sketches).ravel(), first_place, self._sketches, self._keys,
            self._places, *self._chains, self._budgets, self.found.ravel(), self._bins.ravel(),
        )  # fmt: skip


@kernel
def _chains(keys: U64, count: int) -> tuple[I64Matrix, I64]:
    """A hash table per band, as each slot's first entry and each entry's next."""
    size = 1
    while size < 8 * count:
        size *= 2
    heads, links = np.full((len(keys) // count, size), -1), np.empty(len(keys), np.int64)
    for entry in range(len(keys)):
        slot = keys[entry] * GOLDEN >> np.uint64(32) & np.uint64(size - 1)
        links[entry], heads[entry // count, slot] = heads[entry // count, slot], entry
    return heads, links


@kernel
def _meet(
    sketches: U8Matrix, keys: U64, first_place: int, sample: U8Matrix, sample_keys: U64,
    places: I64, heads: Annotated[I64Matrix, WRITABLE], links: Annotated[I64, WRITABLE],
    budgets: Annotated[I64, WRITABLE], found: Annotated[I64, WRITABLE],
    bins: Annotated[I64, WRITABLE],
) -> None:  # fmt: skip
    for band in range(len(heads)):
        for doc in range(len(sketches)):
            key, place = keys[band * len(sketches) + doc], first_place + doc
            slot = key * GOLDEN >> np.uint64(32) & np.uint64(heads.shape[1] - 1)
            previous, entry = -1, heads[band, slot]
            while entry >= 0:
                own = entry - band * len(sample)
                if place >= places[own] or not budgets[entry]:
                    if previous < 0:
                        heads[band, slot] = links[entry]
                    else:
                        links[previous] = links[entry]
                    entry = links[entry]
                    continue
                if sample_keys[entry] == key:
                    budgets[entry] -= 1
                    mine, theirs, matching = sample[own], sketches[doc], 0
                    for bin_ in range(BINS):
                        matching += mine[bin_] == theirs[bin_]
                    weakest, is_new = own * _SUSPECTS, True
                    for at in range(own * _SUSPECTS, (own + 1) * _SUSPECTS):
                        weakest = at if bins[at] < bins[weakest] else weakest
                        is_new &= found[at] != place
                    if is_new and matching > bins[weakest]:
                        found[weakest], bins[weakest] = place, matching
                previous, entry = entry, links[entry]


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
    """Wilson's 95% interval. A sample of everything leaves no doubt."""
    rate = found / sampled
    if sampled == population:
        return rate, rate
    spread = _Z * math.sqrt(rate * (1 - rate) / sampled + (_Z / sampled / 2) ** 2)
    centre, scale = rate + _Z**2 / sampled / 2, 1 + _Z**2 / sampled
    return max(0.0, (centre - spread) / scale), min(1.0, (centre + spread) / scale)
