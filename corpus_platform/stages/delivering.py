"""Bringing a release's data files from the store into its folder, side by side."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from corpus_platform.core.arrays import spans_by_weight
from corpus_platform.core.files import FileFacts, facts_of, files_under
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.publishing import Publication
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt, Stored

_TASK_BYTES = 256 << 20


def delivered(
    graph: Graph, publication: Publication, files: dict[str, Stored]
) -> Generator[list[Planned], None, dict[str, Stats]]:
    """Yields a round of the `release` stage, and returns each file's entry in the manifest."""
    present, names = files_under(publication.folder), list(files)
    sizes = np.array([file.size for file in files.values()], np.int64)
    tasks = []
    for number, (start, end) in enumerate(spans_by_weight(sizes, _TASK_BYTES)):
        own = names[start:end]
        arguments = {"files": {n: files[n] for n in own}, "version": publication.release.version}
        untouched = _Untouched([_stamp(present.get(name)) for name in own])
        aids = {"publication": publication}
        tasks.append(Task(f"files-{number:05d}", deliver, arguments, aids, untouched))
    yield list(tasks)
    listed = (graph.receipt("release", task.part).stats["listed"] for task in tasks)
    return {name: entry for own in listed for name, entry in own.items()}


def deliver(
    _out: Output, *, files: dict[str, Stored], version: str, publication: Publication
) -> Stats:
    assert version == publication.release.version
    listed = {name: publication.add(name, file) for name, file in files.items()}
    stamps = [_stamp(facts_of(publication.folder / name)) for name in files]
    return {"listed": listed, "stamps": stamps}


@dataclass(frozen=True)
class _Untouched:
    """A file that was written to since is delivered again, which also checks the store's copy."""

    stamps: list[str | None]

    def __call__(self, receipt: Receipt) -> bool:
        return None not in self.stamps and self.stamps == list(receipt.stats["stamps"])


def _stamp(facts: FileFacts | None) -> str | None:
    return f"{facts.size}:{facts.modified_ns}" if facts else None
