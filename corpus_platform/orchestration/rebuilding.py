"""The sensor that keeps the corpus in step with its recipe and its files.

It plans a build as `corpus plan` does, so it sees every file that enters a task's key.
"""

import json
import threading
import time
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import dagster as dg

from corpus_platform.core.errors import CorpusError
from corpus_platform.core.hashing import digest_value
from corpus_platform.orchestration import asset_checks, command_line, jobs
from corpus_platform.orchestration.catalog import Catalog
from corpus_platform.orchestration.environment import Options
from corpus_platform.orchestration.liveness import unfinished_runs
from corpus_platform.orchestration.partitions import Partition, partitions, register
from corpus_platform.orchestration.recording import unrecorded
from corpus_platform.orchestration.reloading import reload_definitions
from corpus_platform.stages.runner import Runner
from corpus_platform.stages.table import STAGES, Scope

_PLAN_TAG, _INPUTS_TAG = "corpus/plan", "corpus/inputs"
# A second try gets past a killed run or a passing fault. A third would only fail again.
_TRIES = 2
# Files must hold still for this long, or they are being saved or copied.
_SETTLE_SECONDS = 1
# Planning a large corpus takes seconds. Between edits it gets a tenth of the time.
_REST = 9


@dataclass
class _Plan:
    runner: Runner

    @classmethod
    def make(cls, options: Options) -> _Plan:
        runner = Runner(options.open())
        runner.run()
        return cls(runner)

    def _keys(self, stages: int) -> str:
        outcomes = list(self.runner.outcomes.values())[:stages]
        keys = [[(o.key, o.is_done or stages == 1) for o in own.values()] for own in outcomes]
        return digest_value([jobs.recipe_digest(self.runner.graph), keys])[:12]

    @cached_property
    def digest(self) -> str:
        """Changes with every edit, and with every task that gets done."""
        return self._keys(len(STAGES))

    @cached_property
    def inputs(self) -> str:
        """Changes with the recipe and the sources' files."""
        return self._keys(1)

    @cached_property
    def partitions(self) -> list[list[Partition]]:
        return [partitions(self.runner, stage) for stage in STAGES]

    def stale(self, scope: Scope | None = None) -> dict[str, int]:
        counts = {
            stage.name: sum(o.state == "stale" for o in self.runner.outcomes[stage.name].values())
            for stage in STAGES
            if scope in (None, stage.scope)
        }
        return {name: count for name, count in counts.items() if count}


class Watcher:
    def __init__(self, loaded: Catalog) -> None:
        self._loaded = loaded
        self._looking = threading.Lock()
        self._resting: tuple[str, float] = ("", 0)

    def tick(self, context: dg.SensorEvaluationContext) -> dg.SensorResult:
        # Hashing new files can outlast Dagster's patience, and then ticks would pile up.
        if not self._looking.acquire(blocking=False):
            return dg.SensorResult(skip_reason="Still reading new files.")
        try:
            return self._look(context)
        except (CorpusError, OSError) as error:
            self._resting = ("", 0)
            events = asset_checks.evaluations(context.instance, asset_checks.of_recipe(str(error)))
            return dg.SensorResult(skip_reason=f"Nothing starts: {error}", asset_events=[*events])
        finally:
            self._looking.release()

    def _look(self, context: dg.SensorEvaluationContext) -> dg.SensorResult:
        instance, options = context.instance, Options.from_environment()
        running = unfinished_runs(instance)
        graph = options.open()
        if Catalog.of(graph.recipe) != self._loaded and reload_definitions():
            return dg.SensorResult(skip_reason="The sources changed, so the assets were reloaded.")
        if running:
            return dg.SensorResult(skip_reason="Waiting for a run to end.")
        recipe, started = jobs.recipe_digest(graph), time.monotonic()
        if recipe == self._resting[0] and started < self._resting[1]:
            return dg.SensorResult(skip_reason="The recipe has not changed.")
        plan = _Plan.make(options)
        self._resting = recipe, started + (1 + _REST) * (time.monotonic() - started)
        verdicts = asset_checks.of_recipe(None)
        verdicts |= asset_checks.of_staleness(self._loaded, plan.runner)
        events: list[Any] = [*asset_checks.evaluations(instance, verdicts)]
        decision = self._decide(context, plan)
        if isinstance(decision, str):
            return dg.SensorResult(skip_reason=decision, asset_events=events)
        time.sleep(_SETTLE_SECONDS)
        self._resting = ("", 0)
        if _Plan.make(options).digest != plan.digest:
            return dg.SensorResult(skip_reason="Files are still changing.", asset_events=events)
        tags = {_PLAN_TAG: plan.digest, _INPUTS_TAG: plan.inputs}
        return dg.SensorResult(
            [dg.RunRequest(job_name=decision.name, tags=tags)], asset_events=events
        )

    def _decide(self, context: dg.SensorEvaluationContext, plan: _Plan) -> dg.JobDefinition | str:
        """The job to run, or the reason for none."""
        instance, graph = context.instance, plan.runner.graph
        runs = [run for run in instance.get_runs(limit=20) if run.job_name != command_line.JOB]
        automatic = graph.recipe.orchestration.automatic
        seen = json.loads(context.cursor or "{}")
        now = {"plan": plan.digest, "run": runs[0].run_id if runs else None}
        stale = ", ".join(f"{name} {count:,}" for name, count in plan.stale().items())
        idle = f"Stale tasks: {stale}. Automatic rebuilds are off." if stale else "Up to date."
        # A build with `--set` is left on show, and stays current, until something changes here.
        if now == seen and not (stale and automatic):
            return idle
        for found in plan.partitions:
            register(instance, found, remove=True)
        if held_back := _held_back(runs, plan):
            return held_back
        may_build = automatic or _backfill_is_done(runs, plan)
        if stale and may_build:
            return jobs.build
        if any(next(unrecorded(instance, found), None) for found in plan.partitions):
            # An edit that was undone finds every task done, but must still move `current`.
            was_edited = seen.get("plan", plan.digest) != plan.digest
            return jobs.build if may_build and was_edited else jobs.catch_up
        context.update_cursor(json.dumps(now))
        return idle


def _held_back(runs: list[dg.DagsterRun], plan: _Plan) -> str | None:
    again = "Edit the recipe or its files, or launch the job `build`."
    cancelled = [run for run in runs[:1] if run.status == dg.DagsterRunStatus.CANCELED]
    if any(run.tags.get(_INPUTS_TAG) == plan.inputs for run in cancelled):
        return f"The last rebuild was cancelled. {again}"
    failed = [run for run in runs[:_TRIES] if run.is_failure]
    if sum(run.tags.get(_PLAN_TAG) == plan.digest for run in failed) == _TRIES:
        return f"This plan failed {_TRIES} times. {again}"
    return None


def _backfill_is_done(runs: list[dg.DagsterRun], plan: _Plan) -> bool:
    """The remix follows once a person has rebuilt the last stale shard of the sources."""
    return (
        bool(runs)
        and runs[0].is_success
        and runs[0].tags.get(jobs.RECIPE_TAG) == jobs.recipe_digest(plan.runner.graph)
        and not plan.stale(Scope.SOURCE_SHARD)
    )


def sensor(loaded: Catalog) -> dg.SensorDefinition:
    watcher = Watcher(loaded)

    @dg.sensor(
        jobs=[jobs.build, jobs.catch_up],
        minimum_interval_seconds=4,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def rebuild(context: dg.SensorEvaluationContext) -> dg.SensorResult:
        """Rebuilds what an edit or a new file made stale, then remixes."""
        return watcher.tick(context)

    return rebuild
