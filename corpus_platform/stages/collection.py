"""Gathering a few rows from each of many shards into one file."""

from collections.abc import Callable, Generator, Sequence
from typing import Any

import pyarrow as pa

from corpus_platform.stages.circuit import bundles
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt, Stored

COLLECTED = "collected.parquet"
# Keeps what matters of some rows, however they were divided before; and describes them.
Condense = Callable[[pa.Table], tuple[pa.Table, Stats]]


def collect(
    graph: Graph,
    stage: str,
    name: str,
    read: Callable[..., pa.Table],
    shards: Sequence[dict[str, Any]],
    condense: Condense | None = None,
) -> Generator[list[Planned], None, Receipt]:
    """`read(**shard)` gives a shard's rows. There is at least one shard."""
    weights = [Task(name, _collect, own).input_bytes for own in shards]
    tasks = [
        Task(f"{name}-{n}", _collect, {"read": read, "shards": shards[a:b], "condense": condense})
        for n, (a, b) in enumerate(bundles(weights))
    ]
    yield list(tasks)
    if len(tasks) == 1:
        return graph.receipt(stage, tasks[0].part)
    files = [{"file": graph.file(stage, task.part, COLLECTED)} for task in tasks]
    yield [Task(name, _collect, {"read": _table, "shards": files, "condense": condense})]
    return graph.receipt(stage, name)


def _collect(
    out: Output,
    *,
    read: Callable[..., pa.Table],
    shards: list[dict[str, Any]],
    condense: Condense | None,
) -> Stats:
    table = pa.concat_tables(read(**own) for own in shards)
    table, stats = condense(table) if condense else (table, {})
    out.write_table(COLLECTED, table.combine_chunks())
    return stats


def _table(file: Stored) -> pa.Table:
    return file.table()
