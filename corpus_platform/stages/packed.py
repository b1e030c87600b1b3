"""The `packed` stage."""

import math
from collections import Counter
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import numbers, offsets_of, text_buffers
from corpus_platform.core.errors import LedgerError
from corpus_platform.exports.parquet import ROW_GROUP_TOKENS, encode_parquet
from corpus_platform.exports.streams import stream_width
from corpus_platform.packing.checkup import Checkup
from corpus_platform.packing.health import BATCHES, classify_tokens
from corpus_platform.packing.layout import Shuffle, best_fit, concatenate
from corpus_platform.packing.rows import arrange, fill_rows, slices
from corpus_platform.packing.settings import Strategy
from corpus_platform.stages import curated, joining, mix
from corpus_platform.stages.dealing import Lot, deal
from corpus_platform.stages.exchange import Exchange, Inbox
from corpus_platform.stages.graph import Graph, Rounds, Shard, replayed
from corpus_platform.stages.hands import hands
from corpus_platform.stages.mix import Series
from corpus_platform.stages.ordering import (
    ORDER,
    Slots,
    send_to_hands,
    slots_for,
)
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.stages.tokens import read_tokens, token_inputs, tokenizer_of
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt, Stored
from corpus_platform.tokenizing.files import JSON, Vocabulary

ROWS, CHECKUP, LENGTHS = "rows.parquet", "checkup.json", "lengths.parquet"
KINDS = "kinds"


def rounds(graph: Graph) -> Rounds:
    """Shuffled rows of tokens, packed by best fit; or whole documents, for trainers that cut."""
    if not graph.recipe.tokenizer:
        return
    widths = sorted(set(stream_widths(graph).values()))
    if has_rows(graph):
        yield from _rows(graph)
    if widths:
        yield from _streams(graph, widths)


def has_rows(graph: Graph) -> bool:
    return bool(graph.recipe.tokenizer) and "parquet" in graph.recipe.export


def stream_widths(graph: Graph) -> dict[str, int]:
    """Bytes per id, for each export of the recipe that is a stream of documents."""
    size, wanted = tokenizer_of(graph).vocabulary.vocab_size, graph.recipe.pack.token_bytes
    exports = [name for name in ("megatron", "nanotron") if name in graph.recipe.export]
    return {export: stream_width(export, size, wanted) for export in exports}


def stream_part(width: int, stem: str) -> str:
    return f"ids{8 * width}/{stem}"


def _layouts(graph: Graph) -> Generator[list[Planned], None, list[Inbox]]:
    """Returns each hand's pieces."""
    recipe, mixed, tokenizer = graph.recipe, mix.series_of(graph), tokenizer_of(graph)
    counts, sizes = [len(own["piles"]) for _, own in mixed], [own["size"] for _, own in mixed]
    exchange = Exchange.of("pieces", senders=sum(counts), partitions=len(mix.used_hands(graph)))
    shared = {"strategy": recipe.pack.strategy, "seed": recipe.seed, "exchange": exchange}
    tasks = []
    for (series, facts), own in zip(
        mixed, slots_for(counts, sizes, recipe.pack.shard_tokens), strict=True
    ):
        for name, slots in zip(facts["piles"], own, strict=True):
            pile = graph.receipt("mix", name)
            arguments = {
                "order": pile.files[ORDER],
                "most_copies": pile.stats["most_copies"],
                "seq_len": mix.seq_len_of(graph, series),
                "slots": slots,
            }
            tasks.append(Task(name, lay_out, arguments | shared))
    arguments = {"definition": dict(tokenizer.files)[JSON], "vocabulary": tokenizer.vocabulary}
    yield [*tasks, Task(KINDS, classify, arguments)]
    senders = [graph.receipt("packed", task.part) for task in tasks]
    return (yield from exchange.deliver(graph, "packed", senders))


def _rows(graph: Graph) -> Rounds:
    def inputs(shard: Shard) -> dict[str, Any]:
        return token_inputs(graph, shard) | {"records": graph.file("cleaned", shard, RECORDS)}

    pieces = yield from _layouts(graph)
    dealt = yield from deal(graph, "packed", "rows", load=load_pieces, inputs=inputs, pieces=pieces)
    training = sum(len(own) for series, own in dealt.items() if series.split == curated.TRAIN)
    shared = {
        "width": tokenizer_of(graph).vocabulary.width,
        "kinds": graph.file("packed", KINDS, KINDS),
        "batches": math.ceil(BATCHES / training),
    }
    yield [
        Task(name, pack, {"lot": lot, "seq_len": mix.seq_len_of(graph, series)} | shared)
        for series, own in dealt.items()
        for name, lot in own.items()
    ]
    for series, facts in mix.series_of(graph):
        packed = sum(graph.receipt("packed", name).stats["tokens"] for name in dealt[series])
        if packed != facts["size"]:
            raise LedgerError(f"{facts['size']} tokens went into packing, and {packed} came out.")


def _streams(graph: Graph, widths: list[int]) -> Rounds:
    dealt = yield from deal(
        graph, "packed", "ids", load=load_tokens, inputs=lambda shard: token_inputs(graph, shard)
    )
    shared = {
        "width": tokenizer_of(graph).vocabulary.width,
        "block_bytes": joining.block_bytes(graph),
    }
    yield [
        Task(stream_part(new, stem), stream, {"lot": lot, "new_width": new, **shared})
        for new in widths
        for own in dealt.values()
        for stem, lot in own.items()
    ]


def lay_out(
    out: Output,
    *,
    order: Stored,
    most_copies: int,
    seq_len: int,
    slots: Slots,
    strategy: Strategy,
    seed: int,
    exchange: Exchange,
) -> Stats:
    """Lay out one pile's rows, and cut them into lots."""
    table = order.table()
    draws = {name: numbers(table[name]) for name in table.column_names}
    lengths = draws["end"] - draws["start"]
    layout = (
        best_fit(lengths, seq_len, seed, Shuffle(draws["position"], draws["stratum"], most_copies))
        if strategy == "best_fit"
        else concatenate(lengths, seq_len)
    )
    row_sizes = np.diff(offsets_of(layout.lengths)[layout.row_offsets])
    lots = np.repeat(slots.fill(row_sizes), np.diff(layout.row_offsets))
    opens_row = np.zeros(len(lots), np.bool_)
    opens_row[layout.row_offsets[:-1]] = True
    starts = draws["start"][layout.documents] + layout.starts
    pieces = {name: draws[name][layout.documents] for name in ("shard", "row")}
    pieces |= {"start": starts, "end": starts + layout.lengths, "opens_row": opens_row}
    counts = {
        "draws": len(lengths),
        "tokens": int(lengths.sum()),
        "rows": len(row_sizes),
        "padding": len(row_sizes) * seq_len - int(lengths.sum()),
        "split_documents": int(np.count_nonzero(np.bincount(layout.documents) > 1)),
    }
    holders = draws["hand"][layout.documents]
    return {"counts": counts} | send_to_hands(out, exchange, pa.table(pieces), holders, lots)


def classify(out: Output, *, definition: Stored, vocabulary: Vocabulary) -> Stats:
    import tokenizers

    loaded = tokenizers.Tokenizer.from_buffer(definition.read().to_pybytes())
    texts = [loaded.decode([n], skip_special_tokens=False) for n in range(vocabulary.vocab_size)]
    added = loaded.get_added_tokens_decoder().items()
    special = [n for n, token in added if token.special and n != vocabulary.eos_id]
    out.write_table(KINDS, pa.table(classify_tokens(texts, special), ["kind", "width"]))
    return {}


def load_tokens(draws: pa.Table, *, tokens: Stored, counts: Stored, width: int) -> pa.Table:
    data, offsets = text_buffers(read_tokens(tokens, counts, width))
    starts, ends = numbers(draws["start"]), numbers(draws["end"])
    firsts = offsets[numbers(draws["row"])] + starts * width
    return pa.table({"tokens": slices(data, firsts, (ends - starts) * width)})


def load_pieces(draws: pa.Table, *, records: Stored, **inputs: Any) -> pa.Table:
    columns = {
        "tokens": load_tokens(draws, **inputs)["tokens"],
        "id": records.column("id").take(draws["row"]),
    }
    return pa.table(columns | {name: draws[name] for name in ("start", "opens_row")})


def pack(out: Output, *, lot: Lot, seq_len: int, width: int, kinds: Stored, batches: int) -> Stats:
    """The rows are checked here, since reading them again would cost more than the check."""
    (pieces, order), checkup = lot.gather(), Checkup()
    token_kinds, token_widths = map(numbers, kinds.table().columns)

    def groups() -> Iterator[pa.Table]:
        for rows in fill_rows(pieces, order, width, max(1, ROW_GROUP_TOKENS // seq_len)):
            left = batches - checkup.totals["batches"]
            checkup.add(Checkup.of(rows, seq_len, token_kinds, token_widths, left))
            yield rows

    out.write_stream(ROWS, encode_parquet(groups()), int(numbers(pieces["opens_row"]).sum()))
    out.write(CHECKUP, checkup.to_bytes())
    return {name: checkup.totals[name] for name in ("tokens", "padding")}


def stream(out: Output, *, lot: Lot, width: int, new_width: int, block_bytes: int) -> Stats:
    documents, order = lot.gather()
    ids, lengths = arrange(documents["tokens"], order, width, new_width)
    out.write_table(LENGTHS, {"tokens": lengths})
    offsets = offsets_of(lengths * new_width)
    return joining.write_blocks(
        out, np.diff(offsets), block_bytes, lambda a, b: ids[offsets[a] : offsets[b]]
    )


def piles_of(graph: Graph) -> dict[Series, list[Receipt]]:
    return mix.piles_of(graph, "packed") if has_rows(graph) else {}


def lots(graph: Graph) -> dict[Series, dict[str, Receipt]]:
    """Each series' files of rows by stem, in order; nothing if no rows are packed."""
    return {
        series: {stem: graph.receipt("packed", stem) for stem in series.stems(piles)}
        for series, piles in piles_of(graph).items()
    }


def pieces_by_hand(graph: Graph) -> list[tuple[range, Inbox]]:
    """Nothing if no rows are packed."""
    return (
        list(zip(hands(graph), replayed(_layouts(graph)), strict=True)) if has_rows(graph) else []
    )


def summary(graph: Graph) -> Stats | None:
    """Of the training split."""
    totals = Counter[str]()
    for series, piles in piles_of(graph).items():
        for pile in piles if series.split == curated.TRAIN else ():
            totals.update(pile.stats["counts"])
    return dict(sorted(totals.items())) or None
