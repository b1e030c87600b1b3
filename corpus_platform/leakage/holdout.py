"""Choosing held-out documents, and finding those that training text overlaps."""

from collections.abc import Iterable
from itertools import accumulate

import numpy as np

from corpus_platform.core.arrays import Column, offsets_of, text_batches
from corpus_platform.core.compiled import F64, I64, U64, Bools
from corpus_platform.leakage.letters import LONG_SENTENCE, Grams, Letters, gram_hashes, tiles
from corpus_platform.leakage.settings import HeldOutSet

# 10 Han characters, or about 6 English words.
_GRAM = 30
# So many in a row are a passage, however its lines are wrapped.
_RUN = 5


def reserved(sets: Iterable[HeldOutSet], source: str, days: I64) -> Bools:
    """The documents that training may not have, whether or not they are drawn."""
    found = np.zeros(len(days), np.bool_)
    for own in sets:
        found |= source in own.sources
        if own.since:
            found |= days >= _day(own)
    return found


def eligible(own: HeldOutSet, source: str, days: I64, is_reserved: Bools) -> Bools:
    if not own.reserves:
        return ~is_reserved
    return (days >= _day(own)) & (source in own.sources or not own.sources)


def _day(own: HeldOutSet) -> int:
    return int(own.since.strftime("%Y%m%d")) if own.since else 0


def chances(sets: list[HeldOutSet], sizes: list[int]) -> list[float]:
    """For one group with so many eligible for each set: the share of all tickets that may win.

    That is twice what the sets so far want, and 100 more. Fewer than once in 10^40
    draws are there too few such tickets.
    """
    wanted = accumulate(own.size(size) for own, size in zip(sets, sizes, strict=True))
    return [(2 * total + 100) / max(size, 1) for total, size in zip(wanted, sizes, strict=True)]


def draw(wanted: list[int], groups: I64, tickets: U64) -> I64:
    """The places of the lowest tickets in each group."""
    order = np.lexsort((tickets, groups))
    ordered = groups[order]
    ranks = np.arange(len(order)) - offsets_of(np.bincount(groups))[ordered]
    return order[ranks < np.array(wanted)[ordered]]


class Overlap:
    """The n-grams of held-out texts. Memory is about three bytes per byte of text."""

    def __init__(self, texts: Column) -> None:
        hashes, documents, sentences = [], [], []
        self._count = last_sentence = 0
        for batch in text_batches(texts):
            letters = Letters.of(batch)
            # Each text is tiled whole, to measure a share, and again by its long sentences.
            owners, starts = tiles(letters.offsets, _GRAM)
            bounds = letters.sentence_offsets()
            own, more = tiles(bounds, _GRAM)
            is_long = np.diff(bounds)[own] >= LONG_SENTENCE
            starts = np.concatenate([starts, more[is_long]])
            hashes.append(gram_hashes(letters.data, starts, _GRAM))
            documents.append(self._count + letters.owners(starts))
            sentences += [np.zeros_like(owners), 1 + last_sentence + own[is_long]]
            self._count, last_sentence = self._count + len(batch), last_sentence + len(bounds)
        self._grams = Grams(np.concatenate(hashes), _GRAM)
        self._documents, self._sentences = np.concatenate(documents), np.concatenate(sentences)

    def seen_in(self, columns: Iterable[Column], known: Iterable[I64] = ()) -> I64:
        """The numbers of the n-grams that these texts have, and those that were `known`."""
        is_seen = np.zeros(len(self._grams.keys), np.bool_)
        for numbers in known:
            is_seen[numbers] = True
        for batch in (batch for column in columns for batch in text_batches(column)):
            is_seen[self._grams.find(Letters.of(batch))[0]] = True
        return np.flatnonzero(is_seen)

    def shares(self, seen: I64) -> F64:
        """Per text, the share of it that was seen; 1 if a passage was, or it is too short."""
        is_seen = np.zeros(len(self._grams.keys), np.bool_)
        is_seen[seen] = True
        is_new, of_whole = ~is_seen[self._grams.numbers], self._sentences == 0
        new, total = (
            np.bincount(self._documents, chosen, self._count)
            for chosen in (of_whole & is_new, of_whole)
        )
        shares: F64 = 1 - new / np.maximum(total, 1)
        is_whole = np.bincount(self._sentences, is_new)[self._sentences] == 0
        shares[self._documents[is_whole & ~of_whole]] = 1
        owners, seen_so_far = self._documents[of_whole], offsets_of(~is_new[of_whole])
        firsts = np.flatnonzero(seen_so_far[_RUN:] - seen_so_far[:-_RUN] == _RUN)
        shares[owners[firsts[owners[firsts] == owners[firsts + _RUN - 1]]]] = 1
        return shares
