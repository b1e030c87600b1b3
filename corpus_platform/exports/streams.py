"""Documents' ids back to back, with the index that Megatron or nanotron expects beside them."""

import struct
from collections.abc import Iterable
from itertools import chain, pairwise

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


def index_files(export: str, runs: list[I64], width: int) -> dict[str, Iterable[bytes]]:
    """By suffix, and in chunks. `runs` are the documents' lengths, each with its end token."""
    count, firsts = sum(map(len, runs)), offsets_of(np.array([run.sum() for run in runs]))
    offsets = (first + offsets_of(run) for first, run in zip(firsts, runs, strict=False))
    if export == "nanotron":
        lines = f"{NANOTRON_TOKENIZER}|{width}\n{firsts[-1]}\n{short_count(firsts[-1])}T"
        ends = (own[1:].astype("<i8").tobytes() for own in offsets)
        return {".ds.index": ends, ".ds.metadata": [lines.encode()]}
    numbering = offsets_of(np.array([1, *map(len, runs)]))
    parts = chain(
        [struct.pack("<9sQBQQ", b"MMIDIDX", 1, _MEGATRON_TYPE_CODES[width], count, count + 1)],
        (run.astype("<i4").tobytes() for run in runs),
        ((own[:-1] * width).astype("<i8").tobytes() for own in offsets),
        (np.arange(start, end, dtype="<i8").tobytes() for start, end in pairwise(numbering)),
    )
    return {".idx": parts}
