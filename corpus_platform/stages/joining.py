"""Files of a set size, from lots of another size.

A lot is written as blocks of whole documents, and a file is a run of blocks.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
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
    firsts = offsets_of(np.array([len(lot.stats["blocks"]) for lot in lots]))
    blocks = np.concatenate([lot.stats["blocks"] for lot in lots])
    sizes, rows = offsets_of(blocks[:, 0]), offsets_of(blocks[:, 1])

    def span(lot: int, start: int, end: int) -> Span:
        first, ends = firsts[lot], np.clip([start, end], firsts[lot], firsts[lot + 1])
        return Span(
            lots[lot].files, *(tuple((own[ends] - own[first]).tolist()) for own in (sizes, rows))
        )

    return [
        [
            span(lot, start, end)
            for lot in range(*np.searchsorted(firsts, [start + 1, end]) - (1, 0))
        ]
        for start, end in spans_by_weight(blocks[:, 0], limit)
    ]


def whole_lot(spans: list[Span]) -> Stored | None:
    """The lot's own file, if the spans are just that."""
    file = spans[0].files[DATA]
    return file if len(spans) == 1 and spans[0].bytes == (0, file.size) else None


def join(out: Output, *, spans: list[Span]) -> Stats:
    chunks = (span.files[DATA].read()[slice(*span.bytes)] for span in spans)
    out.write_stream(DATA, chunks, sum(span.rows[1] - span.rows[0] for span in spans))
    return {}
