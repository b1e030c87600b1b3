"""Compiled kernels on disk.

Numba's own cache sets the whole compiler up before it loads anything, which takes 0.6 s and imports
SciPy. This keeps the same records, so it relies on a few of Numba's private names.
"""

import functools
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs
import xxhash

from corpus_platform.core.files import write_atomically

PACKAGE = Path(__file__).parent.parent
# An edit is noticed in a kernel's own file and in these, so kernels may call into no other.
_SHARED_SOURCES = (
    "core/compiled.py",
    "core/hashing.py",
    "text/scanning.py",
    "text/tables.py",
    "text/utf8.py",
)
_DIGEST_BYTES = 8


@functools.cache
def cache_folder() -> Path:
    """Where compiled code and derived tables are kept; outside the install if it is read-only."""
    writable = os.access(PACKAGE, os.W_OK)
    root = PACKAGE / "__pycache__" if writable else platformdirs.user_cache_path("corpus-platform")
    sources = b"".join((PACKAGE / name).read_bytes() for name in _SHARED_SOURCES)
    folder = root / f"compiled-{xxhash.xxh3_64_hexdigest(sources)}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def path_of(function: Callable[..., Any]) -> Path:
    source = Path(function.__code__.co_filename).read_bytes()
    digest = xxhash.xxh3_64_hexdigest(_target() + source)
    return cache_folder() / f"{function.__module__}.{function.__name__}.{digest}.code"


@functools.cache
def _target() -> bytes:
    import numba
    from numba.core.registry import cpu_target

    processor = cpu_target.target_context.codegen().magic_tuple()
    return repr((sys.version, numba.__version__, numba.config.BOUNDSCHECK, processor)).encode()


def save(dispatcher: Any, path: Path) -> None:
    from numba.core.serialize import dumps

    [compiled] = dispatcher.overloads.values()
    if compiled.library.has_dynamic_globals:
        raise TypeError(f"{dispatcher.__name__} must take its large arrays as arguments")
    # The last part holds its callees' Python objects, which code without the GIL cannot use.
    record = dumps(compiled._reduce()[:-1])
    write_atomically(path, xxhash.xxh3_64_digest(record) + record)


def load(dispatcher: Any, path: Path) -> bool:
    """False if the file is missing or damaged."""
    from numba.core.compiler import CompileResult
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.runtime import rtsys

    content = path.read_bytes() if path.exists() else b""
    digest, record = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
    if digest != xxhash.xxh3_64_digest(record):
        return False
    with global_compiler_lock:
        rtsys.initialize(dispatcher.targetctx)
        parts = pickle.loads(record)
        dispatcher.add_overload(CompileResult._rebuild(dispatcher.targetctx, *parts, ()))
    return True
