"""BM25 over a stream of texts, for many queries in one pass. It needs no stored index.

Terms are words, and pairs of adjacent Han characters. In a query, a lone character is a term.
"""

import tempfile
from collections.abc import Iterable
from typing import Annotated, NamedTuple

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import Column, offsets_of, text_batches
from corpus_platform.core.compiled import F64, I32, I64, U64, WRITABLE, Bools, kernel
from corpus_platform.core.hashing import GOLDEN
from corpus_platform.text.simplified import simplified_table
from corpus_platform.text.tables import HAN
from corpus_platform.text.units import Units, split_units

_K1, _B = 1.2, 0.75


class Ranking(NamedTuple):
    """One row per query, best first. Where fewer texts match, the score is 0."""

    places: np.ndarray
    scores: np.ndarray


def _units(texts: pa.Array) -> tuple[Units, Bools]:
    """The units, and whether each forms a pair with the next."""
    units = split_units(texts, simplified_table())
    is_han, pairs = units.kinds >= 1 << HAN, np.zeros(len(units.hashes), np.bool_)
    pairs[:-1] = is_han[:-1] & is_han[1:] & (units.ends[:-1] == units.starts[1:])
    pairs[units.offsets[units.offsets > 0] - 1] = False
    return units, pairs


def _query_terms(queries: pa.Array) -> tuple[U64, I64]:
    units, pairs = _units(queries)
    terms = np.where(pairs, units.hashes * GOLDEN + np.roll(units.hashes, -1), units.hashes)
    chosen = pairs | ~np.roll(pairs, 1)
    return terms[chosen], np.repeat(np.arange(len(queries)), np.diff(units.offsets))[chosen]


def rank(queries: pa.Array, columns: Iterable[Column], top: int) -> Ranking:
    """Texts are numbered through the columns. Counts of the queries' terms spill to disk."""
    hashes, owners = _query_terms(queries)
    terms, numbers = np.unique(hashes, return_inverse=True)
    pairs = np.unique(numbers * len(queries) + owners)
    askers, askers_of = pairs % len(queries), offsets_of(np.bincount(pairs // len(queries)))
    shift = 64 - max(len(terms).bit_length() + 3, 12)
    firsts = offsets_of(
        np.bincount((terms >> np.uint64(shift)).astype(np.int64), minlength=1 << 64 - shift)
    )
    frequencies, texts, length, batches = np.zeros(len(terms)), 0, 0, 0
    places, scores = np.zeros(len(queries) * top, np.int64), np.zeros(len(queries) * top)
    with tempfile.TemporaryFile() as spill:
        for batch in (batch for column in columns for batch in text_batches(column)):
            units, joins = _units(batch)
            found = _count(units.hashes, joins, units.offsets, terms, firsts, shift)
            frequencies += np.bincount(found[0], minlength=len(terms))
            for array in (*found, np.diff(units.offsets)):
                np.save(spill, array)
            texts, length, batches = texts + len(batch), length + len(joins), batches + 1
        weights, first = np.log1p((texts - frequencies + 0.5) / (frequencies + 0.5)), 0
        spill.seek(0)
        for _ in range(batches):
            own, counts, offsets, lengths = (np.load(spill) for _ in range(4))
            damping = _K1 * (1 - _B + _B * lengths * texts / max(length, 1))
            counted = own, counts, offsets, damping
            _score(*counted, weights, askers, askers_of, first, top, places, scores)
            first += len(lengths)
    return Ranking(places.reshape(-1, top), scores.reshape(-1, top))


@kernel
def _count(
    hashes: U64, pairs: Bools, offsets: I64, terms: U64, firsts: I64, shift: int
) -> tuple[I32, I32, I64]:
    """Per text, the wanted terms that it has and how often."""
    found, counts = np.empty(2 * len(hashes), np.int32), np.empty(2 * len(hashes), np.int32)
    bounds, latest, size = np.zeros(len(offsets), np.int64), np.full(len(terms), -1), 0
    for text in range(len(offsets) - 1):
        for unit in range(offsets[text], offsets[text + 1]):
            for is_pair in range(1 + pairs[unit]):
                key = hashes[unit] * GOLDEN + hashes[unit + 1] if is_pair else hashes[unit]
                slot = np.int64(key >> np.uint64(shift))
                for term in range(firsts[slot], firsts[slot + 1]):
                    if terms[term] == key:
                        if latest[term] < bounds[text]:
                            latest[term], found[size], counts[size] = size, term, 0
                            size += 1
                        counts[latest[term]] += 1
        bounds[text + 1] = size
    return found[:size], counts[:size], bounds


@kernel
def _score(
    terms: I32, counts: I32, offsets: I64, damping: F64, weights: F64, askers: I64, askers_of: I64,
    first: int, top: int, places: Annotated[I64, WRITABLE], scores: Annotated[F64, WRITABLE],
) -> None:  # fmt: skip
    totals = np.zeros(len(scores) // top)
    for text in range(len(damping)):
        for entry in range(offsets[text], offsets[text + 1]):
            term, count = terms[entry], counts[entry]
            gain = weights[term] * count * (_K1 + 1) / (count + damping[text])
            for asker in range(askers_of[term], askers_of[term + 1]):
                totals[np.uint64(askers[np.uint64(asker)])] += gain
        for query in range(len(totals)):
            at = (query + 1) * top - 1
            if totals[query] > scores[at]:
                while at > query * top and totals[query] > scores[at - 1]:
                    places[at], scores[at] = places[at - 1], scores[at - 1]
                    at -= 1
                places[at], scores[at] = first + text, totals[query]
            totals[query] = 0
