"""A pool of processes on this machine."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from itertools import islice
from typing import Any, TypeVar

from corpus_platform.core.compiled import load_kernels
from corpus_platform.engines.engine import WorkerLostError

T = TypeVar("T")

# Less than this is done sooner than workers start.
_MIN_PARALLEL_BYTES = 1 << 20


class ProcessPool:
    """Starts its workers when there is first enough work for them."""

    def __init__(self, workers: int | None = None) -> None:
        self._workers = workers
        self._executor: Any = None

    def map(self, jobs: Sequence[Callable[[], T]], input_bytes: int) -> Iterator[tuple[int, T]]:
        if self._workers == 1 or len(jobs) == 1 or input_bytes < _MIN_PARALLEL_BYTES:
            yield from enumerate(job() for job in jobs)
            return
        self._executor = self._executor or self._start()
        waiting = iter(enumerate(jobs))
        running: dict[Future[T], int] = {}
        try:
            while True:
                # One job per worker, so that a death can be traced to a few.
                for place, job in islice(waiting, (self._workers or 1) - len(running)):
                    running[self._executor.submit(job)] = place
                if not running:
                    return
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    yield running[future], future.result()
                    del running[future]
        except BrokenExecutor as error:
            raise WorkerLostError(list(running.values())) from error

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)
            self._executor = None

    def _start(self) -> Any:
        import loky

        load_kernels()
        self._workers = self._workers or loky.cpu_count()
        # A fork inherits the loaded kernels, which saves a second per worker, but is safe only
        # without other threads. Loky's own way needs no `__main__` guard in users' scripts.
        can_fork = sys.platform == "linux" and threading.active_count() == 1
        return loky.ProcessPoolExecutor(
            self._workers,
            context=multiprocessing.get_context("fork") if can_fork else None,
            initializer=_serve,
            initargs=(os.getpid(),),
        )


def _serve(parent: int) -> None:
    """The parent handles Ctrl-C, and a worker does not outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.25)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
