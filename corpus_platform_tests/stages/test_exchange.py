import math
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from corpus_platform.stages import exchange
from corpus_platform.stages.exchange import Load, gather
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.task import Job
from corpus_platform.store.stored import DamagedFileError, Stored


def rows(*, sender, partitions, count=200):
    targets = np.random.default_rng(sender).integers(partitions, size=count)
    return pa.table({"name": [f"{sender}/{n}" for n in range(count)]}), targets


def run(workspace, loads, partitions):
    """Returns the inboxes, and the tasks that it took."""
    workspace.write("data/a.jsonl", ["text"])
    workspace.configure()
    graph, tasks = Graph.open(workspace.recipe), []
    rounds = gather(graph, "test", "rows", loads, partitions)
    try:
        while True:
            for task in next(rounds):
                key = task.key("test", 1, ())
                Job(graph.store, "test", key, task)()
                graph.receipts["test"][task.part] = graph.store.receipt("test", key)
                tasks.append(task)
    except StopIteration as end:
        return end.value, tasks


@pytest.mark.parametrize(("senders", "partitions"), [(9, 1), (3, 50), (50, 3), (7, 5), (64, 61)])
def test_rows_arrive_in_order_and_reads_grow_with_the_sum(
    workspace, monkeypatch, senders, partitions
):
    monkeypatch.setattr(exchange, "FAN", 4)
    calls, read = Counter(), Stored.read
    monkeypatch.setattr(Stored, "read", lambda file: calls.update(["read"]) or read(file))
    loads = [Load(rows, {"sender": n, "partitions": partitions}) for n in range(senders)]
    inboxes, tasks = run(workspace, loads, partitions)
    sent = [load() for load in loads]
    for index, inbox in enumerate(inboxes):
        assert inbox.read() == pa.concat_tables(table.filter(to == index) for table, to in sent)
    levels = math.ceil(math.log(partitions, 4))
    assert len(tasks) <= (senders + partitions) * levels
    assert calls["read"] <= 4 * (senders + partitions) * levels


def in_batches(*, sizes):
    tables = [rows(sender=n, partitions=5, count=size) for n, size in enumerate(sizes)]
    tables = [(table.cast(pa.schema({"name": pa.string()})), to) for table, to in tables]
    return pa.concat_tables(t for t, _ in tables), np.concatenate([to for _, to in tables])


@pytest.mark.parametrize("sizes", [[50], [1, 0, 200, 3, 0]])
def test_large_batches_give_the_parts_that_small_ones_do(workspace, monkeypatch, sizes):
    def digests():
        shutil.rmtree(workspace.folder / ".corpus", ignore_errors=True)
        inboxes, _ = run(workspace, [Load(in_batches, {"sizes": sizes})], 5)
        return [part.digest for inbox in inboxes for part in inbox.parts]

    joined = digests()
    monkeypatch.setattr(exchange, "_LARGE_BATCH_BYTES", 0)
    assert digests() == joined
    assert len(set(joined)) == 5


def test_an_empty_partition_gives_an_empty_table(workspace):
    loads = [Load(rows, {"sender": 0, "partitions": 1, "count": count}) for count in (0, 3)]
    (full, empty), _ = run(workspace, loads, 2)
    assert len(full.read()) == 3
    assert not empty
    assert empty.read(full.read().schema) == full.read()[:0]


def test_a_damaged_part_is_noticed_by_its_reader_alone(workspace):
    (first, second), _ = run(workspace, [Load(rows, {"sender": 0, "partitions": 2})], 2)
    path = Path(second.parts[0].path)
    path.write_bytes(path.read_bytes()[:-20])
    assert len(first.read())
    with pytest.raises(DamagedFileError):
        second.read()
