"""Groups of documents that could be copies of one another, whatever the filters decide.

Documents that share a digest or a band are linked, and a group is all that links connect. No
document can match one outside its group, so each group is judged on its own. A false link only
makes a group larger, so an entry can give up the low bits of its key to its document's number.
"""

from collections.abc import Iterable
from typing import Annotated

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import Column, byte_matrix, numbers, text_array, text_buffers
from corpus_platform.core.compiled import I64, U64, WRITABLE, Bools, kernel
from corpus_platform.core.hashing import GOLDEN, scramble
from corpus_platform.dedup.clusters import Matcher

_UNLINKED = -1
# A sack is drawn with another multiplier, so it adds to the bits of the key that an entry keeps.
_OTHER, _HALF = np.uint64(0xC2B2AE3D27D4EB4F), np.uint64(32)


def entries_per_document(matcher: Matcher) -> int:
    return 1 if matcher.exact_only else 1 + matcher.bands


def entries(
    fingerprints: pa.Table, matcher: Matcher, first: int, bits: int, sacks: int = 1
) -> pa.Array:
    """The entries' bytes in so many sacks, such that equal keys share a sack.

    Documents are numbered from `first`, in `bits` bits.
    """
    digests = byte_matrix(fingerprints["digest"]).view(np.uint64)[:, 0].copy()
    keys = np.empty(0, np.uint64)
    if not matcher.exact_only:
        keys = matcher.keys(matcher.values(fingerprints)).ravel()
    is_blank = numbers(fingerprints["is_blank"])
    packed, bounds = _pack(digests, keys, is_blank, first, bits, sacks)
    return text_array(packed, bounds * packed.itemsize, pa.large_binary())


def links(sacks: Iterable[Column], bits: int) -> tuple[I64, I64]:
    """Each document, and the one before it among the entries with the same key."""
    packed = np.concatenate([text_buffers(own)[0] for own in sacks]).view(np.uint64)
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
def _pack(
    digests: U64, keys: U64, is_blank: Bools, first: int, bits: int, sacks: int
) -> tuple[U64, I64]:
    """A counting sort: one pass sizes the sacks, and one fills them."""
    count = len(digests)
    packed, ends = np.empty(count + len(keys), np.uint64), np.zeros(sacks + 2, np.int64)
    for is_filling in (False, True):
        for band in range(-1, len(keys) // max(count, 1)):
            salt = scramble(np.uint64(band))
            for doc in range(count):
                # Texts without units have one sketch, and nothing in common.
                is_exact = band < 0 or is_blank[doc]
                key = (digests[doc] if is_exact else keys[np.uint64(band * count + doc)]) + salt
                sack = int(np.int64((key * _OTHER >> _HALF) * np.uint64(sacks) >> _HALF))
                if is_filling:
                    entry = key * GOLDEN >> np.uint64(bits) << np.uint64(bits)
                    packed[np.uint64(ends[np.uint64(sack + 1)])] = entry | np.uint64(first + doc)
                ends[np.uint64(sack + 2 - is_filling)] += 1
        for sack in range(0 if is_filling else sacks):
            ends[sack + 2] += ends[sack + 1]
    return packed, ends[:-1]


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
