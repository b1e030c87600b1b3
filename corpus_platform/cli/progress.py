"""A build's progress on standard error: one line per stage, with its rate and the time left."""

import datetime
import sys
import time
from collections.abc import Sequence

from corpus_platform.cli.terminal import say
from corpus_platform.core.compiled import kernels_are_compiled, load_kernels
from corpus_platform.core.formatting import short_bytes
from corpus_platform.stages.runner import Observer
from corpus_platform.stages.table import Stage
from corpus_platform.stages.task import Task
from corpus_platform.store.stored import Receipt

_BAR_WIDTH = 20
# Seconds between updates of one stage's line, on a terminal and in a log.
_PAUSE = {True: 0.1, False: 5.0}


class Progress(Observer):
    """Draws only when a task ends. A drawing thread would keep the workers from being forked."""

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._stage: Stage | None = None

    def round_started(self, stage: Stage, tasks: Sequence[Task]) -> None:
        if not kernels_are_compiled():
            load_kernels()
        if stage is not self._stage:
            self._stage, self._tasks, self._tasks_done = stage, 0, 0
            self._bytes = self._bytes_done = 0
            self._started = self._drawn = time.monotonic()
        self._tasks += len(tasks)
        self._bytes += sum(task.input_bytes for task in tasks)
        if self._live:
            self._draw(stage)

    def task_finished(self, stage: Stage, task: Task, receipt: Receipt) -> None:
        self._tasks_done += 1
        self._bytes_done += task.input_bytes
        if time.monotonic() - self._drawn > _PAUSE[self._live]:
            self._draw(stage)

    def stage_finished(self, stage: Stage) -> None:
        if stage is self._stage:
            self._draw(stage, end="\n")
        self._stage = None

    def _draw(self, stage: Stage, end: str = "") -> None:
        self._drawn = time.monotonic()
        elapsed = self._drawn - self._started
        filled = _BAR_WIDTH * self._tasks_done // self._tasks
        count = f"{self._tasks_done}/{self._tasks}"
        line = f"{stage.name:<11}[{'#' * filled:<{_BAR_WIDTH}}] {count:>9} {elapsed:7.1f} s"
        if self._bytes_done and elapsed:
            rate = self._bytes_done / elapsed
            left = datetime.timedelta(seconds=round((self._bytes - self._bytes_done) / rate))
            line += f" {short_bytes(rate):>9}/s, {left} left"
        if self._live:
            print(f"\r{line}\x1b[K", end=end, file=sys.stderr, flush=True)
        else:
            say(line)
