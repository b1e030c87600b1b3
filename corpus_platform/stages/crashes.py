"""Naming the document that kills every worker it meets."""

import os
import tempfile
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import orjson

from corpus_platform.core.errors import CorpusError
from corpus_platform.core.resources import Resource
from corpus_platform.engines.attempts import ATTEMPTS
from corpus_platform.engines.engine import Engine, WorkerLostError
from corpus_platform.engines.processes import ProcessPool
from corpus_platform.stages import raw
from corpus_platform.stages.graph import Graph, Shard
from corpus_platform.stages.task import Job, found_in, swapped
from corpus_platform.store.store import Store
from corpus_platform.store.stored import Stored


def explain_crash(graph: Graph, engine: Engine, job: Job, lost: WorkerLostError) -> str:
    """The search is a job of the engine, so that it meets the machine where the task failed."""

    def run(search: Callable[[], Any]) -> Any:
        with suppress(CorpusError):
            return dict(engine.map([search], 0, gpus=job.task.gpus, isolate=True))[0]

    culprit = None
    if job.task.work is raw.read:
        if last := run(partial(_last_record_read, job)):
            source = job.task.arguments["source"]
            culprit = f"reading record {last[1] + 1:,} of {last[0]}, in source `{source}`"
    elif shard := _only_shard(graph, job):
        rows = graph.file("raw", shard, raw.TEXT).rows or 0
        if (row := run(partial(_fatal_row, job, rows))) is not None:
            [record] = graph.file("raw", shard, raw.RECORDS).table().slice(row, 1).to_pylist()
            culprit = (
                f"on document {record['id']}, which is record {record['record']:,} of "
                f"{record['file']}, in source `{shard.source}`"
            )
    found = (
        f"They die {culprit}. Remove that record, or mend the code that fails on it."
        if culprit
        else "No single document does it. If memory ran out, use fewer --workers."
    )
    return (
        f"{ATTEMPTS} workers died in stage `{job.stage}`, on {job.task.part} ({lost.cause}).\n"
        f"{found} Finished work is kept, so building again resumes."
    )


def _only_shard(graph: Graph, job: Job) -> Shard | None:
    """The shard whose text the job reads, if there is just one."""
    inputs = set(found_in(job.task.arguments, Stored))
    shards = {
        shard
        for stage in ("raw", "cleaned")
        for shard in graph.shards
        if (receipt := graph.receipts[stage].get(shard.name)) and receipt.files[raw.TEXT] in inputs
    }
    return shards.pop() if len(shards) == 1 else None


def _dies(pool: ProcessPool, work: Callable[[], None]) -> bool:
    try:
        list(pool.map([work], 0))
    except Exception as error:
        return isinstance(error, WorkerLostError)
    return False


def _fatal_row(job: Job, rows: int) -> int | None:
    """By halving, which costs about as much as the task itself."""
    with closing(ProcessPool(1, isolate=True, attempts=1)) as pool:

        def dies(start: int, end: int) -> bool:
            return _dies(pool, partial(_run_on_rows, job, rows, start, end))

        start, end = 0, rows
        while end - start > 1:
            middle = (start + end) // 2
            start, end = (start, middle) if dies(start, middle) else (middle, end)
        # What dies on anything, as when a model does not fit, is not the first document's fault.
        dies_anyway = start == 0 and rows > 1 and dies(rows - 1, rows)
        return start if rows and not dies_anyway and dies(start, end) else None


def _run_on_rows(job: Job, rows: int, start: int, end: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        store = Store.open(scratch)
        sidecars = {file for file in found_in(job.task.arguments, Stored) if file.rows == rows}
        output = store.output("part", "inputs")
        names = {file: file.digest + Path(file.path).suffix for file in sidecars}
        for file, name in names.items():
            output.write_table(name, file.table()[start:end])
        parts = output.commit(None, {}, 0).files
        task = swapped(job.task, Stored, lambda f: parts[names[f]] if f in names else f)
        replace(job, store=store, task=task)()


def _last_record_read(job: Job) -> tuple[str, int] | None:
    """The file and the number of the last record before the death. No document has an id yet."""
    with (
        tempfile.NamedTemporaryFile() as note,
        closing(ProcessPool(1, isolate=True, attempts=1)) as pool,
    ):
        if not _dies(pool, partial(_read_and_note, job, Path(note.name))):
            return None
        file, record = orjson.loads(note.read().partition(b"\n")[0] or b"[null,0]")
        return (file, record) if file else None


def _read_and_note(job: Job, note: Path) -> None:
    from corpus_platform.sources.reading import Reading
    from corpus_platform.sources.records import RECORD_SCHEMA

    arguments = job.task.arguments
    reading = Reading(arguments["source"], arguments["settings"], arguments["reader"])
    columns = [RECORD_SCHEMA.names.index(name) for name in ("file", "record")]
    with note.open("wb") as stream:

        def mark(*place: Any) -> None:
            os.pwrite(stream.fileno(), orjson.dumps(place) + b"\n", 0)

        for name, file in arguments["files"].items():
            mark(name, 0)
            place = file.path if isinstance(file, Resource) else file
            for _, row in reading.documents({name: place}):
                mark(*(row[column] for column in columns))
