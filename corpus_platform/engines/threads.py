"""Threads in this process, for short work on columns that would not repay starting workers."""

import os
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor


class ThreadPool:
    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(os.cpu_count())

    def map[T](
        self, jobs: Sequence[Callable[[], T]], input_bytes: int, **_needs: float
    ) -> Generator[tuple[int, T]]:
        yield from enumerate(self._executor.map(lambda job: job(), jobs))

    def close(self) -> None:
        self._executor.shutdown(cancel_futures=True)
