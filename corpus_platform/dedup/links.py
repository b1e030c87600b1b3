"""Groups of documents that could be copies of one another, whatever the filters decide.

Documents that share a digest or a band are linked, and a group is all that links connect. No
document can match one outside its group, so each group is judged on its own. A false link only
makes a group larger, so an entry can give up the low bits of its key to its document's number.
"""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import byte_matrix, numbers
from corpus_platform.core.compiled import I64, U64, WRITABLE, kernel
from corpus_platform.core.hashing import GOLDEN, lottery
from corpus_platform.dedup.clusters import Matcher

_UNLINKED = -1


def entries_per_document(matcher: Matcher) -> int:
    return 1 if matcher.exact_only else 1 + matcher.bands


def entries(fingerprints: pa.Table, matcher: Matcher, first: int, bits: int) -> tuple[U64, U64]:
    """The entries, and their whole keys. Documents are numbered from `first`, in `bits` bits."""
    keys = np.empty((entries_per_document(matcher), len(fingerprints)), np.uint64)
    keys[0] = byte_matrix(fingerprints["digest"]).view(np.uint64)[:, 0]
    if not matcher.exact_only:
        salts = lottery(np.arange(matcher.bands, dtype=np.uint64), 0, "bands")[:, None]
        np.add(matcher.keys(matcher.values(fingerprints)), salts, out=keys[1:])
        # Texts without units have one sketch, and nothing in common.
        is_blank = numbers(fingerprints["is_blank"])
        keys[1:, is_blank] += keys[0, is_blank]
    packed = keys * GOLDEN
    packed &= ~np.uint64((1 << bits) - 1)
    packed |= np.arange(first, first + len(fingerprints), dtype=np.uint64)
    return packed.ravel(), keys.ravel()


def links(packed: U64, bits: int) -> tuple[I64, I64]:
    """Each document, and the one before it among the entries with the same key. It sorts them."""
    packed.sort()
    mask = np.uint64((1 << bits) - 1)
    found = np.flatnonzero(packed[1:] ^ packed[:-1] <= mask)
    return (packed[found + 1] & mask).view(np.int64), (packed[found] & mask).view(np.int64)


def groups(linked: Iterable[tuple[I64, I64]], count: int) -> tuple[I64, I64]:
    """The documents that have a link, and the first of each one's group. 9 bytes per document."""
    parents = np.full(count, _UNLINKED)
    for ones, others in linked:
        _unite(ones, others, parents)
    documents = np.flatnonzero(parents != _UNLINKED)
    roots = parents[documents]
    while ((above := parents[roots]) != roots).any():
        parents[documents] = roots = above
    return documents, roots


@kernel
def _unite(ones: I64, others: I64, parents: Annotated[I64, WRITABLE]) -> None:
    for link in range(len(ones)):
        one, other = ones[link], others[link]
        for document in (one, other):
            if parents[document] == _UNLINKED:
                parents[document] = document
        # Rem's algorithm: the higher path is spliced onto the lower one as both are climbed.
        while parents[one] != parents[other]:
            if parents[one] < parents[other]:
                one, other = other, one
            above, parents[one] = parents[one], parents[other]
            one = above
