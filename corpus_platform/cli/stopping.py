"""Ctrl-C during a build."""

import ctypes
import functools
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from typing import NoReturn

from corpus_platform.core.startup import IDLE_THREAD

_INTERRUPTED_EXIT = 130
_TIDYING_SECONDS = 0.7
_PR_SET_CHILD_SUBREAPER = 36


@contextmanager
def while_building() -> Iterator[None]:
    """A build is safe to kill at any moment, so after Ctrl-C tidying up gets only a moment."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
        threading.Thread(target=_watch, args=[_signals()], name=IDLE_THREAD, daemon=True).start()
    try:
        # Ray and plug-ins print, and standard output is for data.
        with redirect_stdout(sys.stderr):
            yield
    except KeyboardInterrupt:
        _quit()


def _signals() -> int:
    """A pipe that gets each signal's number."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    signal.set_wakeup_fd(writing)
    return reading


def _watch(signals: int) -> None:
    """Handlers wait for the main thread, which Ray holds for seconds as it starts."""
    while signal.SIGINT not in os.read(signals, 64):
        pass
    # During a run Dagster has a handler of its own, which records the cancellation.
    if signal.getsignal(signal.SIGINT) is _interrupt:
        _count_down()


def _interrupt(*_: object) -> NoReturn:
    _count_down()
    raise KeyboardInterrupt


@functools.cache
def _count_down() -> None:
    # Ray's agents outlive a node that stops as they start. This makes them our children.
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    deadline = threading.Timer(_TIDYING_SECONDS, _quit)
    deadline.daemon = True
    deadline.start()
    os.write(2, b"\nStopping. Finished work is kept, so building again resumes.\n")


def _quit() -> NoReturn:
    import psutil

    ended = set[psutil.Process]()
    # Again and again, since one may start another before it ends.
    while found := set(psutil.Process().children(recursive=True)) - ended:
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        ended |= found
    os._exit(_INTERRUPTED_EXIT)
