"""Documents as zstd-compressed JSON Lines."""

from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from corpus_platform.core.arrays import BATCH_BYTES, byte_lengths, spans_by_weight, text_buffers
from corpus_platform.core.compiled import I64, U8, kernel, subroutine

FIELDS = ("id", "text", "source", "domain", "language", "quality_score", "date", "url")
# Without it `datasets` guesses types from the first rows, and fails on a rare URL or an odd date.
JSONL_CARD = (
    "---\ndataset_info:\n  features:\n"
    + "".join(
        f"  - {{name: {name}, dtype: {'float64' if name == 'quality_score' else 'string'}}}\n"
        for name in FIELDS
    )
    + "---\nOne line per use of a document, in shuffled order.\n"
).encode()
_HEAD, _NECK = np.frombuffer(b'{"id":"', np.uint8), np.frombuffer(b'","text":"', np.uint8)
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
# The letter that follows the backslash, for the bytes that JSON escapes.
_ESCAPES = np.zeros(256, np.uint8)
_ESCAPES[:32] = ord("u")
_ESCAPES[list(b'\n\t\r"\\')] = list(b'ntr"\\')


def encode_jsonl(documents: pa.Table) -> bytes:
    """A kernel escapes the text, since making Python strings of it costs more than the rest."""
    codec = pa.Codec("zstd", compression_level=1)
    frames = []
    for start, end in spans_by_weight(byte_lengths(documents["text"]) + 256, 4 * BATCH_BYTES):
        batch = documents.slice(start, end - start)
        tails = pa.array(map(orjson.dumps, batch.select(FIELDS[2:]).to_pylist()), pa.large_binary())
        lines = _lines(
            *text_buffers(batch["id"]), *text_buffers(batch["text"]), *text_buffers(tails)
        )
        frames.append(codec.compress(lines.data))
    return b"".join(frames)


@kernel
def _lines(ids: U8, id_offsets: I64, texts: U8, offsets: I64, tails: U8, tail_offsets: I64) -> U8:
    escapes = 0
    for byte in texts:
        escapes += (byte < 32) | (byte == ord('"')) | (byte == ord("\\"))
    out = np.empty(len(ids) + len(texts) + 5 * escapes + len(tails) + 20 * len(offsets), np.uint8)
    size = 0
    for row in range(len(offsets) - 1):
        size = _append(out, size, _HEAD)
        size = _append(out, size, ids[id_offsets[row] : id_offsets[row + 1]])
        size = _append(out, size, _NECK)
        for byte in texts[offsets[row] : offsets[row + 1]]:
            out[np.uint64(size)] = byte
            size += 1
            escape = _ESCAPES[byte]
            if escape:
                out[size - 1], out[size] = ord("\\"), escape
                size += 1
                if escape == ord("u"):
                    out[size], out[size + 1] = ord("0"), ord("0")
                    out[size + 2], out[size + 3] = _HEX[byte >> 4], _HEX[byte & 15]
                    size += 4
        out[size], out[size + 1] = ord('"'), ord(",")
        size = _append(out, size + 2, tails[tail_offsets[row] + 1 : tail_offsets[row + 1]])
        out[size] = ord("\n")
        size += 1
    return out[:size]


@subroutine
def _append(out: Any, size: int, part: U8) -> int:
    for index in range(len(part)):
        out[np.uint64(size + index)] = part[index]
    return size + len(part)
