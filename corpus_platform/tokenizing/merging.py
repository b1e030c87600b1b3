"""Encoding with a plain BPE model, such as one that was trained here.

Libraries split at spaces alone, which leaves Chinese in long words that are slow to merge. But no
token spans two characters that no piece has side by side, so text is split there.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import text_buffers
from corpus_platform.core.compiled import I32, I64, U8, U32, I64Matrix, kernel, subroutine
from corpus_platform.core.hashing import GOLDEN
from corpus_platform.text.utf8 import decode_at

_NOTHING = -1
_SIEVE_BITS, _MEMORY_BITS = 19, 16
# A shorter word is merged sooner than it is looked up.
_MIN_REMEMBERED = 3
_LAST_RANK, _LOW_HALF = (1 << 31) - 1, (1 << 32) - 1
_PREVIOUS, _NEXT, _MERGED = range(3)


@dataclass(frozen=True)
class Merges:
    ids: I32
    """By code point."""
    byte_ids: I32
    neighbours: U8
    """A sieve of the pairs of characters that some piece holds."""
    table: I64Matrix
    """Open addressing: two ids, then the rank of their merge and its id."""

    @classmethod
    def of(cls, definition: dict[str, Any]) -> Self | None:
        """None unless this tokenizer.json has merges, byte fallback and nothing else."""
        if not _is_plain(definition):
            return None
        vocabulary, merges = definition["model"]["vocab"], definition["model"]["merges"]
        ids = np.full(0x110000, _NOTHING, np.int32)
        characters = [piece for piece in vocabulary if len(piece) == 1]
        ids[list(map(ord, characters))] = [vocabulary[piece] for piece in characters]
        ids[np.isin(ids, [token["id"] for token in definition["added_tokens"]])] = _NOTHING
        byte_ids = np.array([vocabulary[f"<0x{byte:02X}>"] for byte in range(256)], np.int32)
        rows = [
            (
                vocabulary[left],
                vocabulary[right],
                vocabulary[left + right],
                ord(left[-1]),
                ord(right[0]),
            )
            for left, right in merges
        ]
        return cls(ids, byte_ids, *_index(np.array(rows, np.int64).reshape(-1, 5)))

    def encode(self, texts: pa.Array) -> tuple[U32, I64]:
        """The ids back to back, and the offsets into those."""
        return _encode(*text_buffers(texts), self.ids, self.byte_ids, self.neighbours, self.table)


def _is_plain(definition: dict[str, Any]) -> bool:
    model = definition["model"]
    return (
        model.keys() == {"type", "unk_token", "fuse_unk", "byte_fallback", "vocab", "merges"}
        and model["byte_fallback"]
        and definition["normalizer"] == {"type": "Sequence", "normalizers": []}
        and not definition["pre_tokenizer"]
        and all(token["special"] for token in definition["added_tokens"])
    )


@subroutine
def _hash(left: Any, right: Any) -> Any:
    return np.uint64(left << 32 | right) * GOLDEN >> np.uint64(32)


@subroutine
def _sieve_bit(left: Any, right: Any) -> tuple[Any, Any]:
    drawn = _hash(left, right) >> np.uint64(32 - _SIEVE_BITS)
    return drawn >> np.uint64(3), 1 << np.int64(drawn & np.uint64(7))


@subroutine
def _slot(table: Any, left: Any, right: Any) -> Any:
    mask = np.uint64(len(table) - 1)
    at = _hash(left, right) & mask
    while table[at, 0] != left << 32 | right and table[at, 0] != _NOTHING:
        at = at + np.uint64(1) & mask
    return at


@kernel
def _index(merges: I64Matrix) -> tuple[U8, I64Matrix]:
    size = 2
    while size < 3 * len(merges):
        size *= 2
    neighbours, table = np.zeros(1 << _SIEVE_BITS - 3, np.uint8), np.empty((size, 2), np.int64)
    for slot in range(size):
        table[slot, 0], table[slot, 1] = _NOTHING, _LAST_RANK << 32
    for rank in range(len(merges)):
        at = _slot(table, merges[rank, 0], merges[rank, 1])
        table[at, 0], table[at, 1] = (
            merges[rank, 0] << 32 | merges[rank, 1],
            rank << 32 | merges[rank, 2],
        )
        byte, bit = _sieve_bit(merges[rank, 3], merges[rank, 4])
        neighbours[byte] |= bit
    return neighbours, table


@kernel
def _encode(
    data: U8, offsets: I64, ids: I32, byte_ids: I32, neighbours: U8, table: I64Matrix
) -> tuple[U32, I64]:
    out, ends = np.empty(len(data), np.uint32), np.zeros(len(offsets), np.int64)
    links, tree = np.empty((len(data), 3), np.int64), np.empty(2 * len(data), np.int64)
    # Where a word last stood in `data`, and where its ids are in `out`.
    memory, size = np.zeros((1 << _MEMORY_BITS, 4), np.int64), 0
    for row in range(len(offsets) - 1):
        at, end = offsets[row], offsets[row + 1]
        while at < end:
            start, first, digest = at, size, np.uint64(0)
            point, width = decode_at(data, at)
            while ids[np.uint64(point)] != _NOTHING:
                out[np.uint64(size)], previous = ids[np.uint64(point)], point
                size, at, digest = size + 1, at + width, (digest + np.uint64(point)) * GOLDEN
                if at == end:
                    break
                point, width = decode_at(data, at)
                byte, bit = _sieve_bit(previous, point)
                if not neighbours[byte] & bit:
                    break
            if at == start:
                for _ in range(width):
                    out[size], size, at = byte_ids[data[at]], size + 1, at + 1
            elif size - first > 1:
                slot, is_long = (
                    digest >> np.uint64(64 - _MEMORY_BITS),
                    size - first >= _MIN_REMEMBERED,
                )
                if is_long and _is_same(data, start, at, memory[slot, 0], memory[slot, 1]):
                    size = first
                    for place in range(memory[slot, 2], memory[slot, 3]):
                        out[np.uint64(size)], size = out[np.uint64(place)], size + 1
                    continue
                size = _merge(out, first, size - first, table, links, tree)
                if is_long:
                    memory[slot, 0], memory[slot, 1] = start, at
                    memory[slot, 2], memory[slot, 3] = first, size
        ends[row + 1] = size
    return out[:size], ends


@subroutine
def _is_same(data: U8, start: int, end: int, other: int, other_end: int) -> bool:
    is_same = end - start == other_end - other
    for step in range(end - start if is_same else 0):
        is_same &= data[np.uint64(start + step)] == data[np.uint64(other + step)]
    return is_same


@subroutine
def _merge(out: U32, first: int, count: int, table: Any, links: Any, tree: Any) -> int:
    """Merge so many ids in place, and return their new end.

    The tree's leaves hold each pair's rank and place, and each node the least below it.
    """
    for at in range(count):
        links[np.uint64(at), _PREVIOUS], links[np.uint64(at), _NEXT] = at - 1, at + 1
        tree[np.uint64(count + at)] = _leaf(out, first, count, at, table, links)
    for node in range(count - 1, 0, -1):
        tree[np.uint64(node)] = min(tree[np.uint64(2 * node)], tree[np.uint64(2 * node + 1)])
    while tree[1] >> 32 != _LAST_RANK:
        at = tree[1] & _LOW_HALF
        before, gone = links[np.uint64(at), _PREVIOUS], links[np.uint64(at), _NEXT]
        out[np.uint64(first + at)] = links[np.uint64(at), _MERGED]
        after = links[np.uint64(at), _NEXT] = links[np.uint64(gone), _NEXT]
        links[np.uint64(gone), _NEXT] = count
        if after < count:
            links[np.uint64(after), _PREVIOUS] = at
        for changed in (gone, at, before):
            if changed >= 0:
                node, least = count + changed, _leaf(out, first, count, changed, table, links)
                while node > 1:
                    tree[np.uint64(node)] = least
                    node, least = node >> 1, min(least, tree[np.uint64(node ^ 1)])
                tree[1] = least
    at, size = 0, first
    while at < count:
        out[np.uint64(size)] = out[np.uint64(first + at)]
        at, size = links[np.uint64(at), _NEXT], size + 1
    return size


@subroutine
def _leaf(out: U32, first: int, count: int, at: int, table: Any, links: Any) -> Any:
    following = links[np.uint64(at), _NEXT]
    if following == count:
        return _LAST_RANK << 32
    left, right = np.int64(out[np.uint64(first + at)]), np.int64(out[np.uint64(first + following)])
    merge = table[_slot(table, left, right), 1]
    links[np.uint64(at), _MERGED] = merge & _LOW_HALF
    return merge >> 32 << 32 | at
