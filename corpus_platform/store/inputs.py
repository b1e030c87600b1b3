"""Identifying input files by content, without reading them on every build."""

import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from corpus_platform.core.errors import InputError, StoreError
from corpus_platform.core.hashing import BLOCK_BYTES, digest_value
from corpus_platform.core.settings import Resource
from corpus_platform.sources.discovery import AnyFile, InputFile
from corpus_platform.sources.remote import RemoteFile
from corpus_platform.store.store import Store

# A file this young could change again within one tick of a coarse file system clock.
_SETTLED_NS = 2 * 10**9


def identify_files(store: Store, owner: str, paths: list[Path]) -> list[Resource]:
    """`owner` names the set of files, whose digests are remembered together."""
    note = f"inputs/{digest_value(owner)}"
    remembered: dict[str, str] = store.note(note) or {}
    settled_before = time.time_ns() - _SETTLED_NS
    try:
        statuses = [path.stat() for path in paths]
        stamps = [
            f"{s.st_dev}:{s.st_ino}:{s.st_size}:{s.st_mtime_ns}:{s.st_ctime_ns}" for s in statuses
        ]
        digests, large = dict(remembered), {}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for stamp, path, status in zip(stamps, paths, statuses, strict=True):
                # Handing a small file to a thread costs more than reading it.
                if stamp not in digests and status.st_size < BLOCK_BYTES:
                    digests[stamp] = Resource.of(path).digest
                elif stamp not in digests:
                    large[stamp] = pool.submit(Resource.of, path)
            digests |= {stamp: read.result().digest for stamp, read in large.items()}
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    settled = {
        stamp: digests[stamp]
        for stamp, status in zip(stamps, statuses, strict=True)
        if status.st_ctime_ns < settled_before
    }
    if settled != remembered:
        _remember(store, note, settled)
    return [Resource(path, digests[stamp]) for path, stamp in zip(paths, stamps, strict=True)]


def remember_listing(store: Store, owner: Any, files: list[AnyFile]) -> None:
    """Enough to find the tasks of these remote files again, and none of their URLs' secrets."""
    note = f"inputs/{digest_value(owner)}"
    listing = [
        [file.name, str(file.path), file.size, file.path.digest]
        for file in files
        if isinstance(file.path, RemoteFile)
    ]
    if store.note(note) != listing:
        _remember(store, note, listing)


def _remember(store: Store, note: str, value: Any) -> None:
    """A question neither makes a store, nor needs the right to write to one."""
    if store.format():
        with suppress(OSError, StoreError):
            store.write_note(note, value)


def recall_listing(store: Store, owner: Any) -> list[AnyFile]:
    listing = store.note(f"inputs/{digest_value(owner)}") or []
    return [
        InputFile(name, RemoteFile(url, size, digest), size) for name, url, size, digest in listing
    ]
