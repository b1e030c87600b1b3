"""The `raw` stage."""

import pyarrow.compute as pc

from corpus_platform.core.errors import InputError
from corpus_platform.core.settings import Resource
from corpus_platform.sources.discovery import find_files, group_files
from corpus_platform.sources.reading import read_shards
from corpus_platform.sources.settings import ReadSettings
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.inputs import identify_files
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt

TEXT, RECORDS = "text.parquet", "records.parquet"
_PROBLEMS_KEPT = 5


def rounds(graph: Graph) -> Rounds:
    """Records as they were read, in one schema. The only place that holds unmasked text."""
    tasks: dict[Shard, Task] = {}
    for name, source in graph.recipe.sources.items():
        files = find_files(name, source.path, graph.project.folder)
        owner = f"{graph.project.folder}:{source.path}"
        resources = identify_files(graph.store, owner, [file.path for file in files])
        by_name = {file.name: found for file, found in zip(files, resources, strict=True)}
        for group, members in sorted(group_files(files).items()):
            shard = Shard(name, group)
            inputs = {file.name: by_name[file.name] for file in members}
            arguments = {"source": name, "files": inputs, "settings": source.reading}
            tasks[shard] = Task(shard.name, read, arguments)
    graph.shards = list(tasks)
    yield list(tasks.values())
    graph.shards = [shard for first in tasks for shard in _file_under_shards(graph, first)]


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


def read(out: Output, *, source: str, files: dict[str, Resource], settings: ReadSettings) -> Stats:
    shards = []
    paths = {name: file.path for name, file in files.items()}
    for index, (text, records) in enumerate(read_shards(source, paths, settings)):
        out.write_table(f"{index}-{TEXT}", {"text": text})
        out.write_table(f"{index}-{RECORDS}", records)
        unreadable = records.select(["file", "record", "problem"]).drop_null()
        shards.append(
            {
                "documents": len(records),
                "bytes": pc.sum(records["raw_bytes"], min_count=0).as_py(),
                "unreadable": len(unreadable),
                "problems": unreadable.slice(0, _PROBLEMS_KEPT).to_pylist(),
            }
        )
    for file in files.values():
        if Resource.of(file.path) != file:
            raise InputError(
                f"Source `{source}`: {file.path} changed while it was read. Build again."
            )
    return {"shards": shards}
