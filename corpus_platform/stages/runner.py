"""Walking the stage table: finding what is cached, and running what is not."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from corpus_platform.core.errors import CorpusError
from corpus_platform.engines.engine import Engine, WorkerLostError
from corpus_platform.stages.graph import Graph, NotBuiltError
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
        remade: set[str] = set()
        while True:
            self.graph.receipts.clear()
            try:
                for stage in STAGES[: last + 1]:
                    self._run_stage(stage)
                    yield stage
            except DamagedFileError as damage:
                if not self.engine or damage.path in remade:
                    raise
                remade.add(damage.path)
                self.graph.store.forget(damage.path)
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

    def _run_round(self, stage: Stage, tasks: list[Planned]) -> None:
        outcomes, receipts = self.outcomes[stage.name], self.graph.receipts[stage.name]
        jobs = []
        for task in tasks:
            if isinstance(task, Waiting):
                outcomes[task.part] = Outcome("waiting", task)
                continue
            if isinstance(task, Pinned):
                receipts[task.part] = task.receipt
                outcomes[task.part] = Outcome("cached", task, task.receipt.key)
                continue
            key = task.key(stage.name, stage.version, stage.libraries)
            receipt = self.graph.store.receipt(stage.name, key)
            if receipt and (not task.still_valid or task.still_valid(receipt)):
                receipts[task.part] = receipt
                outcomes[task.part] = Outcome("ran" if key in self._ran else "cached", task, key)
                continue
            outcomes[task.part] = Outcome("stale", task, key)
            if self.wanted(stage, task.part):
                jobs.append(Job(self.graph.store, stage.name, key, task))
        if jobs and self.engine:
            self._run_jobs(stage, self.engine, jobs)

    def _run_jobs(self, stage: Stage, engine: Engine, jobs: list[Job]) -> None:
        # Largest first, so that no worker is left with a big task at the end.
        jobs.sort(key=lambda job: -job.task.input_bytes)
        self.observer.round_started(stage, [job.task for job in jobs])
        try:
            for place, _ in engine.map(jobs, sum(job.task.input_bytes for job in jobs)):
                job = jobs[place]
                if not (receipt := job.store.receipt(stage.name, job.key)):
                    raise CorpusError(
                        f"The receipt of `{stage.name}` for {job.task.part} vanished."
                    )
                self._ran.add(job.key)
                self.graph.receipts[stage.name][job.task.part] = receipt
                self.outcomes[stage.name][job.task.part] = Outcome("ran", job.task, job.key)
                self.observer.task_finished(stage, job.task, receipt)
        except WorkerLostError as lost:
            parts = " or ".join(jobs[place].task.part for place in lost.jobs) or "no task"
            raise CorpusError(
                f"A worker died in stage `{stage.name}`, on {parts}. If memory ran out, use fewer "
                "--workers. Finished work is kept, so building again resumes."
            ) from lost
