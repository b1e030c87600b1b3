"""Drawing documents, and putting the draws in one global order."""

import numpy as np

from corpus_platform.core.arrays import offsets_of
from corpus_platform.core.compiled import I64, U64, Bools, kernel
from corpus_platform.core.hashing import lottery


def draw(sizes: I64, identities: U64, amount: int, seed: int) -> I64:
    """Uses per document: whole epochs, then a random part of one that fits what is left."""
    epochs, rest = divmod(amount, int(sizes.sum()))
    uses = np.full(len(sizes), epochs, np.int64)
    if rest:
        order = lottery(identities, seed, "draw").argsort(kind="stable")
        uses[order] += _fill(sizes[order], rest)
    return uses


@kernel
def _fill(sizes: I64, room: int) -> Bools:
    taken = np.zeros(len(sizes), np.bool_)
    for index in range(len(sizes)):
        taken[index] = sizes[index] <= room
        room -= sizes[index] * taken[index]
    return taken


def shuffle(uses: I64, identities: U64, seed: int) -> I64:
    """The document of each draw. The k uses of a document lie a k-th of the output apart."""
    documents = np.repeat(np.arange(len(uses)), uses)
    turns = np.arange(len(documents)) - offsets_of(uses)[documents]
    phases = lottery(identities, seed, "shuffle") / 2.0**64
    return documents[((turns + phases[documents]) / uses[documents]).argsort(kind="stable")]
