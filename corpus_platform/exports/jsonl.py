"""Documents as zstd-compressed JSON Lines."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import TEXT, text_array, text_buffers, whole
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
# About the bytes of a line besides its text.
LINE_OVERHEAD = 256
_RUN = 32
_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
# The letter that follows the backslash, for the bytes that JSON escapes.
_ESCAPES = np.zeros(256, np.uint8)
_ESCAPES[:32] = ord("u")
_ESCAPES[list(b'\n\t\r"\\')] = list(b'ntr"\\')


def encode_jsonl(documents: pa.Table) -> pa.Buffer:
    """One zstd frame. Making Python strings of the fields would cost more than all the rest."""
    parts: list[Any] = []
    for name in FIELDS:
        label = pa.scalar(f'{"," if parts else "{"}"{name}":', TEXT)
        parts += [label, _json_values(whole(documents[name]))]
    lines = pc.binary_join_element_wise(*parts, pa.scalar("}\n", TEXT), pa.scalar("", TEXT))
    return pa.Codec("zstd", compression_level=1).compress(text_buffers(lines)[0].data)


def _json_values(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type):
        values = pc.if_else(pc.is_finite(column), column, None).cast(TEXT)
        # Readers that guess types would take a bare 1 for an integer.
        return pc.replace_substring_regex(values, r"^-?\d+$", r"\0.0").fill_null("null")
    values = text_array(*_quote(*text_buffers(column.cast(TEXT))))
    return pc.if_else(column.is_valid(), values, "null") if column.null_count else values


@kernel
def _quote(texts: U8, offsets: I64) -> tuple[U8, I64]:
    escapes = 0
    for index in range(len(texts)):
        escapes += _needs_escape(texts[index])
    out = np.empty(len(texts) + 5 * escapes + 2 * len(offsets), np.uint8)
    ends, size = np.zeros(len(offsets), np.int64), 0
    for row in range(len(offsets) - 1):
        out[size] = ord('"')
        size += 1
        for start in range(offsets[row], offsets[row + 1], _RUN):
            length = min(_RUN, offsets[row + 1] - start)
            if length == _RUN and _copy_plain_run(texts, start, out, size):
                size += _RUN
                continue
            for index in range(start, start + length):
                size = _write_byte(texts[np.uint64(index)], out, size)
        out[size] = ord('"')
        ends[row + 1] = size = size + 1
    return out[:size], ends


@subroutine
def _needs_escape(byte: Any) -> Any:
    return (byte < 32) | (byte == ord('"')) | (byte == ord("\\"))


@subroutine
def _copy_plain_run(texts: U8, start: int, out: Any, size: int) -> bool:
    """Without a branch, so that it runs on vectors. The copy is good if nothing needs escaping."""
    dirty = False
    for index in range(_RUN):
        byte = texts[np.uint64(start + index)]
        out[np.uint64(size + index)] = byte
        dirty |= _needs_escape(byte)
    return not dirty


@subroutine
def _write_byte(byte: Any, out: Any, size: int) -> int:
    escape = _ESCAPES[byte]
    if not escape:
        out[np.uint64(size)] = byte
        return size + 1
    out[size], out[size + 1] = ord("\\"), escape
    if escape != ord("u"):
        return size + 2
    out[size + 2], out[size + 3] = ord("0"), ord("0")
    out[size + 4], out[size + 5] = _HEX[byte >> 4], _HEX[byte & 15]
    return size + 6
