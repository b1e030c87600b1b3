"""Numba kernels that cost nothing until they are used.

A kernel's signature comes from its annotations, so it compiles once and `load_kernels` can load
all of them before workers fork. Commands that run no kernel never import Numba.
"""

import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Generic, ParamSpec, TypeVar, get_args, get_type_hints

import numpy as np
import platformdirs
import xxhash
from numpy.typing import NDArray

# Arrays are C-contiguous and read-only unless wrapped as `Annotated[U8, WRITABLE]`.
WRITABLE = "writable"
Bools = Annotated[NDArray[np.bool_], "bool", 1]
U8 = Annotated[NDArray[np.uint8], "uint8", 1]
U32 = Annotated[NDArray[np.uint32], "uint32", 1]
U64 = Annotated[NDArray[np.uint64], "uint64", 1]
I32 = Annotated[NDArray[np.int32], "int32", 1]
I64 = Annotated[NDArray[np.int64], "int64", 1]
F32 = Annotated[NDArray[np.float32], "float32", 1]
F64 = Annotated[NDArray[np.float64], "float64", 1]
U8Matrix = Annotated[NDArray[np.uint8], "uint8", 2]
I64Matrix = Annotated[NDArray[np.int64], "int64", 2]

_PACKAGE = Path(__file__).parent.parent
# Numba notices edits to a kernel's own file only, so kernels may call into these alone.
_SHARED_SOURCES = ("core/hashing.py", "text/tables.py", "text/utf8.py")

P = ParamSpec("P")
R = TypeVar("R")


@functools.cache
def cache_folder() -> Path:
    """Where compiled code and derived tables are kept; outside the install if it is read-only."""
    writable = os.access(_PACKAGE, os.W_OK)
    root = _PACKAGE / "__pycache__" if writable else platformdirs.user_cache_path("corpus-platform")
    sources = b"".join((_PACKAGE / name).read_bytes() for name in _SHARED_SOURCES)
    folder = root / f"compiled-{xxhash.xxh3_64_hexdigest(sources)}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


class Subroutine(Generic[P, R]):
    """Compiled into the kernels that call it. `function` is the plain Python."""

    def __init__(self, function: Callable[P, R]) -> None:
        self.function = function

    @functools.cached_property
    def dispatcher(self) -> Any:
        import numba

        return numba.njit(error_model="numpy", forceinline=True, no_cpython_wrapper=True)(
            self.function
        )

    @property
    def _numba_type_(self) -> Any:
        return self.dispatcher._numba_type_

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)


class Kernel(Generic[P, R]):
    """Called from Python, and cached on disk."""

    def __init__(self, function: Callable[P, R]) -> None:
        self.function = function
        _KERNELS.append(self)

    @functools.cached_property
    def dispatcher(self) -> Any:
        import numba

        hints = get_type_hints(self.function, include_extras=True)
        signature = tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
        try:
            return numba.njit(signature, cache=True, nogil=True, error_model="numpy")(self.function)
        finally:
            numba.config.CACHE_DIR = users_folder

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        result: R = self.dispatcher(*args, **kwargs)
        return result


_KERNELS: list[Kernel[..., Any]] = []
kernel = Kernel
subroutine = Subroutine


def _numba_type(hint: Any) -> Any:
    import numba

    if hint in (int, float, bool):
        return numba.typeof(hint())
    _, dtype, dimensions, *flags = get_args(hint)
    item = numba.from_dtype(np.dtype(dtype))
    return numba.types.Array(item, dimensions, "C", readonly=WRITABLE not in flags)


def kernels_are_compiled() -> bool:
    return any(cache_folder().glob("*/*.nbi"))


def load_kernels() -> None:
    """Compile, or load from disk, every kernel of the modules imported so far."""
    for each in _KERNELS:
        _ = each.dispatcher
