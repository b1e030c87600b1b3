"""Documents' ids back to back, with the index that Megatron or nanotron expects beside them."""

import struct

import numpy as np

from corpus_platform.core.arrays import offsets_of
from corpus_platform.core.compiled import I64
from corpus_platform.core.errors import RecipeError
from corpus_platform.core.formatting import short_count

# The data file's comes first.
SUFFIXES = {"megatron": (".bin", ".idx"), "nanotron": (".ds", ".ds.index", ".ds.metadata")}
# Each trainer's own rule.
_LARGEST_NARROW_VOCABULARY = {"megatron": 65_499, "nanotron": 65_536}
_MEGATRON_TYPE_CODES = {2: 8, 4: 4}
# nanotron loads this with `AutoTokenizer`, from the folder that it runs in.
NANOTRON_TOKENIZER = "tokenizer"


def stream_width(export: str, vocab_size: int, wanted: int | None = None) -> int:
    """Bytes per id."""
    if wanted == 2 and vocab_size > 1 << 16:
        raise RecipeError(
            f"pack.token_bytes: 2 bytes hold ids up to 65,535, and the tokenizer's reach "
            f"{vocab_size - 1:,}. Remove the setting."
        )
    return wanted or (2 if vocab_size <= _LARGEST_NARROW_VOCABULARY[export] else 4)


def index_files(export: str, lengths: I64, width: int) -> dict[str, bytes]:
    """By suffix. `lengths` count each document's end token."""
    offsets, count = offsets_of(lengths).astype("<i8"), len(lengths)
    if export == "nanotron":
        lines = f"{NANOTRON_TOKENIZER}|{width}\n{offsets[-1]}\n{short_count(offsets[-1])}T"
        return {".ds.index": offsets[1:].tobytes(), ".ds.metadata": lines.encode()}
    parts = (
        struct.pack("<9sQBQQ", b"MMIDIDX", 1, _MEGATRON_TYPE_CODES[width], count, count + 1),
        lengths.astype("<i4").tobytes(),
        (offsets[:-1] * width).tobytes(),
        np.arange(count + 1, dtype="<i8").tobytes(),
    )
    return {".idx": b"".join(parts)}
