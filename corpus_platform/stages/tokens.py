"""The `tokens` stage."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import (
    byte_lengths,
    numbers,
    offsets_of,
    text_array,
    text_batches,
    text_buffers,
    whole,
)
from corpus_platform.core.compiled import I64, U8
from corpus_platform.core.hashing import digest_texts, digest_value
from corpus_platform.stages import curated, tokenizer
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output, Store
from corpus_platform.store.stored import DamagedFileError, Stored
from corpus_platform.tokenizing.encoding import Encoder, Reference
from corpus_platform.tokenizing.files import Vocabulary

# The ids lie back to back, uncompressed: they shrink little, and readers map just what they need.
TOKENS, COUNTS, _DIGESTS = "tokens.bin", "counts.parquet", "digests.parquet"
# The fast encoder remembers every word that it meets, about two bytes per byte of Chinese.
_ENCODER_LIFE_BYTES = 150_000_000


@dataclass(frozen=True)
class Tokenizer:
    files: tuple[tuple[str, Stored], ...]
    vocabulary: Vocabulary
    reference: Reference
    fast: bool

    def read(self) -> dict[str, bytes]:
        return {name: file.read().to_pybytes() for name, file in self.files}


def tokenizer_of(graph: Graph) -> Tokenizer:
    receipt = graph.receipt("tokenizer", tokenizer.PART)
    stats = receipt.stats
    return Tokenizer(
        tuple(receipt.files.items()),
        Vocabulary(**stats["vocabulary"]),
        stats["reference"],
        stats["fast"],
    )


def rounds(graph: Graph) -> Rounds:
    """Token ids of the kept documents. A rebuild encodes only the text that is new to a shard."""
    if not graph.recipe.tokenizer:
        return

    def task(shard: Shard) -> Task:
        arguments = {**curated.text_inputs(graph, shard), "tokenizer": tokenizer_of(graph)}
        vocabulary = graph.receipt("tokenizer", tokenizer.PART).digest
        earlier = f"encoded/{digest_value([shard.name, vocabulary])}"
        return Task(shard.name, encode, arguments, {"store": graph.store, "earlier": earlier})

    yield graph.per_shard(task)


class _Encoders:
    """Keeps one encoder per process, and replaces it before its memory grows large."""

    def __init__(self) -> None:
        self._loaded: tuple[Tokenizer, Encoder] | None = None
        self._bytes = 0

    def encode(self, spec: Tokenizer, texts: pa.Array) -> pa.Array:
        if not self._loaded or self._loaded[0] != spec or self._bytes > _ENCODER_LIFE_BYTES:
            self._loaded, self._bytes = None, 0
            encoder = Encoder(spec.read(), spec.vocabulary, spec.reference, fast=spec.fast)
            self._loaded = spec, encoder
        self._bytes += texts.nbytes
        return self._loaded[1].encode(texts)


_ENCODERS = _Encoders()


def encode(
    out: Output,
    *,
    text: Stored,
    selection: Stored,
    tokenizer: Tokenizer,
    store: Store,
    earlier: str,
) -> Stats:
    table = curated.released_text(text, selection)
    batches, is_kept = list(text_batches(table["text"])), numbers(table["kept"])
    digests = pc.if_else(is_kept, pa.concat_arrays(list(map(digest_texts, batches))), None)
    width = tokenizer.vocabulary.width
    results = store.note(earlier) or []
    pool, places = _encoded_earlier(store, [key for key, _ in results], digests, width)
    is_new = is_kept & (places < 0)
    places[is_new] = sum(map(len, pool)) + np.arange(is_new.sum())
    chosen = np.split(is_new, np.cumsum(list(map(len, batches))))
    new = (batch.filter(own) for batch, own in zip(batches, chosen, strict=False) if own.any())
    pool += (_ENCODERS.encode(tokenizer, texts) for texts in new)
    counts = np.zeros(len(is_kept), np.int64)
    counts[is_kept] = (
        np.concatenate([byte_lengths(part) for part in pool])[places[is_kept]] // width
    )
    out.write_stream(TOKENS, _bytes_at(pa.chunked_array(pool), places[is_kept]))
    out.write_table(COUNTS, {"tokens": counts})
    out.write_table(_DIGESTS, {"digest": digests})
    documents = int(is_kept.sum())
    # The fullest too, so that loosening a rule after tightening it encodes nothing twice.
    fullest = sorted(results, key=itemgetter(1))[-1:]
    store.write_note(earlier, [(out.folder.name, documents), *fullest])
    return {"documents": documents, "tokens": int(counts.sum())}


def _bytes_at(pool: pa.ChunkedArray, places: I64) -> Iterator[U8]:
    """A first build wants all values in order, and so copies none."""
    chosen = pool if np.array_equal(places, np.arange(len(pool))) else pool.take(places)
    return (text_buffers(chunk)[0] for chunk in chosen.chunks)


def read_tokens(tokens: Stored, counts: Stored, width: int) -> pa.Array:
    """The bytes of each record's ids; none for a dropped one."""
    offsets = offsets_of(numbers(counts.column("tokens"))) * width
    return text_array(np.frombuffer(tokens.read(), np.uint8), offsets, pa.large_binary())


def token_inputs(graph: Graph, shard: Shard) -> dict[str, Any]:
    """The arguments of `read_tokens`."""
    return {
        "tokens": graph.file("tokens", shard, TOKENS),
        "counts": graph.file("tokens", shard, COUNTS),
        "width": tokenizer_of(graph).vocabulary.width,
    }


def _encoded_earlier(
    store: Store, keys: list[str], digests: pa.Array, width: int
) -> tuple[list[pa.Array], I64]:
    """The ids in these tasks' results, and the place among them of each text, or -1."""
    pool, places = [pa.array([], pa.large_binary())], np.full(len(digests), -1)
    for receipt in filter(None, store.receipts("tokens", keys)):
        with suppress(DamagedFileError):
            known = whole(receipt.files[_DIGESTS].column("digest"))
            found = numbers(pc.index_in(digests, known, skip_nulls=True).fill_null(-1))
            if (is_found := (places < 0) & (found >= 0)).any():
                ids = read_tokens(receipt.files[TOKENS], receipt.files[COUNTS], width)
                places[is_found] = sum(map(len, pool)) + found[is_found]
                pool.append(ids)
    return pool, places
