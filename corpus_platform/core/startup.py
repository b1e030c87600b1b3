"""Process-wide settings that halve a command's start-up. A library has no right to them."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from types import FrameType

IDLE_THREAD = "idle"
"""The name of threads that mostly sleep, so that a fork need not mind them."""


def start_lean() -> None:
    # No work here is linear algebra, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A third less memory than with Arrow's own allocator, which hoards what NumPy could use.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Otherwise pydantic reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Imports and record parsing make many objects and few cycles.
    gc.set_threshold(1_000_000)
    # The interpreter's last collections would walk every imported object, to free nothing.
    atexit.register(gc.freeze)
    # A thread that returns from Arrow would wait 5 ms for one that runs Python.
    sys.setswitchinterval(0.0002)
    sys.meta_path.insert(0, _NoPandasForArrow())


class _NoPandasForArrow:
    """Arrow imports pandas for its first array, only to see whether the array is one of pandas's.

    Anyone else, such as a plug-in, imports it as usual.
    """

    def find_spec(self, name: str, *_: object) -> None:
        if name != "pandas":
            return
        modules = (frame.f_globals.get("__name__", "") for frame in _callers())
        # Arrow's compiled code has no frame, so it appears as its caller.
        importer = next(module for module in modules if "importlib" not in module)
        if importer.startswith(("corpus_platform.", "pyarrow.compute")):
            raise ModuleNotFoundError(name=name)


def _callers() -> Iterator[FrameType]:
    frame: FrameType | None = sys._getframe()
    while frame:
        if frame.f_globals is not globals():
            yield frame
        frame = frame.f_back
