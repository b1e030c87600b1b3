"""Numba kernels that cost nothing until they are used.

A kernel's signature comes from its annotations, so it compiles once and `load_kernels` can load
it before workers fork. Commands that run no kernel never import Numba.
"""

import functools
import importlib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

from corpus_platform.core import machine_code
from corpus_platform.core.compiling import compile_together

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
I32Matrix = Annotated[NDArray[np.int32], "int32", 2]
I64Matrix = Annotated[NDArray[np.int64], "int64", 2]

# The kernels that nearly every build runs. The others compile when they are first called.
_EVERYDAY_FOLDERS = "cleaning core dedup exports filtering mixing packing sources text".split()
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}


class Subroutine[**P, R]:
    """Compiled into the kernels that call it. `function` is the plain Python."""

    def __init__(self, function: Callable[P, R]) -> None:
        self.function = function

    @functools.cached_property
    def _numba_type_(self) -> Any:
        import numba

        options = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
        self._dispatcher = numba.njit(**options)(self.function)  # Its type holds it only weakly.
        return self._dispatcher._numba_type_

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        return self.function(*args, **kwargs)


class Kernel[**P, R]:
    """Called from Python, and kept on disk."""

    def __init__(self, function: Callable[P, R]) -> None:
        self.function = function
        _KERNELS.append(self)

    @functools.cached_property
    def path(self) -> Path:
        return machine_code.path_of(self.function)

    @functools.cached_property
    def dispatcher(self) -> Any:
        if not self.path.exists() and self.function.__module__ in _modules(everything=False):
            compile_together(everyday_compilations())
        dispatcher = self._new_dispatcher()
        if not machine_code.load(dispatcher, self.path):
            dispatcher = self.compile()
        dispatcher.disable_compile()
        return dispatcher

    def compile(self) -> Any:
        hints = get_type_hints(self.function, include_extras=True)
        signature = tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")
        dispatcher = self._new_dispatcher()
        dispatcher.compile(signature)
        machine_code.save(dispatcher, self.path)
        return dispatcher

    def _new_dispatcher(self) -> Any:
        import numba

        return numba.njit(nogil=True, **_OPTIONS)(self.function)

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


@functools.cache
def _modules(*, everything: bool) -> list[str]:
    """Those with kernels; the longest first, so that no process is left compiling one alone."""
    package = machine_code.PACKAGE
    folders = [package] if everything else [package / name for name in _EVERYDAY_FOLDERS]
    sources = {path: path.read_bytes() for folder in folders for path in folder.rglob("*.py")}
    ranked = sorted(sources, key=lambda path: (-sources[path].count(b"\n@"), path))
    return [
        ".".join(path.relative_to(package.parent).with_suffix("").parts)
        for path in ranked
        if b"\n@kernel" in sources[path]
    ]


def _kernels(folder: str = "", *, everything: bool) -> list[Kernel[..., Any]]:
    names = (own for own in _modules(everything=everything) if folder in ("", own.split(".")[1]))
    modules = [importlib.import_module(name).__name__ for name in names]
    return [each for name in modules for each in _KERNELS if each.function.__module__ == name]


def everyday_compilations() -> dict[Path, Callable[[], Any]]:
    """The file of each, and what makes it."""
    return {each.path: each.compile for each in _kernels(everything=False)}


def kernels_are_compiled() -> bool:
    """A guess that does not import Numba."""
    return any(machine_code.cache_folder().glob("*.code"))


def load_kernels(folder: str = "", *, everything: bool = False) -> None:
    """Load the kernels that nearly every build runs, or all. The first time, compile them."""
    for each in _kernels(folder, everything=everything):
        _ = each.dispatcher
