"""Digests of content, and randomness derived from identity."""

from typing import IO, Any

import numpy as np
import orjson
import pyarrow as pa
import xxhash

from corpus_platform.core.arrays import byte_strings, text_buffers
from corpus_platform.core.compiled import U64, subroutine

BLOCK_BYTES = 1 << 20
GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)
_HALF = np.uint64(32)


def digest_bytes(data: Any) -> str:
    return xxhash.xxh3_128_hexdigest(data)


def digest_value(value: Any) -> str:
    """Digest of a JSON value. The order of keys counts, as it does among a recipe's sources."""
    return digest_bytes(orjson.dumps(value))


def digest_stream(stream: IO[bytes]) -> str:
    state = xxhash.xxh3_128()
    while block := stream.read(BLOCK_BYTES):
        state.update(block)
    return state.hexdigest()


def digest_texts(texts: pa.Array) -> pa.Array:
    """A 128-bit digest of each text."""
    digests = b"".join(map(xxhash.xxh3_128_digest, byte_strings(texts)))
    return pa.Array.from_buffers(pa.binary(16), len(texts), [None, pa.py_buffer(digests)])


@subroutine
def scramble(value: Any) -> Any:
    """A bijection on uint64 in which every input bit reaches every output bit."""
    value = (value ^ (value >> _HALF)) * _MULTIPLIER
    value = (value ^ (value >> _HALF)) * _MULTIPLIER
    return value ^ (value >> _HALF)


def id_numbers(ids: pa.Array | pa.ChunkedArray) -> U64:
    """The first 64 bits of each document id."""
    data, _ = text_buffers(ids)
    return np.frombuffer(bytes.fromhex(data.tobytes().decode()), ">u8")[::2].astype(np.uint64)


def lottery(numbers: U64, seed: int, purpose: str) -> U64:
    """A random number per identity, independent between seeds and between purposes."""
    salt = np.uint64(xxhash.xxh3_64_intdigest(f"{seed}/{purpose}".encode()))
    drawn: U64 = scramble.function(numbers ^ salt)
    return drawn
