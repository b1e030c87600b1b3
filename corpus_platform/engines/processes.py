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
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from multiprocessing.connection import Connection, wait
from typing import Any

from corpus_platform.core.compiled import load_kernels
from corpus_platform.core.memory import reuse_freed_memory
from corpus_platform.core.startup import IDLE_THREAD
from corpus_platform.engines.attempts import ATTEMPTS, Backlog, attempt, result_of
from corpus_platform.engines.hardware import Seat, core_seats, cores, gpu_seats, visible_gpus

# Less than this is done sooner than workers start.
_MIN_PARALLEL_BYTES = 1 << 20
_PR_SET_PDEATHSIG = 1
# Python does not see their threads. A fork of PyTorch waits for its own for ever.
_HIDING_THREADS = {"ray", "torch"}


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

    def map[T](
        self,
        jobs: Sequence[Callable[[], T]],
        input_bytes: int,
        *,
        gpus: float = 0,
        isolate: bool = False,
    ) -> Generator[tuple[int, T]]:
        is_small = self._size == 1 or input_bytes < _MIN_PARALLEL_BYTES
        if is_small and not (isolate or self._isolates or self._idle):
            yield from enumerate(job() for job in list(jobs))
            return
        size = max(1, len(self._idle)) if is_small else self._widen(len(jobs))
        if gpus and jobs:
            yield from self._run_models(list(jobs), min(size, len(jobs)), gpus)
        elif is_small or not self._has_kernels:
            yield from self._run(list(jobs), self._usual_seats[:size])
        else:
            yield from self._run(jobs, self._usual_seats)

    def start(self, warm_up: Callable[[], None]) -> None:
        """A worker that gets ready while the caller goes on."""
        self._idle.append(_Worker(self._usual_seats[0], warm_up))

    def close(self) -> None:
        _stop([*self._idle, *(worker for worker, _ in self._busy.values())])
        self._idle, self._busy = [], {}

    @property
    def _usual_seats(self) -> list[Seat]:
        return core_seats(self._size or cores())

    def _widen(self, jobs: int) -> int:
        """How many workers to use. Forks inherit the kernels, which saves a second in each."""
        size = min(jobs, self._size or cores())
        if size > 1 and not self._has_kernels:
            self.close()
            load_kernels()
            self._has_kernels = True
        return size

    def _run_models[T](
        self, jobs: Sequence[Callable[[], T]], size: int, share: float
    ) -> Generator[tuple[int, T]]:
        """In workers of their own, since each keeps its seat and a GPU's memory for life."""
        # A worker asks, which keeps PyTorch out of this process.
        [(_, gpus)] = self._run([visible_gpus], self._usual_seats[:1])
        self.close()
        with closing(self):
            yield from self._run(jobs, gpu_seats(size, gpus, share) if gpus else core_seats(size))

    def _run[T](
        self, jobs: Sequence[Callable[[], T]], seats: list[Seat]
    ) -> Generator[tuple[int, T]]:
        backlog = Backlog(jobs, self._attempts)
        try:
            self._hand_out(jobs, backlog, seats)
            while self._busy:
                pipe: Any = wait(self._busy)[0]
                place, outcome = self._busy[pipe][1], self._collect(pipe, backlog)
                # The worker goes on while the caller takes the result.
                self._hand_out(jobs, backlog, seats)
                if outcome:
                    yield place, result_of(outcome)
                    self._hand_out(jobs, backlog, seats)
        finally:
            _stop([worker for worker, _ in self._busy.values()])
            self._busy = {}

    def _free_seat(self, seats: list[Seat]) -> Seat:
        taken = [worker.seat for worker, _ in self._busy.values()]
        return min(seats, key=taken.count)

    def _hand_out[T](
        self, jobs: Sequence[Callable[[], T]], backlog: Backlog, seats: list[Seat]
    ) -> None:
        while backlog and len(self._busy) < len(seats):
            worker = self._idle.pop() if self._idle else _Worker(self._free_seat(seats))
            place = backlog.take()
            self._busy[worker.pipe] = worker, place
            # A death shows when the pipe is read.
            with suppress(ConnectionError):
                worker.pipe.send_bytes(pickle.dumps(jobs[place]))

    def _collect(self, pipe: Connection, backlog: Backlog) -> bytes | None:
        try:
            outcome = pipe.recv_bytes()
        except EOFError, OSError:
            worker, place = self._busy.pop(pipe)
            # What killed it may have killed those that wait too.
            _stop([worker, *self._idle])
            self._idle = []
            backlog.lose(place, worker.fate)
            return None
        self._idle.append(self._busy.pop(pipe)[0])
        return outcome


class _Worker:
    def __init__(self, seat: Seat, warm_up: Callable[[], None] | None = None) -> None:
        self.seat = seat
        self.scratch = tempfile.TemporaryDirectory(prefix="corpus-", ignore_cleanup_errors=True)
        self.pipe, own_end = multiprocessing.Pipe()
        arguments = (own_end, os.getpid(), self.scratch.name, seat, warm_up)
        self.process = _context().Process(target=_serve, args=arguments, daemon=True)
        self.process.start()
        own_end.close()

    @property
    def fate(self) -> str:
        code = self.process.exitcode
        return f"{signal.strsignal(-code)}, signal {-code}" if code < 0 else f"exit status {code}"


def _context() -> Any:
    """A fork is safe only without threads at work."""
    threads = [thread for thread in threading.enumerate() if thread.name != IDLE_THREAD]
    if sys.platform == "linux" and len(threads) == 1 and not sys.modules.keys() & _HIDING_THREADS:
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


def _serve(
    pipe: Connection, parent: int, scratch: str, seat: Seat, warm_up: Callable[[], None] | None
) -> None:
    """The parent handles Ctrl-C. A worker does not outlive it, nor its files the worker."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.update(seat)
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
