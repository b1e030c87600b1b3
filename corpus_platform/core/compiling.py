"""The first run's compiling, shared among processes. Whoever locks a file's name makes the file."""

import fcntl
import gc
import logging
import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

# Each process spends three seconds on Numba's own functions, so more would gain little.
_MAX_PROCESSES = 4
_KERNELS_PER_PROCESS = 4
_HELPER = """
from corpus_platform.core import compiled, compiling
compiling.help_parent(compiled.everyday_compilations())
"""

Compilations = dict[Path, Callable[[], Any]]


def compile_together(compilations: Compilations) -> None:
    """Make the files that are missing."""
    import loky

    shares = sum(not path.exists() for path in compilations) // _KERNELS_PER_PROCESS
    if shares:
        logging.getLogger(__name__).warning(
            "Compiling kernels. This happens once, and takes about 20 seconds."
        )
    helpers = [_start_helper() for _ in range(min(shares, loky.cpu_count(), _MAX_PROCESSES) - 1)]
    try:
        for wait in (False, True):
            for path, make in compilations.items():
                _make_once(path, make, wait=wait)
    finally:
        for helper in helpers:
            helper.kill()
            helper.wait()


def help_parent(compilations: Compilations) -> None:
    parent = os.getppid()
    gc.disable()
    for path, make in compilations.items():
        if os.getppid() == parent:
            _make_once(path, make, wait=False)


def _start_helper() -> subprocess.Popen[bytes]:
    """What a helper fails at, its parent then tries, and reports."""
    return subprocess.Popen(
        [sys.executable, "-P", "-c", _HELPER],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )


def _make_once(path: Path, make: Callable[[], Any], *, wait: bool) -> None:
    with path.with_suffix(".lock").open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            return
        if not path.exists():
            make()
