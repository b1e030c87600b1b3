"""Block lists: tasks of the `signals` stage, each list cached apart from all else."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import text_batches
from corpus_platform.filtering.blocklists import (
    BLOCK_SIGNALS,
    BlockedWords,
    are_listed,
    domain_list,
    url_list,
)
from corpus_platform.filtering.urls import domains_of, pages_above
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.lists import Listed
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

BLOCKED = "blocked.parquet"


def rounds(graph: Graph) -> Rounds:
    for name in _lists(graph):
        entries = getattr(graph.recipe.block, name)
        listed = Listed.of(f"block.{name}", entries, graph.project.folder)

        def task(shard: Shard, name: str = name, listed: Listed = listed) -> Task:
            # A URL is matched as it was read, since masking may rewrite its host.
            stage, file = ("cleaned", TEXT) if name == "words" else ("raw", RECORDS)
            arguments = {"name": name, "listed": listed, "file": graph.file(stage, shard, file)}
            return Task(f"{shard.name}+block.{name}", match_list, arguments)

        yield graph.per_shard(task, f"+block.{name}")


def measurements(graph: Graph, shard: Shard) -> list[Stored]:
    return [graph.file("signals", f"{shard.name}+block.{name}", BLOCKED) for name in _lists(graph)]


def _lists(graph: Graph) -> list[str]:
    return [name for name in BLOCK_SIGNALS if getattr(graph.recipe.block, name)]


def match_list(out: Output, *, name: str, listed: Listed, file: Stored) -> Stats:
    if name == "domains":
        values = are_listed(file.column("url"), _loaded(domain_list, listed), domains_of)
    elif name == "urls":
        values = are_listed(file.column("url"), _loaded(url_list, listed), pages_above)
    else:
        counts = list(map(_loaded(BlockedWords, listed).count, text_batches(file.column("text"))))
        values = pa.array(np.concatenate(counts).astype(np.int32))
    out.write_table(BLOCKED, {BLOCK_SIGNALS[name]: values})
    return {"documents": file.rows}


@functools.lru_cache(len(BLOCK_SIGNALS))
def _loaded(make: Callable[[pa.Array], Any], listed: Listed) -> Any:
    return make(listed.entries())
