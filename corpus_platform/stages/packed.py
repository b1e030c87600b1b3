"""The `packed` stage."""

from collections import Counter
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import numbers, offsets_of, text_buffers
from corpus_platform.core.errors import LedgerError
from corpus_platform.exports.parquet import encode_parquet
from corpus_platform.exports.streams import stream_width
from corpus_platform.packing.layout import Shuffle, best_fit, concatenate
from corpus_platform.packing.rows import arrange, fill_rows, slices
from corpus_platform.packing.settings import Strategy
from corpus_platform.stages import curated, joining, mix
from corpus_platform.stages.dealing import Lot, deal
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.mix import Series
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.task import Stats, Task
from corpus_platform.stages.tokens import read_tokens, token_inputs, tokenizer_of
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt, Stored

PLAN, ROWS, LENGTHS = "plan", "rows.parquet", "lengths.parquet"


def rounds(graph: Graph) -> Rounds:
    """Shuffled rows of tokens, packed by best fit; or whole documents, for trainers that cut."""
    if not graph.recipe.tokenizer:
        return
    widths = sorted(set(stream_widths(graph).values()))
    if "parquet" in graph.recipe.export:
        yield from _rows(graph)
    if widths:
        yield from _streams(graph, widths)


def stream_widths(graph: Graph) -> dict[str, int]:
    """Bytes per id, for each export of the recipe that is a stream of documents."""
    size, wanted = tokenizer_of(graph).vocabulary.vocab_size, graph.recipe.pack.token_bytes
    exports = [name for name in ("megatron", "nanotron") if name in graph.recipe.export]
    return {export: stream_width(export, size, wanted) for export in exports}


def stream_part(width: int, stem: str) -> str:
    return f"ids{8 * width}/{stem}"


def _rows(graph: Graph) -> Rounds:
    recipe, mixed = graph.recipe, graph.receipt("mix", mix.PART)
    arguments = {
        "draws": [mixed.files[mix.draws_file(index)] for index in range(len(graph.shards))],
        "series": [
            {key: facts[key] for key in ("series", "draws", "most_copies")}
            | {"seq_len": mix.seq_len_of(graph, series)}
            for series, facts in mix.series_of(graph)
        ],
        "strategy": recipe.pack.strategy,
        "seed": recipe.seed,
        "lot_tokens": recipe.pack.shard_tokens,
    }
    yield [Task(PLAN, plan, arguments)]

    def inputs(shard: Shard) -> dict[str, Any]:
        return token_inputs(graph, shard) | {"records": graph.file("cleaned", shard, RECORDS)}

    dealt = yield from deal(graph, "packed", graph.receipt("packed", PLAN), load_pieces, inputs)
    width = tokenizer_of(graph).vocabulary.width
    yield [
        Task(name, pack, {"lot": lot, "seq_len": mix.seq_len_of(graph, series), "width": width})
        for series, own in dealt.items()
        for name, lot in own.items()
    ]
    for series, facts in mix.series_of(graph):
        packed = sum(graph.receipt("packed", name).stats["tokens"] for name in dealt[series])
        if packed != facts["size"]:
            raise LedgerError(f"{facts['size']} tokens went into packing, and {packed} came out.")


def _streams(graph: Graph, widths: list[int]) -> Rounds:
    mixed = graph.receipt("mix", mix.PART)
    dealt = yield from deal(
        graph, "packed", mixed, load_tokens, lambda shard: token_inputs(graph, shard), "ids/"
    )
    shared = {
        "width": tokenizer_of(graph).vocabulary.width,
        "block_bytes": joining.block_bytes(graph),
    }
    yield [
        Task(stream_part(new, series.stem(n)), stream, {"lot": lot, "new_width": new, **shared})
        for new in widths
        for series, own in dealt.items()
        for n, lot in enumerate(own.values())
    ]


def plan(
    out: Output,
    *,
    draws: list[Stored],
    series: list[Stats],
    strategy: Strategy,
    seed: int,
    lot_tokens: int,
) -> Stats:
    """Lay out each series as a whole, and then cut its rows into lots."""
    tables = [file.table(["row", "start", "end", "position", "stratum", "place"]) for file in draws]
    shards = np.repeat(np.arange(len(tables)), [len(table) for table in tables])
    table = pa.concat_tables(tables).append_column("shard", [shards])
    table = table.take(numbers(table["place"]).argsort())
    pieces, planned, first, first_lot = [], [], 0, 0
    for facts in series:
        own = table.slice(first, facts["draws"])
        first += facts["draws"]
        lengths, seq_len = numbers(own["end"]) - numbers(own["start"]), facts["seq_len"]
        shuffle = Shuffle(numbers(own["position"]), numbers(own["stratum"]), facts["most_copies"])
        layout = (
            best_fit(lengths, seq_len, seed, shuffle)
            if strategy == "best_fit"
            else concatenate(lengths, seq_len)
        )
        row_sizes = np.diff(offsets_of(layout.lengths)[layout.row_offsets])
        lot_of = np.repeat(mix.even_lots(row_sizes, lot_tokens), np.diff(layout.row_offsets))
        opens_row = np.zeros(len(lot_of), np.bool_)
        opens_row[layout.row_offsets[:-1]] = True
        starts = numbers(own["start"])[layout.documents] + layout.starts
        columns = {
            **{name: numbers(own[name])[layout.documents] for name in ("shard", "row")},
            "start": starts,
            "end": starts + layout.lengths,
            "opens_row": opens_row,
            "lot": first_lot + lot_of,
        }
        pieces.append(pa.table(columns))
        first_lot += int(lot_of[-1]) + 1
        counts = {
            "draws": len(own),
            "tokens": int(lengths.sum()),
            "rows": len(row_sizes),
            "padding": len(row_sizes) * seq_len - int(lengths.sum()),
            "split_documents": int(np.count_nonzero(np.bincount(layout.documents) > 1)),
        }
        lot_sizes = np.bincount(lot_of).tolist()
        planned.append({"series": facts["series"], "lots": lot_sizes, "counts": counts})
    return {"series": planned, **mix.write_by_shard(out, pa.concat_tables(pieces), len(draws))}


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


def pack(out: Output, *, lot: Lot, seq_len: int, width: int) -> Stats:
    rows = fill_rows(*lot.gather(), width)
    out.write(ROWS, encode_parquet(rows, seq_len), len(rows))
    tokens = len(rows["input_ids"].chunk(0).values)
    return {"tokens": tokens, "padding": len(rows) * seq_len - tokens}


def stream(out: Output, *, lot: Lot, width: int, new_width: int, block_bytes: int) -> Stats:
    documents, order = lot.gather()
    ids, lengths = arrange(documents["tokens"], order, width, new_width)
    out.write_table(LENGTHS, {"tokens": lengths})
    offsets = offsets_of(lengths * new_width)
    return joining.write_blocks(
        out, np.diff(offsets), block_bytes, lambda a, b: ids[offsets[a] : offsets[b]]
    )


def planned_series(graph: Graph) -> dict[Series, Stats]:
    """Each series' `counts` and `lots`; nothing if no rows were packed."""
    found = graph.receipts["packed"].get(PLAN)
    return {Series(**facts["series"]): facts for facts in (found.stats["series"] if found else ())}


def lots(graph: Graph) -> dict[str, Receipt]:
    """The training split's files of rows, in order."""
    planned = graph.receipt("packed", PLAN).stats["series"]
    return {
        stem: graph.receipt("packed", stem)
        for facts in planned
        if (series := Series(**facts["series"])).split == curated.TRAIN
        for stem in map(series.stem, range(len(facts["lots"])))
    }


def summary(graph: Graph) -> Stats | None:
    """Of the training split."""
    totals = Counter[str]()
    for series, facts in planned_series(graph).items():
        if series.split == curated.TRAIN:
            totals.update(facts["counts"])
    return dict(sorted(totals.items())) or None
