"""The `tokens` stage."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import byte_lengths, numbers, text_batches, whole
from corpus_platform.core.hashing import digest_texts, digest_value
from corpus_platform.stages import curated, tokenizer
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output, Store
from corpus_platform.store.stored import DamagedFileError, Stored
from corpus_platform.tokenizing.encoding import Encoder, Reference, token_type
from corpus_platform.tokenizing.files import Vocabulary

TOKENS, COUNTS = "tokens.parquet", "counts.parquet"
# The fast encoder remembers every word that it meets, about two bytes per byte of Chinese.
_ENCODER_LIFE_BYTES = 150_000_000


@dataclass(frozen=True)
class Tokenizer:
    files: tuple[tuple[str, Stored], ...]
    vocabulary: Vocabulary
    reference: Reference
    fast: bool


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
            files = {name: file.read().to_pybytes() for name, file in spec.files}
            self._loaded = spec, Encoder(files, spec.vocabulary, spec.reference, fast=spec.fast)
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
    texts, is_kept = whole(table["text"]), numbers(table["kept"])
    digests = pc.if_else(is_kept, digest_texts(texts), None)
    known = _encoded_earlier(store, earlier)
    places = pc.index_in(digests, whole(known["digest"]), skip_nulls=True).fill_null(-1)
    places = numbers(places).astype(np.int64)
    new_rows = np.flatnonzero(is_kept & (places < 0))
    places[new_rows] = len(known) + np.arange(len(new_rows))
    batches = text_batches(texts.take(new_rows)) if len(new_rows) else ()
    pool = pa.concat_arrays(
        [whole(known["tokens"]), *(_ENCODERS.encode(tokenizer, batch) for batch in batches)]
    )
    tokens = pool.take(pa.array(places, mask=places < 0))
    counts = byte_lengths(tokens) // np.dtype(token_type(tokenizer.vocabulary.vocab_size)).itemsize
    out.write_table(TOKENS, {"tokens": tokens, "digest": digests})
    out.write_table(COUNTS, {"tokens": counts})
    store.write_note(earlier, out.folder.name)
    return {"documents": int(is_kept.sum()), "tokens": int(counts.sum())}


def _encoded_earlier(store: Store, note: str) -> pa.Table:
    key = store.note(note)
    if receipt := key and store.receipt("tokens", key):
        with suppress(DamagedFileError):
            return receipt.files[TOKENS].table()
    return pa.schema({"tokens": pa.large_binary(), "digest": pa.binary(16)}).empty_table()
