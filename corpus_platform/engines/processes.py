"""A pool of processes on this machine.

Each worker has its own pipe and one job at a time, so a death is traced to its job and costs no
other. The pool starts no thread, so it can fork a replacement at any time.
"""

import ctypes
import gc
import multiprocessing
import os
import pickle
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar

from corpus_platform.core.compiled import load_kernels
from corpus_platform.core.memory import reuse_freed_memory
from corpus_platform.core.s3 import LEASE_THREAD
from corpus_platform.engines.attempts import ATTEMPTS, Backlog, attempt, result_of

T = TypeVar("T")

# Less than this is done sooner than workers start.
_MIN_PARALLEL_BYTES = 1 << 20
_PR_SET_PDEATHSIG = 1


class ProcessPool:
    """Starts workers as there is work for them.

    Small work, and all work with `workers=1`, runs in this process unless it is isolated.
    """

    def __init__(
        self, workers: int | None = None, *, isolate: bool = False, attempts: int = ATTEMPTS
    ) -> None:
        self._size, self._isolates, self._attempts = workers, isolate, attempts
        self._idle: list[_Worker] = []
        self._busy: dict[Any, tuple[_Worker, int]] = {}
        self._has_kernels = False

    def map(
        self,
        jobs: Sequence[Callable[[], T]],
        input_bytes: int,
        *,
        gpus: float = 0,
        isolate: bool = False,
    ) -> Iterator[tuple[int, T]]:
        is_small = self._size == 1 or input_bytes < _MIN_PARALLEL_BYTES
        if is_small and not (isolate or self._isolates or self._idle):
            yield from enumerate(job() for job in jobs)
            return
        size = max(1, len(self._idle)) if is_small else self._widen(len(jobs))
        backlog = Backlog(len(jobs), self._attempts)
        try:
            self._hand_out(jobs, backlog, size)
            while self._busy:
                pipe: Any = wait(self._busy)[0]
                place, outcome = self._busy[pipe][1], self._collect(pipe, backlog)
                # The worker goes on while the caller takes the result.
                self._hand_out(jobs, backlog, size)
                if outcome:
                    yield place, result_of(outcome)
        finally:
            _stop([worker for worker, _ in self._busy.values()])
            self._busy = {}

    def start(self, warm_up: Callable[[], None]) -> None:
        """A worker that gets ready while the caller goes on."""
        self._idle.append(_Worker(warm_up))

    def close(self) -> None:
        _stop([*self._idle, *(worker for worker, _ in self._busy.values())])
        self._idle, self._busy = [], {}

    def _widen(self, jobs: int) -> int:
        """How many workers to use. Forks inherit the kernels, which saves a second in each."""
        if not self._size and jobs > 1:
            import loky

            self._size = loky.cpu_count()
        size = min(jobs, self._size or 1)
        if size > 1 and not self._has_kernels:
            self.close()
            load_kernels()
            self._has_kernels = True
        return size

    def _hand_out(self, jobs: Sequence[Callable[[], T]], backlog: Backlog, size: int) -> None:
        while backlog.waiting and len(self._busy) < size:
            worker, place = self._idle.pop() if self._idle else _Worker(), backlog.waiting.popleft()
            self._busy[worker.pipe] = worker, place
            # A death shows when the pipe is read.
            with suppress(ConnectionError):
                worker.pipe.send_bytes(pickle.dumps(jobs[place]))

    def _collect(self, pipe: Connection, backlog: Backlog) -> bytes | None:
        try:
            outcome = pipe.recv_bytes()
        except (EOFError, OSError):
            worker, place = self._busy.pop(pipe)
            # What killed it may have killed those that wait too.
            _stop([worker, *self._idle])
            self._idle = []
            backlog.lose(place, worker.fate)
            return None
        self._idle.append(self._busy.pop(pipe)[0])
        return outcome


class _Worker:
    def __init__(self, warm_up: Callable[[], None] | None = None) -> None:
        self.scratch = tempfile.TemporaryDirectory(prefix="corpus-", ignore_cleanup_errors=True)
        self.pipe, own_end = multiprocessing.Pipe()
        arguments = (own_end, os.getpid(), self.scratch.name, warm_up)
        self.process = _context().Process(target=_serve, args=arguments, daemon=True)
        self.process.start()
        own_end.close()

    @property
    def fate(self) -> str:
        code = self.process.exitcode
        return f"{signal.strsignal(-code)}, signal {-code}" if code < 0 else f"exit status {code}"


def _context() -> Any:
    """A fork is safe only without threads at work. The store's lease sleeps; Ray hides its own."""
    threads = [thread for thread in threading.enumerate() if thread.name != LEASE_THREAD]
    if sys.platform == "linux" and len(threads) == 1 and "ray" not in sys.modules:
        return multiprocessing.get_context("fork")
    import loky.backend

    # Loky's way needs no `__main__` guard in users' scripts.
    return loky.backend.get_context("loky")


def _stop(workers: list[_Worker]) -> None:
    for worker in workers:
        if worker.process.exitcode is None:
            os.kill(worker.process.pid, signal.SIGKILL)
    for worker in workers:
        worker.process.join()
        worker.pipe.close()
        worker.scratch.cleanup()


def _serve(pipe: Connection, parent: int, scratch: str, warm_up: Callable[[], None] | None) -> None:
    """The parent handles Ctrl-C. A worker does not outlive it, nor its files the worker."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Collections would walk, and so copy, all that the fork inherited.
    gc.freeze()
    reuse_freed_memory()
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    tempfile.tempdir = scratch
    # The pipe's closing tells of this worker's death, so a fork of it must not keep it open.
    os.register_at_fork(after_in_child=pipe.close)
    # A daemon may start no process of its own.
    multiprocessing.current_process().daemon = False
    # What fails here fails again in a job, which reports it.
    with suppress(Exception):
        if warm_up:
            warm_up()
    with suppress(EOFError, ConnectionError):
        while os.getppid() == parent:
            outcome = attempt(pipe.recv_bytes())
            sys.stdout.flush()
            pipe.send_bytes(outcome)
