"""The data files of a release, in each format that the recipe asks for."""

from collections import defaultdict
from collections.abc import Callable, Generator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpus_platform.core.arrays import (
    TEXT,
    byte_lengths,
    constant,
    numbers,
    replace_rows,
    text_buffers,
)
from corpus_platform.exports.jsonl import FIELDS, LINE_OVERHEAD, encode_jsonl
from corpus_platform.exports.streams import SUFFIXES, index_files
from corpus_platform.packing.rows import slices
from corpus_platform.stages import curated, joining, mix, packed
from corpus_platform.stages.dealing import Lot, deal
from corpus_platform.stages.graph import AWAIT_UPSTREAM, Graph, Rounds, Shard
from corpus_platform.stages.joining import DATA, Span
from corpus_platform.stages.mix import Series
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.stages.tokens import Tokenizer, read_tokens, token_inputs, tokenizer_of
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored, side_by_side
from corpus_platform.tokenizing.encoding import reference_codec

# Ids are decoded so many at a time, after so many others, since one may finish what they began.
_DECODED_IDS, _CONTEXT_IDS = 100_000, 1000

# By path in the release.
Files = dict[str, Stored]


def data_files(graph: Graph) -> Generator[list[Planned], None, dict[Series, Files]]:
    """Yields the rounds of the `release` stage that write them."""
    files: dict[Series, Files] = defaultdict(dict)
    if "jsonl" in graph.recipe.export:
        yield from _document_lots(graph)
        yield from _joined(graph, {"jsonl": None}, files)
    yield AWAIT_UPSTREAM
    if graph.recipe.tokenizer:
        yield from _joined(graph, packed.stream_widths(graph), files)
    for series, rows in packed.lots(graph).items():
        for stem, lot in rows.items():
            files[series][rows_path(stem)] = lot.files[packed.ROWS]
    return {series: dict(sorted(files[series].items())) for series in mix.piles_of(graph)}


def _joined(graph: Graph, widths: Mapping[str, int | None], files: dict[Series, Files]) -> Rounds:
    """Adds these exports to `files`. A stream of ids has a width, and text has none."""
    # For each task: the series, and the path of each file that it writes.
    tasks: list[tuple[Task, Series, dict[str, str]]] = []
    for series, piles in mix.piles_of(graph).items():
        for export, width in widths.items():
            lots = [
                graph.receipt("packed", packed.stream_part(width, stem))
                if width
                else graph.receipt("release", stem)
                for stem in series.stems(piles)
            ]
            for index, spans in enumerate(joining.cut_files(lots, graph.recipe.pack.file_bytes)):
                stem = _path_stem(export, series, index)
                data, *indexes = SUFFIXES.get(export, (".jsonl.zst",))
                if file := joining.whole_lot(spans):
                    files[series][stem + data] = file
                else:
                    task = Task(stem, joining.join, {"spans": spans})
                    tasks.append((task, series, {DATA: stem + data}))
                if indexes:
                    arguments = {"spans": spans, "export": export, "width": width}
                    task = Task(f"{stem}+index", write_index, arguments)
                    tasks.append((task, series, {_name(end): stem + end for end in indexes}))
    yield [task for task, _, _ in tasks]
    for task, series, paths in tasks:
        files[series] |= {path: graph.file("release", task.part, n) for n, path in paths.items()}


def rows_path(stem: str) -> str:
    return f"parquet/{stem}.parquet"


def _path_stem(export: str, series: Series, index: int) -> str:
    """Megatron names a file by its prefix, and nanotron reads a whole folder."""
    return {
        "megatron": f"megatron/{series.name}-{index:05d}",
        "nanotron": f"nanotron/{series.name}/{index:05d}",
    }.get(export, f"{export}/{series.stem(index)}")


def _name(suffix: str) -> str:
    return suffix.rpartition(".")[2]


def write_index(out: Output, *, spans: list[Span], export: str, width: int) -> Stats:
    lengths = [
        numbers(span.files[packed.LENGTHS].column("tokens"))[slice(*span.rows)] for span in spans
    ]
    for suffix, chunks in index_files(export, lengths, width).items():
        out.write_stream(_name(suffix), chunks)
    return {}


def _document_lots(graph: Graph) -> Generator[list[Planned]]:
    with_parts = {
        graph.shards[hand[number]]
        for hand, used in mix.used_hands(graph)
        for number in used.stats["partial_shards"]
    }

    def inputs(shard: Shard) -> dict[str, Any]:
        return {
            "text": curated.text_inputs(graph, shard),
            "records": graph.file("cleaned", shard, RECORDS),
            "candidates": graph.file("curated", shard, curated.CANDIDATES),
            "source": shard.source,
            "encoded": (tokenizer_of(graph), token_inputs(graph, shard))
            if shard in with_parts
            else None,
        }

    lots = yield from deal(graph, "release", "texts", load=load_documents, inputs=inputs)
    yield [
        Task(name, write_documents, {"lot": lot, "block_bytes": joining.block_bytes(graph)})
        for own in lots.values()
        for name, lot in own.items()
    ]


def load_documents(
    draws: pa.Table,
    *,
    text: dict[str, Any],
    records: Stored,
    candidates: Stored,
    source: str,
    encoded: tuple[Tokenizer, dict[str, Any]] | None,
) -> pa.Table:
    rows = records.rows or 0
    table = side_by_side(
        pa.table({"source": constant(source, rows), "quality_score": pa.nulls(rows, pa.float32())}),
        records.table(["id", "url", "date"]),
        candidates.table(),
    )
    table = table.select([name for name in FIELDS if name != "text"]).take(draws["row"])
    # Arrow's `take` is slow on text, since it grows its buffer as it goes.
    data, offsets = text_buffers(curated.released_text(**text)["text"])
    drawn = numbers(draws["row"])
    texts = slices(data, offsets[drawn], np.diff(offsets)[drawn]).view(TEXT)
    texts = _drawn_text(texts, draws, *encoded) if encoded else texts
    return table.append_column("text", texts).select(FIELDS)


def _drawn_text(
    texts: pa.Array, draws: pa.Table, tokenizer: Tokenizer, inputs: dict[str, Any]
) -> pa.Array:
    """A draw of part of a document gets the characters that its tokens complete."""
    tokens, decode = (
        read_tokens(**inputs),
        reference_codec(tokenizer.read(), tokenizer.reference)[1],
    )
    places, parts = np.flatnonzero(numbers(draws["is_partial"])), []
    for place, draw in zip(places.tolist(), draws.take(places).to_pylist(), strict=True):
        ids = np.frombuffer(tokens[draw["row"]].as_buffer(), f"<u{inputs['width']}")
        start, end = (
            characters_in(ids[:count], decode) if count < len(ids) else None
            for count in (draw["start"], draw["end"])
        )
        parts.append(texts[place].as_py()[start:end])
    return replace_rows(texts, places, parts)


def characters_in(ids: NDArray[Any], decode: Callable[[list[int]], str]) -> int:
    """How many they complete. Decoding a whole book at once would take gigabytes."""

    def count(start: int, end: int) -> int:
        return len(decode(ids[max(0, start - _CONTEXT_IDS) : end].tolist()).rstrip("\ufffd"))

    starts = range(0, len(ids), _DECODED_IDS)
    return sum(count(start, start + _DECODED_IDS) - count(start, start) for start in starts)


def write_documents(out: Output, *, lot: Lot, block_bytes: int) -> Stats:
    documents, order = lot.gather()
    documents = documents.combine_chunks()
    sizes = byte_lengths(documents["text"])[order] + LINE_OVERHEAD
    return joining.write_blocks(
        out, sizes, block_bytes, lambda a, b: encode_jsonl(documents.take(order[a:b]))
    )
