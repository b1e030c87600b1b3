"""A pool of actors on a Ray cluster.

Actors rather than tasks: an actor keeps its models and its GPU from job to job, and is checked
once before it gets any.
"""

import importlib
import logging
import os
import pickle
import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

from corpus_platform.core.errors import CorpusError
from corpus_platform.core.extras import require_extra
from corpus_platform.core.memory import reuse_freed_memory
from corpus_platform.core.startup import start_lean
from corpus_platform.engines.attempts import ATTEMPTS, Backlog, attempt, result_of
from corpus_platform.engines.ray_session import session

# Actors asked for beyond the cluster's size. They wait, which tells an autoscaler to add nodes.
_MIN_SPARE = 4
# An actor without work for this long is given back, so that the cluster can shrink.
_IDLE_SECONDS = 60
_WARN_SECONDS = 30
_POLL_SECONDS = 0.5


class Worker:
    """Lives on a node."""

    def __init__(self, environment: dict[str, str]) -> None:
        os.environ.update(environment)
        start_lean()
        reuse_freed_memory()

    def run(self, pickled_job: bytes) -> bytes:
        return attempt(pickled_job)


@dataclass(eq=False)
class _Actor:
    handle: Any
    gpus: float
    place: int | None = None
    """Of its job. None while it starts."""
    idle_since: float = field(default_factory=time.monotonic)


class RayCluster:
    """Connects when there is first work.

    `admission` makes the job that each new actor runs first, and that raises to refuse it.
    """

    def __init__(
        self, address: str | None, workers: int | None, admission: Callable[[], Callable[[], None]]
    ) -> None:
        require_extra("ray", "The Ray engine")
        self._address, self._limit, self._admission = address, workers, admission
        self._session = ExitStack()
        self._ray: Any = None
        self._idle: list[_Actor] = []
        self._busy: dict[Any, _Actor] = {}
        self._failed_starts = 0
        self._resources: tuple[dict[str, float], float] = ({}, -_POLL_SECONDS)

    def map[T](
        self,
        jobs: Sequence[Callable[[], T]],
        input_bytes: int,
        *,
        gpus: float = 0,
        isolate: bool = False,
    ) -> Generator[tuple[int, T]]:
        self._connect()
        backlog, quiet_since = Backlog(jobs), time.monotonic()
        try:
            self._hand_out(jobs, backlog, gpus)
            while backlog or self._running():
                outcomes = [self._collect(answer, backlog) for answer in self._answers()]
                self._hand_out(jobs, backlog, gpus)
                known = len(jobs)
                for place, outcome in filter(None, outcomes):
                    yield place, result_of(outcome)
                if len(jobs) > known:
                    self._hand_out(jobs, backlog, gpus)
                if outcomes or self._running():
                    quiet_since = time.monotonic()
                elif time.monotonic() - quiet_since > _WARN_SECONDS:
                    logging.getLogger(__name__).warning("Waiting for the Ray cluster to make room.")
                    quiet_since = time.monotonic()
        finally:
            self._dismiss(lambda actor: actor.place is not None)

    def close(self) -> None:
        with self._session:
            self._dismiss(lambda _: True)
        self._ray = None

    def _connect(self) -> None:
        if not self._ray:
            self._first_job = pickle.dumps(self._admission())
            self._environment = self._session.enter_context(session(self._address, self._limit))
            self._ray = importlib.import_module("ray")
            self._class = self._ray.remote(Worker)

    def _running(self) -> int:
        return sum(actor.place is not None for actor in self._busy.values())

    def _capacity(self, resource: str) -> float:
        if time.monotonic() - self._resources[1] >= _POLL_SECONDS:
            self._resources = self._ray.cluster_resources(), time.monotonic()
        return self._resources[0].get(resource, 0)

    def _hand_out[T](self, jobs: Sequence[Callable[[], T]], backlog: Backlog, gpus: float) -> None:
        # Without GPUs in the cluster, a request for one would wait for ever.
        gpus = gpus if gpus <= self._capacity("GPU") else 0
        self._dismiss(lambda actor: actor.gpus not in (0, gpus) and actor.place is None)
        own = [actor for actor in self._idle if actor.gpus == gpus]
        while backlog and own:
            self._idle.remove(actor := own.pop())
            actor.place = backlog.take()
            self._busy[actor.handle.run.remote(pickle.dumps(jobs[actor.place]))] = actor
        if backlog:
            self._grow(len(backlog), gpus)
        # Those still asked for go too, once no job waits for them.
        spare = self._idle if backlog else [*self._idle, *self._busy.values()]
        cutoff = time.monotonic() - _IDLE_SECONDS
        self._dismiss({a for a in spare if a.place is None and a.idle_since < cutoff}.__contains__)

    def _grow(self, waiting: int, gpus: float) -> None:
        room = int(self._capacity("GPU") / gpus if gpus else self._capacity("CPU"))
        own = [actor for actor in self._busy.values() if actor.gpus == gpus]
        starting = sum(actor.place is None for actor in own)
        limit = self._limit or room + max(room, _MIN_SPARE)
        for _ in range(min(waiting - starting, limit - len(own))):
            # One with a GPU asks for no core, since idle actors may hold them all.
            options = self._class.options(num_cpus=0 if gpus else 1, num_gpus=gpus)
            handle = options.remote(self._environment)
            self._busy[handle.run.remote(self._first_job)] = _Actor(handle, gpus)

    def _answers(self) -> list[Any]:
        calls = list(self._busy)
        self._ray.wait(calls, timeout=_POLL_SECONDS)
        return list(self._ray.wait(calls, num_returns=len(calls), timeout=0)[0])

    def _collect(self, answer: Any, backlog: Backlog) -> tuple[int, bytes] | None:
        actor = self._busy.pop(answer)
        place, actor.place = actor.place, None
        self._idle.append(actor)
        actor.idle_since = time.monotonic()
        try:
            outcome = self._ray.get(answer)
        except self._ray.exceptions.RayError as error:
            # Those that wait may have been on the same node.
            self._dismiss(set(self._idle).__contains__)
            if place is None:
                self._count_failed_start(error)
            else:
                backlog.lose(place, f"Ray reports {type(error).__name__}")
            return None
        if place is not None:
            return place, outcome
        result_of(outcome)
        self._failed_starts = 0
        return None

    def _count_failed_start(self, error: Exception) -> None:
        """A node that is lost takes all its starting actors along, which is no fault of theirs."""
        self._failed_starts += 1
        is_broken = isinstance(error, self._ray.exceptions.RayTaskError) or getattr(
            error, "actor_init_failed", False
        )
        if is_broken or self._failed_starts >= ATTEMPTS * max(1, self._capacity("CPU")):
            raise CorpusError(
                f"A Ray worker failed to start: {str(error).strip().splitlines()[-1]}\n"
                "Install the same corpus-platform on every node."
            ) from error

    def _dismiss(self, is_unwanted: Callable[[_Actor], bool]) -> None:
        for actor in filter(is_unwanted, [*self._idle, *self._busy.values()]):
            self._ray.kill(actor.handle)
        self._idle = [actor for actor in self._idle if not is_unwanted(actor)]
        self._busy = {call: actor for call, actor in self._busy.items() if not is_unwanted(actor)}
