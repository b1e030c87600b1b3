"""Walking the stage table: finding what is cached, and running what is not."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from typing import Literal

from corpus_platform.core.errors import CorpusError
from corpus_platform.engines.engine import Engine, WorkerLostError
from corpus_platform.stages.graph import AWAIT_UPSTREAM, Graph, NotBuiltError
from corpus_platform.stages.repairing import Repairs
from corpus_platform.stages.schedule import Lane, Schedule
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
        """These tasks are ready to run. Those of several stages may be under way at once."""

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
    """Of the stages that are over, and of the one whose turn it is; in the table's order."""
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
        """Yields each stage as it ends, which for a plan is in the table's order.

        A damaged file is made again, from the first stage on.
        """
        last = next((n for n, stage in enumerate(STAGES) if stage.name == through), len(STAGES))
        repairs = self.engine and Repairs(self.graph, self.engine)
        while True:
            self.graph.receipts.clear()
            try:
                yield from self._walk(STAGES[: last + 1])
            except DamagedFileError as damage:
                if not repairs:
                    raise
                repairs.prepare(damage)
            else:
                return

    def _walk(self, stages: Sequence[Stage]) -> Iterator[Stage]:
        outcomes: Outcomes = {stage.name: {} for stage in stages}
        lanes = [Lane(stage, self._rounds(stage, outcomes[stage.name])) for stage in stages]

        def done(stage: Stage, job: Job, receipt: Receipt) -> None:
            self._ran.add(job.key)
            self.graph.receipts[stage.name][job.task.part] = receipt
            outcomes[stage.name][job.task.part] = Outcome("ran", job.task, job.key)
            self.observer.task_finished(stage, job.task, receipt)

        with closing(Schedule(lanes, self.engine, done)) as schedule:
            while lanes:
                try:
                    schedule.step(lanes[0])
                except WorkerLostError as lost:
                    raise self._explain(schedule.jobs[lost.place], lost) from lost
                finally:
                    later = {lane.stage.name for lane in lanes[1:] if not lane.is_over}
                    self.outcomes = {n: own for n, own in outcomes.items() if n not in later}
                for lane in [lane for lane in lanes if lane.is_over]:
                    lanes.remove(lane)
                    self.observer.stage_finished(lane.stage)
                    yield lane.stage

    def _explain(self, job: Job, lost: WorkerLostError) -> CorpusError:
        from corpus_platform.stages.crashes import explain_crash

        assert self.engine
        return CorpusError(explain_crash(self.graph, self.engine, job, lost))

    def _rounds(self, stage: Stage, outcomes: dict[str, Outcome]) -> Iterator[list[Job]]:
        try:
            for planned in stage.rounds(self.graph):
                if planned is AWAIT_UPSTREAM:
                    yield []
                for jobs in self._sort_out(stage, planned, outcomes):
                    # Largest first, so that no worker is left with a big task at the end.
                    jobs.sort(key=lambda job: -job.task.input_bytes)
                    self.observer.round_started(stage, [job.task for job in jobs])
                    yield jobs
        except NotBuiltError as missing:
            if missing.stage != stage.name:
                outcomes[stage.name] = Outcome("waiting", Waiting(stage.name, missing.stage))

    def _sort_out(
        self, stage: Stage, planned: list[Planned], outcomes: dict[str, Outcome]
    ) -> Iterable[list[Job]]:
        """Takes what the store has. Returns the jobs to run, by the GPUs that they ask for."""
        receipts = self.graph.receipts[stage.name]
        tasks = [task for task in planned if isinstance(task, Task)]
        keys = [task.key(stage.name, stage.version, stage.libraries) for task in tasks]
        found = zip(keys, self.graph.store.receipts(stage.name, keys), strict=True)
        # A later stage has more left to do, and the earlier ones fill its gaps.
        priority = STAGES.index(stage)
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
            if self.engine and self.wanted(stage, task.part):
                jobs[task.gpus].append(Job(self.graph.store, stage.name, key, task, priority))
        return jobs.values()
