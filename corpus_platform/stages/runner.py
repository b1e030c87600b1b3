"""Walking the stage table: finding what is cached, and running what is not."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from corpus_platform.core.errors import CorpusError
from corpus_platform.engines.engine import Engine, WorkerLostError
from corpus_platform.stages.graph import Graph, NotBuiltError
from corpus_platform.stages.repairing import Repairs
from corpus_platform.stages.table import STAGES, Stage
from corpus_platform.stages.task import Job, Pinned, Planned, Task, Waiting
from corpus_platform.store.stored import DamagedFileError, Receipt

State = Literal["cached", "ran", "stale", "waiting"]


@dataclass(frozen=True)
class Outcome:
    state: State
    task: Planned
    key: str | None = None

    @property
    def is_done(self) -> bool:
        return self.state in ("cached", "ran")


# By stage and part.
Outcomes = dict[str, dict[str, Outcome]]


class Observer:
    """Told of work as it happens."""

    def round_started(self, stage: Stage, tasks: Sequence[Task]) -> None:
        """These tasks are about to run."""

    def task_finished(self, stage: Stage, task: Task, receipt: Receipt) -> None:
        """One of them is done."""

    def stage_finished(self, stage: Stage) -> None:
        """It has no more rounds, and may have had none."""


@dataclass
class Runner:
    """Without an engine nothing runs, and the outcomes are a plan."""

    graph: Graph
    engine: Engine | None = None
    observer: Observer = field(default_factory=Observer)
    wanted: Callable[[Stage, str], bool] = lambda _stage, _part: True
    """Which stale tasks to run."""
    outcomes: Outcomes = field(default_factory=dict)
    _ran: set[str] = field(default_factory=set)

    def run(self, through: str | None = None) -> Outcomes:
        """Go through the stages, up to the one named."""
        for _ in self.stages(through):
            pass
        return self.outcomes

    @property
    def is_complete(self) -> bool:
        return len(self.outcomes) == len(STAGES) and all(
            outcome.is_done for own in self.outcomes.values() for outcome in own.values()
        )

    def stages(self, through: str | None = None) -> Iterator[Stage]:
        """Yields each stage as it ends. A damaged file is made again, from the first stage on."""
        last = next((n for n, stage in enumerate(STAGES) if stage.name == through), len(STAGES))
        repairs = self.engine and Repairs(self.graph, self.engine)
        while True:
            self.graph.receipts.clear()
            try:
                for stage in STAGES[: last + 1]:
                    self._run_stage(stage)
                    self.observer.stage_finished(stage)
                    yield stage
            except DamagedFileError as damage:
                if not repairs:
                    raise
                repairs.prepare(damage)
            else:
                return

    def _run_stage(self, stage: Stage) -> None:
        outcomes = self.outcomes[stage.name] = {}
        try:
            for tasks in stage.rounds(self.graph):
                self._run_round(stage, tasks)
        except NotBuiltError as missing:
            if missing.stage != stage.name:
                outcomes[stage.name] = Outcome("waiting", Waiting(stage.name, missing.stage))

    def _run_round(self, stage: Stage, planned: list[Planned]) -> None:
        outcomes, receipts = self.outcomes[stage.name], self.graph.receipts[stage.name]
        tasks = [task for task in planned if isinstance(task, Task)]
        keys = [task.key(stage.name, stage.version, stage.libraries) for task in tasks]
        found = zip(keys, self.graph.store.receipts(stage.name, keys), strict=True)
        jobs: dict[float, list[Job]] = defaultdict(list)
        for task in planned:
            if isinstance(task, Waiting):
                outcomes[task.part] = Outcome("waiting", task)
                continue
            if isinstance(task, Pinned):
                receipts[task.part] = task.receipt
                outcomes[task.part] = Outcome("cached", task, task.receipt.key)
                continue
            key, receipt = next(found)
            if receipt and (not task.still_valid or task.still_valid(receipt)):
                receipts[task.part] = receipt
                outcomes[task.part] = Outcome("ran" if key in self._ran else "cached", task, key)
                continue
            outcomes[task.part] = Outcome("stale", task, key)
            if self.wanted(stage, task.part):
                jobs[task.gpus].append(Job(self.graph.store, stage.name, key, task))
        if self.engine:
            for alike in jobs.values():
                self._run_jobs(stage, self.engine, alike)

    def _run_jobs(self, stage: Stage, engine: Engine, jobs: list[Job]) -> None:
        # Largest first, so that no worker is left with a big task at the end.
        jobs.sort(key=lambda job: -job.task.input_bytes)
        tasks = [job.task for job in jobs]
        self.observer.round_started(stage, tasks)
        size = sum(task.input_bytes for task in tasks)
        # Users' code may crash, and must not take the build along.
        isolate = any(task.runs_plugin for task in tasks)
        try:
            for place, receipt in engine.map(jobs, size, gpus=tasks[0].gpus, isolate=isolate):
                job = jobs[place]
                self._ran.add(job.key)
                self.graph.receipts[stage.name][job.task.part] = receipt
                self.outcomes[stage.name][job.task.part] = Outcome("ran", job.task, job.key)
                self.observer.task_finished(stage, job.task, receipt)
        except WorkerLostError as lost:
            from corpus_platform.stages.crashes import explain_crash

            raise CorpusError(explain_crash(self.graph, engine, jobs[lost.place], lost)) from lost
