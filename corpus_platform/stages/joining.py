"""Files of a set size, from lots of another size.

A lot is written as blocks of whole documents, and a file is a run of blocks.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from corpus_platform.core.arrays import offsets_of, spans_by_weight
from corpus_platform.core.compiled import I64
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.task import Stats
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt, Stored

DATA = "data"
_MAX_BLOCK_BYTES = 2 << 20


@dataclass(frozen=True)
class Span:
    """A run of one lot's blocks."""

    files: dict[str, Stored]
    bytes: tuple[int, int]
    rows: tuple[int, int]


def block_bytes(graph: Graph) -> int:
    return min(_MAX_BLOCK_BYTES, graph.recipe.pack.file_bytes // 4)


def write_blocks(out: Output, sizes: I64, limit: int, encode: Callable[[int, int], Any]) -> Stats:
    """`encode` gives the bytes of a range of documents."""
    blocks = []

    def chunks() -> Iterator[Any]:
        for start, end in spans_by_weight(sizes, limit):
            yield (chunk := encode(start, end))
            blocks.append((len(chunk), end - start))

    out.write_stream(DATA, chunks(), len(sizes))
    return {"blocks": blocks}


def cut_files(lots: list[Receipt], limit: int) -> list[list[Span]]:
    """The spans that make up each file."""
    blocks = [np.array(lot.stats["blocks"]) for lot in lots]
    ends = [(offsets_of(own[:, 0]).tolist(), offsets_of(own[:, 1]).tolist()) for own in blocks]
    places = [(lot, block) for lot, own in enumerate(blocks) for block in range(len(own))]

    def span(lot: int, run: list[tuple[int, int]]) -> Span:
        (sizes, rows), first, last = ends[lot], run[0][1], run[-1][1] + 1
        return Span(lots[lot].files, (sizes[first], sizes[last]), (rows[first], rows[last]))

    return [
        [span(lot, list(run)) for lot, run in groupby(places[a:b], lambda place: place[0])]
        for a, b in spans_by_weight(np.concatenate(blocks)[:, 0], limit)
    ]


def whole_lot(spans: list[Span]) -> Stored | None:
    """The lot's own file, if the spans are just that."""
    file = spans[0].files[DATA]
    return file if len(spans) == 1 and spans[0].bytes == (0, file.size) else None


def join(out: Output, *, spans: list[Span]) -> Stats:
    chunks = (span.files[DATA].read()[slice(*span.bytes)] for span in spans)
    out.write_stream(DATA, chunks, sum(span.rows[1] - span.rows[0] for span in spans))
    return {}
