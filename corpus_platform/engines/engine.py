"""What the runner needs from an engine."""

from collections.abc import Callable, Generator, Sequence
from typing import Protocol

from corpus_platform.core.errors import CorpusError


class WorkerLostError(CorpusError):
    """Every worker that took the job at this place in `map`'s list died."""

    def __init__(self, place: int, cause: str) -> None:
        super().__init__(place, cause)
        self.place, self.cause = place, cause

    def __str__(self) -> str:
        return f"A worker died ({self.cause}). If memory ran out, use fewer --workers."


def priority_of(job: object) -> int:
    return getattr(job, "priority", 0)


class Engine(Protocol):
    def map[T](
        self,
        jobs: Sequence[Callable[[], T]],
        input_bytes: int,
        *,
        gpus: float = 0,
        isolate: bool = False,
    ) -> Generator[tuple[int, T]]:
        """Run picklable jobs, and yield each one's place and result as it finishes.

        Jobs that load a neural model ask for `gpus`, a share of one, and get it if the engine has
        any. With `isolate`, none runs in this process, however small it is.

        Between results the caller may append jobs. An engine with workers to fill takes them too,
        those with the highest `priority` first. Otherwise they are never yielded.
        """

    def close(self) -> None:
        """Stop every worker, at once."""
