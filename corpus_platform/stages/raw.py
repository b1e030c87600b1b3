"""The `raw` stage."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.errors import InputError
from corpus_platform.core.plugins import Plugin
from corpus_platform.core.resources import Resource
from corpus_platform.recipe.source import Source
from corpus_platform.sources import synthetic
from corpus_platform.sources.discovery import AnyFile, group_files
from corpus_platform.sources.reading import Reading, Shards, into_shards
from corpus_platform.sources.records import to_documents
from corpus_platform.sources.remote import RemoteFile, is_url
from corpus_platform.sources.sameness import SAMPLE_DOCUMENTS, sameness
from corpus_platform.sources.settings import ReadSettings
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.purging import blank, read_purged
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.inputs import identify_files, recall_listing, remember_listing
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt

TEXT, RECORDS = "text.arrow", "records.parquet"
_GENERATED = "generated"
_PROBLEMS_KEPT = 5
_SHAPE_LISTING = {
    *("exclude", "max_files", "format", "reader"),
    *("preset", "skip_splits", "subsets", "skip_subsets"),
}


def rounds(graph: Graph) -> Rounds:
    """Records as they were read, in one schema. The only place that holds unmasked text."""
    tasks: dict[Shard, Task] = {}
    purged = read_purged(graph.store)
    for name, source in graph.recipe.sources.items():
        make = _generating if source.is_generated else _reading
        tasks.update(make(graph, name, source, purged.get(name, {})))
    graph.shards = list(tasks)
    yield list(tasks.values())
    graph.shards = [shard for first in tasks for shard in _file_under_shards(graph, first)]


def _reading(
    graph: Graph, name: str, source: Source, purged: dict[str, list[str]]
) -> Iterator[tuple[Shard, Task]]:
    folder = graph.project.folder
    files = _find(graph, name, source)
    local = identify_files(graph.store, f"{folder}:{source.path}", files)
    shared = {
        "source": name,
        "settings": source.reading,
        "reader": source.find_reader(folder),
        "is_synthetic": source.is_synthetic,
    }
    for group, members in sorted(group_files(files).items()):
        shard = Shard(name, group)
        inputs = {file.name: local.get(file.name, file.path) for file in members}
        # A record of an archive is filed under `archive/member`.
        ids = [
            identity
            for file, own in purged.items()
            if any(file[:end] in inputs for end, mark in enumerate(f"{file}/") if mark == "/")
            for identity in own
        ]
        yield shard, Task(shard.name, read, shared | {"files": inputs, "purged": ids})


def _find(graph: Graph, name: str, source: Source) -> list[AnyFile]:
    is_remote = all(map(is_url, source.path))
    owner = [source.path, source.model_dump(mode="json", include=_SHAPE_LISTING)]
    if is_remote and graph.recalls_listings and (files := recall_listing(graph.store, owner)):
        return files
    finder = source.finder(name, graph.project.folder)
    files = finder.find(source.path)[: source.max_files]
    graph.unknown_files[name] = finder.unknown
    if is_remote:
        remember_listing(graph.store, owner, files)
    return files


def _generating(
    graph: Graph, name: str, source: Source, purged: dict[str, list[str]]
) -> Iterator[tuple[Shard, Task]]:
    shard = Shard(name, _GENERATED)
    arguments = {
        "source": name,
        "settings": source.synthetic,
        "shard_bytes": source.shard_bytes,
        "purged": purged.get(_GENERATED, []),
    }
    yield shard, Task(shard.name, generate, arguments, {"replies": graph.store.root / "replies"})


def _file_under_shards(graph: Graph, first: Shard) -> list[Shard]:
    """How many shards a file gives is known only after reading. Each then gets its own receipt."""
    receipts = graph.receipts["raw"]
    if not (whole := receipts.get(first.name)):
        return [first]
    shards = [Shard(first.source, first.group, n) for n in range(len(whole.stats["shards"]))]
    for shard, stats in zip(shards, whole.stats["shards"], strict=True):
        files = {name: whole.files[f"{shard.index}-{name}"] for name in (TEXT, RECORDS)}
        receipts[shard.name] = Receipt(whole.key, files, stats, whole.cpu_seconds / len(shards))
    return shards


def read(
    out: Output,
    *,
    source: str,
    files: dict[str, Resource | RemoteFile],
    settings: ReadSettings,
    reader: Plugin | None,
    is_synthetic: bool,
    purged: list[str],
) -> Stats:
    reading = Reading(source, settings, reader)
    places = {name: f.location if isinstance(f, Resource) else f for name, f in files.items()}
    shards = _write(out, reading.shards(places), purged, is_synthetic=is_synthetic)
    for file in files.values():
        if isinstance(file, Resource) and not file.is_unchanged():
            raise InputError(
                f"Source `{source}`: {file.path} changed while it was read. Build again."
            )
    shards[0] |= {"files": len(files), "guessed_text": reading.guessed}
    return {"shards": shards}


def generate(
    out: Output,
    *,
    source: str,
    settings: synthetic.SyntheticSettings,
    shard_bytes: int,
    purged: list[str],
    replies: Path,
) -> Stats:
    records = synthetic.generate(settings, replies)
    documents = to_documents(records, source, _GENERATED, ReadSettings())
    return {"shards": _write(out, into_shards(documents, shard_bytes), purged, is_synthetic=True)}


def _write(out: Output, shards: Shards, purged: list[str], *, is_synthetic: bool) -> list[Stats]:
    written = []
    for index, shard in enumerate(shards):
        text, records = blank(*shard, purged)
        records = records.append_column("synthetic", pa.array(np.full(len(text), is_synthetic)))
        out.write_table(f"{index}-{TEXT}", {"text": text})
        out.write_table(f"{index}-{RECORDS}", records)
        unreadable = records.select(["file", "record", "problem"]).drop_null()
        stats = {
            "documents": len(records),
            "bytes": pc.sum(records["raw_bytes"], min_count=0).as_py(),
            "unreadable": len(unreadable),
            "problems": unreadable.slice(0, _PROBLEMS_KEPT).to_pylist(),
        }
        if is_synthetic and len(text):
            sample = pc.sort_indices(records["id"])[:SAMPLE_DOCUMENTS]
            stats["sameness"] = sameness(text.take(sample))
        written.append(stats)
    return written
