"""The `packed` stage."""

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import byte_lengths, whole
from corpus_platform.core.errors import LedgerError
from corpus_platform.exports.parquet import encode_parquet
from corpus_platform.packing.best_fit import best_fit
from corpus_platform.packing.rows import fill_rows
from corpus_platform.stages.dealing import Lot, deal
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.task import Stats, Task
from corpus_platform.stages.tokens import TOKENS, tokenizer_of
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored, side_by_side
from corpus_platform.tokenizing.encoding import token_type

ROWS = "rows.parquet"


def rounds(graph: Graph) -> Rounds:
    """Shuffled rows of tokens, packed by best fit."""
    recipe = graph.recipe
    if not recipe.tokenizer or "parquet" not in recipe.export:
        return

    def inputs(shard: Shard) -> dict[str, Stored]:
        return {
            "tokens": graph.file("tokens", shard, TOKENS),
            "records": graph.file("cleaned", shard, RECORDS),
        }

    lots = yield from deal(graph, "packed", load_tokens, inputs)
    settings = {
        "seq_len": recipe.pack.seq_len,
        "seed": recipe.seed,
        "vocab_size": tokenizer_of(graph).vocabulary.vocab_size,
    }
    yield [Task(name, pack, {"lot": lot, **settings}) for name, lot in lots.items()]


def load_tokens(tokens: Stored, records: Stored) -> pa.Table:
    return side_by_side(tokens.table(["tokens"]), records.table(["id"]))


def pack(out: Output, *, lot: Lot, seq_len: int, seed: int, vocab_size: int) -> Stats:
    documents = lot.gather()
    tokens, kind = whole(documents["tokens"]), token_type(vocab_size)
    lengths = byte_lengths(tokens) // np.dtype(kind).itemsize
    layout = best_fit(lengths, seq_len, seed + lot.index)
    rows = fill_rows(layout, tokens, whole(documents["id"]), kind)
    if (packed := len(whole(rows["input_ids"]).values)) != lengths.sum():
        raise LedgerError(f"{lengths.sum()} tokens went into packing, and {packed} came out.")
    out.write(ROWS, encode_parquet(rows, seq_len), len(rows))
    return {
        "draws": len(documents),
        "tokens": packed,
        "rows": len(rows),
        "padding": len(rows) * seq_len - packed,
        "split_documents": int(np.count_nonzero(lengths > seq_len)),
    }
