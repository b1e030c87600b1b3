"""Release folders. One appears whole or not at all, and `current` names the one in use."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from corpus_platform.core.errors import StoreError
from corpus_platform.core.files import draft_beside, write_atomically
from corpus_platform.store.store import Store
from corpus_platform.store.stored import Stored

FORMAT = 1
CONFIG, REPORT, PAGE = "dataset_config.json", "report.json", "report.html"


@dataclass(frozen=True)
class Release(os.PathLike[str]):
    """A published release. It can be passed wherever a path is expected."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def version(self) -> str:
        return self.path.name

    @property
    def page(self) -> Path:
        return self.path / PAGE

    @cached_property
    def config(self) -> dict[str, Any]:
        """`dataset_config.json`."""
        return self._read(CONFIG)

    @cached_property
    def report(self) -> dict[str, Any]:
        """`report.json`."""
        return self._read(REPORT)

    def _read(self, name: str) -> dict[str, Any]:
        try:
            content = dict(orjson.loads((self.path / name).read_bytes()))
        except (OSError, orjson.JSONDecodeError) as error:
            raise StoreError(f"{self.path / name} is missing or damaged.") from error
        if content["format"] > FORMAT:
            raise StoreError(
                f"{self.path} has format {content['format']}. Upgrade corpus-platform."
            )
        return content

    @property
    def published(self) -> tuple[str, int]:
        """The manifest's time orders releases of the same second."""
        return self.config["date"], (self.path / CONFIG).stat().st_mtime_ns

    @property
    def shelf(self) -> "Shelf":
        return Shelf(Store(self.path.parent.parent.parent), self.path.parent.name)

    def faults(self) -> dict[str, str]:
        """Each file that is missing, altered or unlisted. Reads every byte."""
        listed = self.config["files"]

        def fault(name: str) -> str | None:
            try:
                with (self.path / name).open("rb") as file:
                    checksum = hashlib.file_digest(file, "sha256").hexdigest()
            except FileNotFoundError:
                return "missing"
            return None if checksum == listed[name]["sha256"] else "its checksum differs"

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            faults = dict(zip(listed, pool.map(fault, listed), strict=True))
        present = (str(p.relative_to(self.path)) for p in self.path.rglob("*") if p.is_file())
        faults |= {name: "not in the manifest" for name in present if name not in (*listed, CONFIG)}
        return {name: cause for name, cause in faults.items() if cause}

    def is_whole(self) -> bool:
        """Every file is there, at its size."""
        try:
            files = self.config["files"].items()
            return all((self.path / name).stat().st_size == facts["bytes"] for name, facts in files)
        except (OSError, StoreError):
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

    def releases(self) -> list[Release]:
        """Oldest first."""
        found = (path.parent for path in self.folder.glob(f"[!.]*/{CONFIG}"))
        return sorted(map(Release, found), key=lambda release: release.published)

    def find(self, name: str) -> Release:
        """By version or its first characters, or as `current` or `previous`."""
        releases, current = self.releases(), self.current()
        if name == "current" and current:
            return current
        if name == "previous" and current in releases[1:]:
            return releases[releases.index(current) - 1]
        matches = [release for release in releases if release.version.startswith(name)]
        if len(matches) != 1:
            versions = ", ".join(release.version for release in matches or releases[-10:])
            raise StoreError(
                f"`{name}` names {len(matches) or 'no'} releases of `{self.name}` in "
                f"{self.store.root}. It has: {versions or 'none'}."
            )
        return matches[0]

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
