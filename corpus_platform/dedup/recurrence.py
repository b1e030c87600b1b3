"""Which sentences occur twice in the corpus. Only those can be part of a repeated passage."""

import numpy as np
import pyarrow as pa

from corpus_platform.core.compiled import I64, U64, Bools, kernel
from corpus_platform.dedup.passages import PASSAGES, Pages
from corpus_platform.dedup.sentences import MAX_SIZE, SENTENCE, UNIQUE, Records, Sentences
from corpus_platform.dedup.settings import PassageSettings


def at_most_twice(sentences: Sentences) -> U64:
    """A batch's hashes. Twice says enough, however common a sentence is."""
    hashes: U64 = np.sort(sentences.table["hash"])
    return np.delete(hashes, np.flatnonzero(hashes[2:] == hashes[:-2]))


def recurs(hashes: U64) -> Bools:
    ordered = np.sort(hashes)
    return _are_among(hashes, ordered[1:][ordered[1:] == ordered[:-1]])


def suspects(
    sentences: Sentences, recurring: U64, settings: PassageSettings
) -> tuple[I64, pa.Array]:
    """The documents that could lose or keep a passage, and their sentences.

    Each run of sentences that do not recur becomes one, marked `UNIQUE`.
    """
    is_known = _are_among(sentences.table["hash"].copy(), recurring)
    condensed = Sentences(*_condense(sentences.table, sentences.offsets, is_known))
    # A document that is less exposed has a window only where this one has.
    owners = Pages(condensed, np.full(len(condensed.offsets) - 1, PASSAGES), settings).documents
    documents = np.flatnonzero(np.bincount(owners))
    return documents, condensed.column().take(documents)


@kernel
def _are_among(hashes: U64, known: U64) -> Bools:
    """The lowest bit is not compared: it tells a full slot from an empty one."""
    bits, one = 4, np.uint64(1)
    while 1 << bits < 4 * len(known):
        bits += 1
    shift, mask = np.uint64(64 - bits), np.uint64((1 << bits) - 1)
    slots, found = np.zeros(1 << bits, np.uint64), np.empty(len(hashes), np.bool_)
    for value in known:
        slot = value >> shift
        while slots[slot] and slots[slot] != value | one:
            slot = slot + one & mask
        slots[slot] = value | one
    for at in range(len(hashes)):
        slot = hashes[at] >> shift
        while slots[slot] and slots[slot] != hashes[at] | one:
            slot = slot + one & mask
        found[at] = slots[slot] != 0
    return found


@kernel
def _condense(table: Records, offsets: I64, is_known: Bools) -> tuple[Records, I64]:
    kept, bounds, count = np.empty(len(table), SENTENCE), np.zeros(len(offsets), np.int64), 0
    for doc in range(len(offsets) - 1):
        for at in range(offsets[doc], offsets[doc + 1]):
            if is_known[at] or at == offsets[doc] or is_known[at - 1]:
                kept[count] = table[at]
                kept[count]["flags"] |= 0 if is_known[at] else UNIQUE
                count += 1
            else:
                kept[count - 1]["end"] = table[at]["end"]
                kept[count - 1]["size"] = min(kept[count - 1]["size"] + table[at]["size"], MAX_SIZE)
        bounds[doc + 1] = count
    return kept[:count], bounds
