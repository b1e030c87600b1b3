"""Many requests to a large model at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait

from corpus_platform.core.llm import EndpointError, Reply


def replies[T](
    ask: Callable[[T], Reply],
    items: Iterable[T],
    concurrency: int,
    may_run: Callable[[list[T]], bool] = lambda _together: True,
) -> Iterator[tuple[T, Reply]]:
    """As they arrive. An item waits while `may_run` refuses it beside those in flight.

    After a failure, the replies still on their way are paid for, so they are waited for.
    """
    waiting, running = deque(items), dict[Future[Reply], T]()
    failure: EndpointError | None = None
    with ThreadPoolExecutor(concurrency) as pool:
        while True:
            while waiting and not failure and len(running) < concurrency:
                if not may_run([*running.values(), waiting[0]]):
                    break
                item = waiting.popleft()
                running[pool.submit(ask, item)] = item
            if not running:
                break
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                try:
                    yield running.pop(future), future.result()
                except EndpointError as error:
                    failure = failure or error
    if failure:
        raise EndpointError(f"{failure}\nThe answers so far are saved; run it again to go on.")
