"""Process-wide settings that halve a command's start-up. A library has no right to them."""

import gc
import os
import sys


def start_lean() -> None:
    # No work here is linear algebra, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Otherwise pydantic reads the metadata of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Imports and record parsing make many objects and few cycles.
    gc.set_threshold(200_000)
    # Arrow imports pandas for its first array, only to see whether the array is one of pandas's.
    sys.modules.setdefault("pandas", None)  # type: ignore[arg-type]


def allow_pandas() -> None:
    """Call before running code that is not ours."""
    if "pandas" in sys.modules and sys.modules["pandas"] is None:
        del sys.modules["pandas"]
