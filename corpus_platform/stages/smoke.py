"""Smoke builds: the whole recipe on a fixed sample of each source."""

import functools
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from corpus_platform.core.hashing import digest_value, id_numbers, lottery
from corpus_platform.recipe.lock import Lock
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

SHARE = 0.02
MIN_DOCUMENTS, MAX_DOCUMENTS = 10_000, 50_000
MIN_PER_SOURCE = 200
# Beyond this many files, a source is sampled from 2% of them, and from no fewer than this.
_MIN_FILES, _MAX_FILES = 4, 32
_SUFFIX = "+smoke"


def smoke_graph(graph: Graph) -> Graph:
    """Its releases are filed apart, and its mix keeps the weights but not the budget."""
    recipe = graph.recipe
    mix = recipe.mix.model_copy(update={"tokens": None})
    recipe = recipe.model_copy(update={"name": f"{recipe.name}.smoke", "mix": mix})
    return graph.fresh(project=replace(graph.project, recipe=recipe), lock=Lock(), smoke=True)


def sampling(read: Callable[[Graph], Rounds]) -> Callable[[Graph], Rounds]:
    """The `raw` stage, which in a smoke build hands on a sample in place of each shard."""

    @functools.wraps(read)
    def rounds(graph: Graph) -> Rounds:
        return _sample(graph, read(graph)) if graph.smoke else read(graph)

    return rounds


def _sample(graph: Graph, reading: Rounds) -> Rounds:
    left_out: set[str] = set()
    for tasks in reading:
        left_out = _files_left_out(graph)
        yield [task for task in tasks if task.part not in left_out]
    graph.shards = [shard for shard in graph.shards if shard.name not in left_out]
    rates = _rates(graph)
    samples: list[Planned] = [
        Task(
            shard.name + _SUFFIX,
            take_sample,
            {
                "text": graph.file("raw", shard, TEXT),
                "records": graph.file("raw", shard, RECORDS),
                "rate": rates[shard.source],
            },
        )
        for shard in graph.shards
    ]
    wholes = {shard.name: graph.receipts["raw"].pop(shard.name) for shard in graph.shards}
    yield samples
    for name, whole in wholes.items():
        sample = graph.receipt("raw", name + _SUFFIX)
        graph.receipts["raw"][name] = replace(
            whole, files=sample.files, stats=whole.stats | sample.stats
        )


def _files_left_out(graph: Graph) -> set[str]:
    by_source = defaultdict(list)
    for shard in graph.shards:
        by_source[shard.source].append(shard.name)
    left_out: set[str] = set()
    for names in by_source.values():
        wanted = min(max(math.ceil(SHARE * len(names)), _MIN_FILES), _MAX_FILES)
        left_out.update(sorted(names, key=digest_value)[wanted:])
    return left_out


def _rates(graph: Graph) -> dict[str, float]:
    """Rounded down to a power of two from 2%, so that the sample holds as the corpus grows."""
    counts: dict[str, int] = defaultdict(int)
    for shard, stats in graph.stats("raw"):
        counts[shard.source] += stats["documents"]
    total = max(1, sum(counts.values()))
    rate = min(max(SHARE, MIN_DOCUMENTS / total), MAX_DOCUMENTS / total)
    wanted = {source: max(rate, MIN_PER_SOURCE / max(1, count)) for source, count in counts.items()}
    return {
        source: 1.0 if own >= 1 else SHARE * 2.0 ** math.floor(math.log2(own / SHARE))
        for source, own in wanted.items()
    }


def take_sample(out: Output, *, text: Stored, records: Stored, rate: float) -> Stats:
    table = records.table()
    rows = np.flatnonzero(lottery(id_numbers(table["id"]), 0, "smoke") / 2.0**64 <= rate)
    table = table.take(rows)
    out.write_table(TEXT, text.table().take(rows))
    out.write_table(RECORDS, table)
    return {
        "documents": len(table),
        "bytes": pc.sum(table["raw_bytes"], min_count=0).as_py(),
        "unreadable": pc.count(table["problem"]).as_py(),
    }
