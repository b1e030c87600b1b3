"""A whole build, and the plan of one."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from corpus_platform.core.errors import CorpusError
from corpus_platform.engines.engine import Engine
from corpus_platform.stages import checks, curated, history, provenance, tally
from corpus_platform.stages.cataloguing import catalog_of
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.pinning import save_pins
from corpus_platform.stages.release import release_of
from corpus_platform.stages.runner import Observer, Outcomes, Runner
from corpus_platform.store.catalog import remember_catalog
from corpus_platform.store.releases import Release


@dataclass(frozen=True)
class BuiltRelease(Release):
    """A release, with what this build did to reach it."""

    tasks: dict[str, dict[str, int]]
    """Per stage, how many tasks `ran` and how many were `cached`."""
    pins: list[dict[str, Any]]
    checks: list[dict[str, Any]]
    """The checks that failed."""

    @property
    def blocked(self) -> bool:
        return any(check["blocking"] for check in self.checks)


class BlockedError(CorpusError):
    """A blocking check failed. The release was written, and `current` was left alone."""

    def __init__(self, release: BuiltRelease) -> None:
        causes = [check["message"] for check in release.checks if check["blocking"]]
        super().__init__(
            "\n".join([*causes, f"The release {release.path} did not become current."])
        )
        self.release = release


def build(graph: Graph, engine: Engine, observer: Observer) -> BuiltRelease:
    with graph.store.in_use(), closing(engine):
        return conclude(graph, Runner(graph, engine, observer).run())


def conclude(graph: Graph, outcomes: Outcomes) -> BuiltRelease:
    """Once every stage is built: pin what was trained, and move `current` unless a check blocks."""
    history.remember(graph, outcomes)
    release = release_of(graph)
    states = {
        stage: Counter(found.state for found in own.values()) for stage, own in outcomes.items()
    }
    tasks = {
        stage: {"ran": count["ran"], "cached": count["cached"]} for stage, count in states.items()
    }
    built = BuiltRelease(release.path, tasks, _pins(graph), checks.of_release(graph, release))
    provenance.record(graph, release)
    if not graph.smoke:
        project = graph.project
        remember_catalog(graph.store, project.path, project.digest, catalog_of(graph))
    if built.blocked:
        raise BlockedError(built)
    save_pins(graph)
    checks.remember_replaced(graph, built)
    graph.shelf.make_current(built.version)
    return built


def _pins(graph: Graph) -> list[dict[str, Any]]:
    kept = curated.kept_groups(graph)

    def now(name: str) -> dict[str, int]:
        """The tokenizer learns from what is kept, and the models from all that is cleaned."""
        books = kept if name == "tokenizer" else [stats for _, stats in graph.stats("cleaned")]
        return {amount: tally.total(books, amount) for amount in ("documents", "bytes")}

    return [
        {
            "name": name,
            "digest": pin.digest,
            "trained_on": pin.model_dump(exclude={"digest"}),
            "now": now(name),
        }
        for (name, _), pin in graph.pins.items()
    ]


@dataclass(frozen=True)
class StagePlan:
    """One stage's tasks. A waiting task runs only if its input turns out to have changed."""

    cached: int
    stale: int
    waiting: int
    reasons: dict[str, list[str]]
    """The parts that are not cached, by cause."""


def plan(graph: Graph) -> dict[str, StagePlan]:
    last = history.last_keys(graph)
    plans = {}
    for stage, outcomes in Runner(graph).run().items():
        reasons: dict[str, list[str]] = {}
        for part, outcome in outcomes.items():
            if outcome.state != "cached":
                cause = history.why(graph, stage, outcome, last.get(stage, {}).get(part))
                reasons.setdefault(cause, []).append(part)
        states = Counter(outcome.state for outcome in outcomes.values())
        plans[stage] = StagePlan(states["cached"], states["stale"], states["waiting"], reasons)
    return plans
