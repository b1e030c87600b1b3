"""Keeping workers busy with other stages while one stage's round runs out."""

from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field

from corpus_platform.engines.engine import Engine
from corpus_platform.stages.table import Stage
from corpus_platform.stages.task import Job
from corpus_platform.store.stored import Receipt

_Results = Generator[tuple[int, Receipt]]


@dataclass(eq=False)
class Lane:
    """One stage on its way."""

    stage: Stage
    rounds: Iterator[list[Job]]
    """Each has jobs with like needs. An empty one ends the stage's head start."""
    jobs: dict[str, Job] = field(default_factory=dict)
    """What is left of its round, by part."""
    is_past_head_start: bool = False
    is_over: bool = False
    error: Exception | None = None
    """From planning. It is raised in the stage's turn, since a run may not ask for the stage."""

    @property
    def needs(self) -> tuple[str, ...]:
        """The stages that must be over before it goes on."""
        early = self.stage.begins_after
        return (early,) if early and not self.is_past_head_start else self.stage.upstream


class Schedule:
    """It is the turn of the first stage that is not over, but each may begin once its upstream is.

    A run of the engine starts with the round whose turn it is, and the others are appended to it.
    So without workers to fill, the stages' tasks run in the table's order.
    """

    def __init__(
        self, lanes: list[Lane], engine: Engine | None, done: Callable[[Stage, Job, Receipt], None]
    ) -> None:
        self._lanes = {lane.stage.name: lane for lane in lanes}
        self._engine, self._done = engine, done
        self._results: _Results | None = None
        self._given: set[Lane] = set()
        self.jobs: list[Job] = []
        """Those of the engine's run, by place."""

    def step(self, turn: Lane) -> None:
        """Ends the stage whose turn it is, or waits for one job of any stage."""
        self._advance(turn)
        if turn.error:
            raise turn.error
        if turn.jobs:
            if self._results:
                self._run_ahead()
            self._take(self._results or self._start(turn))

    def close(self) -> None:
        """Stops the jobs that are still running."""
        if self._results:
            self._results.close()

    def _advance(self, lane: Lane) -> None:
        """To its next round with work in it, if it can go on."""
        while not (lane.jobs or lane.is_over or lane.error):
            if not all(self._lanes[name].is_over for name in lane.needs):
                return
            try:
                jobs = next(lane.rounds, None)
            except Exception as error:
                lane.error = error
                return
            self._given.discard(lane)
            lane.jobs = {job.task.part: job for job in jobs or ()}
            lane.is_over = jobs is None
            lane.is_past_head_start |= not jobs

    def _start(self, lane: Lane) -> _Results:
        assert self._engine
        self.jobs, self._given = list(lane.jobs.values()), {lane}
        tasks = [job.task for job in self.jobs]
        size = sum(task.input_bytes for task in tasks)
        # Users' code may crash, and must not take the build along.
        isolate = any(task.runs_plugin for task in tasks)
        self._results = self._engine.map(self.jobs, size, gpus=tasks[0].gpus, isolate=isolate)
        return self._results

    def _run_ahead(self) -> None:
        for lane in self._lanes.values():
            self._advance(lane)
            first = None if lane in self._given else next(iter(lane.jobs.values()), None)
            if first and first.task.gpus == self.jobs[0].task.gpus:
                self.jobs += lane.jobs.values()
                self._given.add(lane)

    def _take(self, results: _Results) -> None:
        if not (result := next(results, None)):
            self._results = None
            return
        place, receipt = result
        job = self.jobs[place]
        lane = self._lanes[job.stage]
        del lane.jobs[job.task.part]
        self._done(lane.stage, job, receipt)
