"""What engines with workers share: carrying a job's outcome back, and trying a lost job again."""

import heapq
import pickle
import traceback
from collections import Counter
from collections.abc import Sequence
from typing import Any

from corpus_platform.engines.engine import WorkerLostError, priority_of

# A job outlasts two mishaps. One that takes a third worker with it is the cause.
ATTEMPTS = 3


class Backlog:
    """The places of the jobs that no worker has, including those appended to the list since."""

    def __init__(self, jobs: Sequence[object], attempts: int = ATTEMPTS) -> None:
        self._jobs, self._known, self._heap = jobs, 0, list[tuple[int, int]]()
        self._attempts, self._deaths = attempts, Counter[int]()

    def __len__(self) -> int:
        return len(self._heap) + len(self._jobs) - self._known

    def take(self) -> int:
        """The first of those with the highest priority."""
        for place in range(self._known, len(self._jobs)):
            self._put(place)
        self._known = len(self._jobs)
        return heapq.heappop(self._heap)[1]

    def lose(self, place: int, cause: str) -> None:
        self._deaths[place] += 1
        if self._deaths[place] == self._attempts:
            raise WorkerLostError(place, cause)
        self._put(place)

    def _put(self, place: int) -> None:
        heapq.heappush(self._heap, (-priority_of(self._jobs[place]), place))


class WorkerTracebackError(Exception):
    """Where in the worker an error was raised."""


def attempt(pickled_job: bytes) -> bytes:
    """Runs in a worker."""
    try:
        return pickle.dumps((pickle.loads(pickled_job)(), None))
    except Exception as error:
        return pickle.dumps((_portable(error), traceback.format_exc()))


def result_of(outcome: bytes) -> Any:
    """What `attempt`'s job returned. Raises what it raised."""
    value, failure = pickle.loads(outcome)
    if failure:
        raise value from WorkerTracebackError(f"\n{failure}")
    return value


def _portable(error: Exception) -> Exception:
    """Not every library's errors survive pickling."""
    try:
        pickle.loads(pickle.dumps(error))
    except Exception:
        plain = RuntimeError(f"{type(error).__name__}: {error}")
        plain.__notes__ = getattr(error, "__notes__", [])
        return plain
    return error
