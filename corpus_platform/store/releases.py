"""Release folders. One appears whole or not at all, and `current` names the one in use."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from corpus_platform.core.files import draft_beside, write_atomically
from corpus_platform.store.store import Store
from corpus_platform.store.stored import Stored

FORMAT = 1
CONFIG, REPORT = "dataset_config.json", "report.json"


@dataclass(frozen=True)
class Release(os.PathLike[str]):
    """A published release. It can be passed wherever a path is expected."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def version(self) -> str:
        return self.path.name

    @cached_property
    def config(self) -> dict[str, Any]:
        """`dataset_config.json`."""
        return dict(orjson.loads((self.path / CONFIG).read_bytes()))

    @cached_property
    def report(self) -> dict[str, Any]:
        """`report.json`."""
        return dict(orjson.loads((self.path / REPORT).read_bytes()))

    def is_whole(self) -> bool:
        """Every file is there, at its size."""
        try:
            files = self.config["files"].items()
            return all((self.path / name).stat().st_size == facts["bytes"] for name, facts in files)
        except (OSError, orjson.JSONDecodeError):
            return False


@dataclass(frozen=True)
class Shelf:
    """The releases of one recipe name."""

    store: Store
    name: str

    @property
    def folder(self) -> Path:
        return self.store.root / "releases" / self.name

    def release(self, version: str) -> Release:
        return Release(self.folder / version)

    def current(self) -> Release | None:
        pointer = self.folder / "current"
        return self.release(pointer.read_text().strip()) if pointer.is_file() else None

    def make_current(self, version: str) -> None:
        if self.current() != self.release(version):
            write_atomically(self.folder / "current", f"{version}\n".encode())

    @contextmanager
    def publishing(self, version: str) -> Iterator[Callable[[str, Stored | bytes], dict[str, Any]]]:
        """Yields a function that adds a file and returns its size and checksum."""
        final = self.folder / version
        draft = draft_beside(final)

        def add(name: str, file: Stored | bytes) -> dict[str, Any]:
            content = file.read() if isinstance(file, Stored) else file
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            if not (isinstance(file, Stored) and _link(file.path, draft / name)):
                (draft / name).write_bytes(content)
            return {"bytes": len(content), "sha256": hashlib.sha256(content).hexdigest()}

        try:
            yield add
            if final.exists() and not Release(final).is_whole():
                shutil.rmtree(final)
            try:
                draft.rename(final)
            except OSError:
                # Another build may have published the same release first.
                if not Release(final).is_whole():
                    raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _link(source: str, target: Path) -> bool:
    """Share the bytes with the store where the file system can."""
    try:
        os.link(source, target)
    except OSError:
        return False
    return True


def find_release(store: Store, version: str) -> Release | None:
    found = (store.root / "releases").glob(f"*/{version}/{CONFIG}") if version.isalnum() else ()
    return next((Release(path.parent) for path in found), None)
