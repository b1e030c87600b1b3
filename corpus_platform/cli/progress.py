"""A build's progress on standard error: one line per stage, with its rate and the time left."""

import datetime
import sys
import time
from collections.abc import Sequence
from dataclasses import dataclass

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


@dataclass
class _Meter:
    tasks: int = 0
    tasks_done: int = 0
    bytes: int = 0
    bytes_done: int = 0
    seconds: float = 0
    drawn_at: float = 0


class Progress(Observer):
    """Draws only when a task ends. A drawing thread would keep the workers from being forked.

    Stages overlap, so the time between two results counts for the stage of the second.
    """

    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._meters: dict[str, _Meter] = {}
        self._counted_until = 0.0

    def round_started(self, stage: Stage, tasks: Sequence[Task]) -> None:
        if not kernels_are_compiled():
            load_kernels()
        is_alone = all(own.tasks_done == own.tasks for own in self._meters.values())
        if not self._meters:
            self._counted_until = time.monotonic()
        meter = self._meters.setdefault(stage.name, _Meter())
        meter.tasks += len(tasks)
        meter.bytes += sum(task.input_bytes for task in tasks)
        if self._live and is_alone:
            self._draw(stage, meter)

    def task_finished(self, stage: Stage, task: Task, receipt: Receipt) -> None:
        meter, now = self._meters[stage.name], time.monotonic()
        meter.seconds += now - self._counted_until
        meter.tasks_done += 1
        meter.bytes_done += task.input_bytes
        self._counted_until = now
        if meter.seconds - meter.drawn_at > _PAUSE[self._live]:
            self._draw(stage, meter)

    def stage_finished(self, stage: Stage) -> None:
        if meter := self._meters.pop(stage.name, None):
            self._draw(stage, meter, end="\n")

    def _draw(self, stage: Stage, meter: _Meter, end: str = "") -> None:
        meter.drawn_at = meter.seconds
        filled = _BAR_WIDTH * meter.tasks_done // meter.tasks
        count = f"{meter.tasks_done}/{meter.tasks}"
        line = f"{stage.name:<11}[{'#' * filled:<{_BAR_WIDTH}}] {count:>9} {meter.seconds:7.1f} s"
        if meter.bytes_done and meter.seconds:
            rate = meter.bytes_done / meter.seconds
            left = datetime.timedelta(seconds=round((meter.bytes - meter.bytes_done) / rate))
            line += f" {short_bytes(rate):>9}/s, {left} left"
        if self._live:
            print(f"\r{line}\x1b[K", end=end, file=sys.stderr, flush=True)
        else:
            say(line)
