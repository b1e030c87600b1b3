"""Which sentences occur twice in the corpus. Only those can be part of a repeated passage."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import Column, numbers, whole
from corpus_platform.core.compiled import I64, U64, Bools
from corpus_platform.dedup.passages import PASSAGES, Pages
from corpus_platform.dedup.sentences import UNIQUE, Sentences
from corpus_platform.dedup.settings import PassageSettings


def at_most_twice(sentences: Sentences) -> U64:
    """A batch's hashes. Twice says enough, however common a sentence is."""
    hashes: U64 = np.sort(sentences.table["hash"])
    return np.delete(hashes, np.flatnonzero(hashes[2:] == hashes[:-2]))


def recurs(hashes: Column) -> Bools:
    ordered = np.sort(numbers(hashes))
    return numbers(pc.is_in(hashes, pa.array(ordered[1:][ordered[1:] == ordered[:-1]])))


def suspects(
    sentences: Sentences, recurring: Column, settings: PassageSettings
) -> tuple[I64, pa.Array]:
    """The documents that could lose or keep a passage, and their sentences with `UNIQUE` set."""
    is_known = numbers(pc.is_in(pa.array(sentences.table["hash"].copy()), whole(recurring)))
    flagged = Sentences(sentences.table.copy(), sentences.offsets)
    flagged.table["flags"] |= ~is_known * np.uint8(UNIQUE)
    # A document that is less exposed has a window only where this one has.
    owners = Pages(flagged, np.full(len(flagged.offsets) - 1, PASSAGES), settings).documents
    documents = np.flatnonzero(np.bincount(owners))
    return documents, flagged.column().take(documents)
