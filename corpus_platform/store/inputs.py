"""Identifying input files by content, without reading them on every build."""

import io
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from corpus_platform.core.errors import InputError, StoreError
from corpus_platform.core.hashing import BLOCK_BYTES, digest_bytes, digest_value
from corpus_platform.core.resources import Resource
from corpus_platform.sources.discovery import AnyFile, InputFile
from corpus_platform.sources.remote import RemoteFile
from corpus_platform.store.store import Store


def identify_files(
    store: Store, owner: str, files: Sequence[InputFile[Any]]
) -> dict[str, Resource]:
    """The local ones, by name. `owner` names the set, whose digests are remembered together."""
    note = f"inputs/{digest_value(owner)}"
    remembered: dict[str, str] = store.note(note) or {}
    local = [
        (name, path, size, stamp) for name, path, size, stamp in files if isinstance(path, str)
    ]
    try:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            # Handing a small file to a thread costs more than reading it.
            large = {
                name: pool.submit(Resource.of, path)
                for name, path, size, stamp in local
                if size >= BLOCK_BYTES and stamp not in remembered
            }
            found = {}
            for name, path, size, stamp in local:
                if stamp in remembered:
                    digest = remembered[stamp]
                elif name in large:
                    digest = large[name].result().digest
                else:
                    with io.FileIO(path) as small:
                        digest = digest_bytes(small.readall())
                found[name] = Resource(path, digest, size, stamp)
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from error
    settled = {file.stamp: file.digest for file in found.values() if file.stamp}
    if settled != remembered:
        _remember(store, note, settled)
    return found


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
