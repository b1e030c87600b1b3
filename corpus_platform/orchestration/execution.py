"""A build as a stream of Dagster's events. Every kind of run goes through here."""

from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager

import dagster as dg

from corpus_platform.core.errors import CorpusError
from corpus_platform.core.formatting import short_bytes
from corpus_platform.engines.engine import Engine
from corpus_platform.orchestration import asset_checks
from corpus_platform.orchestration.catalog import RELEASE, Catalog
from corpus_platform.orchestration.event_log import kept_open
from corpus_platform.orchestration.partitions import partitions, register
from corpus_platform.orchestration.recording import materializations
from corpus_platform.orchestration.selection import Selection
from corpus_platform.stages import building, checks
from corpus_platform.stages.building import BlockedError, BuiltRelease
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.release import release_of
from corpus_platform.stages.runner import Observer, Runner
from corpus_platform.stages.table import Stage
from corpus_platform.stages.task import Task

Event = dg.AssetMaterialization | dg.AssetCheckEvaluation


class RunLog(Observer):
    def __init__(self, log: dg.DagsterLogManager) -> None:
        self._log = log

    def round_started(self, stage: Stage, tasks: Sequence[Task]) -> None:
        size = short_bytes(sum(task.input_bytes for task in tasks))
        self._log.info(f"{stage.name}: running {len(tasks):,} tasks on {size}.")


@contextmanager
def reporting(instance: dg.DagsterInstance) -> Iterator[None]:
    """Surrounds a run's work. An error that users can act on becomes the run's plain failure."""
    try:
        with kept_open(instance):
            yield
    except (CorpusError, OSError) as error:
        raise dg.Failure(str(error), allow_retries=False) from error


def build(
    instance: dg.DagsterInstance,
    graph: Graph,
    engine: Engine,
    observer: Observer,
    selection: Selection | None = None,
) -> Generator[Event, None, BuiltRelease | None]:
    """Returns the release, blocked or not, unless a selection leaves something stale."""
    runner = Runner(graph, engine, observer)
    if selection:
        runner.wanted = lambda stage, part: selection.wants(graph, stage, part)
    recorded, built = set(), None
    with graph.store.in_use(), closing(engine):
        try:
            for stage in runner.stages():
                if stage is RELEASE.stage and runner.is_complete:
                    built = _conclude(runner)
                yield from _record(instance, runner, stage, selection)
                recorded.add(stage.name)
        except CorpusError:
            # The sensor shows what stops the later stages.
            if not (selection and selection.is_within(recorded)):
                raise
    yield from _check(instance, runner, built.checks if built else None)
    return built


def catch_up(instance: dg.DagsterInstance, graph: Graph) -> Iterator[Event]:
    """Reports what the store holds. It runs no task, and leaves `current` alone."""
    runner = Runner(graph)
    for stage in runner.stages():
        yield from _record(instance, runner, stage, None)
    findings = checks.of_release(graph, release_of(graph)) if runner.is_complete else None
    yield from _check(instance, runner, findings)


def _conclude(runner: Runner) -> BuiltRelease:
    try:
        return building.conclude(runner.graph, runner.outcomes)
    except BlockedError as blocked:
        return blocked.release


def _record(
    instance: dg.DagsterInstance, runner: Runner, stage: Stage, selection: Selection | None
) -> Iterator[Event]:
    found = partitions(runner, stage)
    # A backfill fails if one of its partitions goes.
    register(instance, found, remove=not selection)
    is_asked_for = selection.holds if selection else lambda _: False
    yield from materializations(instance, runner.graph, found, is_asked_for)


def _check(
    instance: dg.DagsterInstance, runner: Runner, findings: asset_checks.Findings | None
) -> Iterator[Event]:
    catalog = Catalog.of(runner.graph.recipe)
    verdicts = asset_checks.of_staleness(catalog, runner)
    if findings is not None:
        verdicts |= asset_checks.of_findings(catalog, findings) | asset_checks.of_recipe(None)
    yield from asset_checks.evaluations(instance, verdicts)
