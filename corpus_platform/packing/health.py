"""Looking over packed rows for what upsets training."""

import re
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import numbers, offsets_of, whole
from corpus_platform.core.compiled import I32, I64, U8, U64, I64Matrix, kernel
from corpus_platform.core.hashing import GOLDEN

# What a token is, as bits.
DIGITS, ODD, ENDS_SENTENCE = 1, 2, 4
# Repeats are looked for in about this many batches of this many rows.
BATCHES, BATCH_ROWS = 1000, 8
MIN_SENTENCE_TOKENS = 8
_DIGIT_RUN, _REPEAT_RUN, _ODD_TOKENS = range(3)
_SENTENCE_END = re.compile(r"[\n。！？]|[.!?][\"”')]?$")


def classify_tokens(texts: list[str], special: list[int]) -> tuple[U8, I32]:
    """From each token's decoded text, its kind and its length in characters.

    A token is odd if it is no whole character, or a special token other than the end token.
    """
    kinds = np.array(
        [
            DIGITS * text.isdecimal()
            | ODD * ("\ufffd" in text)
            | ENDS_SENTENCE * bool(_SENTENCE_END.search(text))
            for text in texts
        ],
        np.uint8,
    )
    kinds[special] = ODD
    return kinds, np.array([max(1, len(text)) for text in texts], np.int32)


def scan_rows(rows: pa.Table, kinds: U8, widths: I32, batches: int) -> dict[str, Any]:
    """Per piece its runs and odd tokens; per token id its count; and repeats in `batches` batches.

    Rows are stored shuffled, so consecutive rows are a random batch.
    """
    ids, pieces = numbers(whole(rows["input_ids"]).flatten()), whole(rows["seq_lengths"])
    bounds = offsets_of(numbers(pieces.flatten()))
    measures, counts = _scan(ids, bounds, kinds, widths)
    first_pieces = numbers(pieces.offsets).astype(np.int64) - pieces.offsets[0].as_py()
    batch_bounds = np.unique(np.append(first_pieces[::BATCH_ROWS], first_pieces[-1]))[: batches + 1]
    sentences, repeats = _repeats(ids, bounds, batch_bounds, kinds)
    return {
        "lengths": np.diff(bounds),
        "digit_run": measures[:, _DIGIT_RUN],
        "repeat_run": measures[:, _REPEAT_RUN],
        "odd_tokens": measures[:, _ODD_TOKENS],
        "repeated_sentences": repeats,
        "sentences": sentences,
        "batches": len(batch_bounds) - 1,
        "counts": counts,
    }


@kernel
def _scan(ids: I32, bounds: I64, kinds: U8, widths: I32) -> tuple[I64Matrix, I64]:
    measures, counts = np.zeros((len(bounds) - 1, 3), np.int64), np.zeros(len(kinds), np.int64)
    for piece in range(len(measures)):
        digits = repeats = most_digits = most_repeats = odd = 0
        previous = -1
        for token in ids[bounds[piece] : bounds[piece + 1]]:
            kind, width = kinds[np.uint32(token)], widths[np.uint32(token)]
            counts[np.uint32(token)] += 1
            digits = (digits + width) * (kind & DIGITS)
            repeats = repeats * (token == previous) + width
            most_digits, most_repeats = max(most_digits, digits), max(most_repeats, repeats)
            odd += kind & ODD != 0
            previous = token
        measures[piece, _DIGIT_RUN], measures[piece, _REPEAT_RUN] = most_digits, most_repeats
        measures[piece, _ODD_TOKENS] = odd
    return measures, counts


@kernel
def _repeats(ids: I32, bounds: I64, batch_bounds: I64, kinds: U8) -> tuple[int, I64]:
    """Sentences in all; and per piece, those that an earlier piece of its batch has too."""
    repeats, sentences = np.zeros(len(bounds) - 1, np.int64), 0
    for batch in range(len(batch_bounds) - 1):
        first, last = batch_bounds[batch], batch_bounds[batch + 1]
        size = 2 * ((bounds[last] - bounds[first]) // MIN_SENTENCE_TOKENS) + 1
        seen: U64 = np.zeros(size, np.uint64)
        owners = np.zeros(size, np.int64)
        for piece in range(first, last):
            state, length = np.uint64(0), 0
            for token in ids[bounds[piece] : bounds[piece + 1]]:
                state, length = (state + np.uint64(token)) * GOLDEN, length + 1
                if not kinds[np.uint32(token)] & ENDS_SENTENCE:
                    continue
                if length >= MIN_SENTENCE_TOKENS:
                    slot = np.int64(state >> np.uint64(24)) % size
                    while seen[slot] and seen[slot] != state:
                        slot = (slot + 1) % size
                    if not seen[slot]:
                        seen[slot], owners[slot] = state, piece
                    sentences += 1
                    repeats[piece] += owners[slot] != piece
                state, length = np.uint64(0), 0
    return sentences, repeats
