"""Adding up many small results by a tree of tasks, so that none reads more than a few."""

from collections.abc import Callable, Generator

from corpus_platform.stages import exchange
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.stored import Stored


def fold(
    graph: Graph, stage: str, files: list[Stored], merge: Callable[..., Stats]
) -> Generator[list[Planned], None, list[Stored]]:
    """Returns at most `FAN` files. `merge(out, files=...)` writes one file like those it reads."""
    while len(files) > exchange.FAN:
        tasks = [
            Task(f"merge-{n}-of-{len(files)}", merge, {"files": files[n : n + exchange.FAN]})
            for n in range(0, len(files), exchange.FAN)
        ]
        yield list(tasks)
        files = [file for task in tasks for file in graph.receipt(stage, task.part).files.values()]
    return files
