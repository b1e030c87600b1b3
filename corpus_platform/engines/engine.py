"""What the runner needs from an engine."""

from collections.abc import Callable, Iterator, Sequence
from typing import Protocol, TypeVar

from corpus_platform.core.errors import CorpusError

T = TypeVar("T")


class WorkerLostError(CorpusError):
    """A worker died. `jobs` are the places, in `map`'s list, of those it may have run."""

    def __init__(self, jobs: list[int]) -> None:
        super().__init__(jobs)
        self.jobs = jobs


class Engine(Protocol):
    def map(self, jobs: Sequence[Callable[[], T]], input_bytes: int) -> Iterator[tuple[int, T]]:
        """Run picklable jobs, and yield each one's place and result as it finishes."""

    def close(self) -> None:
        """Stop every worker, at once."""
