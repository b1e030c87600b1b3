"""The last build's tasks, kept to say why a task is stale."""

from collections.abc import Iterator
from typing import Any

from corpus_platform.stages.graph import Graph
from corpus_platform.stages.runner import Outcome, Outcomes
from corpus_platform.stages.task import Task, Waiting

_MAX_CHANGES = 3


def remember(graph: Graph, outcomes: Outcomes) -> None:
    keys = {
        stage: {part: found.key for part, found in own.items() if found.key}
        for stage, own in outcomes.items()
    }
    if keys != last_keys(graph):
        graph.store.write_note(f"builds/{graph.recipe.name}", keys)


def last_keys(graph: Graph) -> dict[str, dict[str, str]]:
    return graph.store.note(f"builds/{graph.recipe.name}") or {}


def why(graph: Graph, stage: str, outcome: Outcome, last_key: str | None) -> str:
    """The cause of a task that is not cached."""
    task = outcome.task
    if isinstance(task, Waiting):
        return f"waits for {task.upstream}"
    before = last_key and graph.store.inputs(stage, last_key)
    if last_key == outcome.key:
        return "its output is gone"
    if not before or not isinstance(task, Task):
        return "not built before"
    changes = list(dict.fromkeys(_changes(before, task.inputs, ())))
    more = [f"and {len(changes) - _MAX_CHANGES} more"] if len(changes) > _MAX_CHANGES else []
    return "; ".join(changes[:_MAX_CHANGES] + more) or "the stage's code or a library changed"


def _changes(old: Any, new: Any, place: tuple[str, ...]) -> Iterator[str]:
    if old == new:
        return
    if isinstance(old or {}, dict) and isinstance(new or {}, dict):
        old, new = old or {}, new or {}
        for name in old | new:
            yield from _changes(old.get(name), new.get(name), (*place, name))
    elif "'file:" in repr([old, new]):
        yield "an input file changed" if place[0] == "files" else f"its input changed ({place[0]})"
    else:
        name = ".".join(part for part in place if part not in ("settings", "policy"))
        shown = ("unset" if value is None else f"{value!s:.40}" for value in (old, new))
        yield f"{name}: {' -> '.join(shown)}"
