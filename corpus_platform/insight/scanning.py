"""Reading stored columns for a question: quickly, and in little memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import Column
from corpus_platform.store.stored import Stored
from corpus_platform.store.tables import ARROW

# Each holds a shard's columns, so this bounds a question's memory.
_THREADS = min(4, os.cpu_count() or 1)
_SKIPPED_ROWS = 8192


def read_ahead[T, R](read: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """Like `map`. Arrow and the network release the interpreter, so threads do help."""
    with ThreadPoolExecutor(_THREADS) as pool:
        started = deque[Future[R]]()
        for item in items:
            started.append(pool.submit(read, item))
            if len(started) > _THREADS:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()


def among(column: Column, values: list[str]) -> list[int]:
    """The rows that hold one of the values. Comparing with one is twice as fast as hashing."""
    wanted = pa.array(values, pa.string())
    is_match = pc.equal(column, wanted[0]) if len(values) == 1 else pc.is_in(column, wanted)
    return list(pc.indices_nonzero(is_match).to_pylist()) if len(column) else []


@dataclass(frozen=True)
class SomeRows(Stored):
    """A sidecar seen as a few of its rows. Streaming up to them touches little memory."""

    chosen: tuple[int, ...] = ()
    """In order, and at least one."""

    @classmethod
    def of(cls, file: Stored, rows: Sequence[int]) -> Stored:
        return cls(**vars(replace(file, rows=len(rows))), chosen=tuple(rows))

    def table(self, columns: Sequence[str] | None = None) -> pa.Table:
        first, found = 0, []
        for batch in self._batches(columns):
            own = [row - first for row in self.chosen if 0 <= row - first < len(batch)]
            found.append(batch.take(pa.array(own, pa.int64())))
            if (first := first + len(batch)) > self.chosen[-1]:
                break
        return pa.Table.from_batches(found)

    def _batches(self, columns: Sequence[str] | None) -> Any:
        if self.path.endswith(ARROW):
            return super().table(columns).to_batches()
        return self.parquet().iter_batches(_SKIPPED_ROWS, None, columns)
