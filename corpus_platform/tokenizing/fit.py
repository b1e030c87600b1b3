"""How well a tokenizer fits a sample of text."""

import re
from typing import Any

import numpy as np
import orjson
import pyarrow as pa

from corpus_platform.core.arrays import byte_lengths, categories, text_batches, text_buffers
from corpus_platform.core.compiled import I64
from corpus_platform.tokenizing.encoding import Encoder, examine, reference_codec, reference_of
from corpus_platform.tokenizing.files import JSON, complete_files, token_ids
from corpus_platform.tokenizing.training import count_characters

# Below this a Han character, which is three bytes, takes about 1.4 tokens, and an English word
# about three.
MIN_BYTES_PER_TOKEN = 2.1


def measure_fit(
    given: dict[str, bytes],
    unseen: pa.Table,
    others: pa.ChunkedArray,
) -> dict[str, Any]:
    """`unseen` has `text`, `language` and `domain`. `others` only help to find unused pieces."""
    files, vocabulary = complete_files(given, None)
    reference = reference_of(files)
    facts = examine(files, reference)
    encoder = Encoder(files, vocabulary, reference, fast=facts["fast"])
    encode, decode = reference_codec(files, reference)

    def count(texts: pa.ChunkedArray) -> tuple[I64, I64]:
        """Tokens per text and uses per id, without the end tokens."""
        lengths, uses = [], np.zeros(vocabulary.vocab_size, np.int64)
        for batch in text_batches(texts):
            data, offsets = text_buffers(encoder.encode(batch))
            uses += np.bincount(data.view(f"<u{vocabulary.width}"), minlength=len(uses))
            lengths.append(np.diff(offsets) // vocabulary.width - 1)
        uses[vocabulary.eos_id] -= len(texts)
        return np.concatenate(lengths), uses

    (lengths, uses), sizes = count(unseen["text"]), byte_lengths(unseen["text"])
    is_byte = np.zeros(len(uses), np.bool_)
    for piece, index in token_ids(orjson.loads(files[JSON])).items():
        is_byte[index] = bool(re.fullmatch("<0x[0-9A-F]{2}>", piece)) or "\ufffd" in decode([index])
    characters, covered = count_characters(unseen["text"].to_pylist()), 0
    for point in np.flatnonzero(characters).tolist():
        ids = encode(chr(point).encode())
        if not is_byte[ids].any() and chr(point).strip() in decode(ids):
            covered += int(characters[point])

    def by(column: str) -> dict[str, float]:
        codes, names = categories(unseen[column])
        ratios = np.bincount(codes, sizes) / np.bincount(codes, lengths).clip(1)
        return dict(sorted(zip(names, ratios.round(3).tolist(), strict=True)))

    return {
        "vocab_size": vocabulary.vocab_size,
        "bytes_per_token": round(int(sizes.sum()) / max(1, int(lengths.sum())), 3),
        "languages": by("language"),
        "domains": by("domain"),
        "character_coverage": round(covered / int(characters.sum()), 6),
        "byte_fallback_share": round(int(uses[is_byte].sum()) / max(1, int(uses.sum())), 6),
        "unused_pieces": int(np.count_nonzero(uses + count(others)[1] == 0)),
        "lossless": facts["lossless"],
    }
