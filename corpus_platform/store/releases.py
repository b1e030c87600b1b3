"""Release folders. One appears whole or not at all, and `current` names the one in use."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import orjson
import platformdirs

from corpus_platform.core.errors import StoreError
from corpus_platform.core.files import (
    DRAFT,
    FileFacts,
    Place,
    files_under,
    folders_in,
    has_file,
    write_atomically,
)
from corpus_platform.core.hashing import digest_value
from corpus_platform.store.store import Store

FORMAT = 1
CONFIG, REPORT, PAGE = "dataset_config.json", "report.json", "report.html"


class _DamagedManifestError(StoreError):
    pass


@dataclass(frozen=True)
class Release(os.PathLike[str]):
    """A published release. It can be passed wherever a path is expected."""

    path: Place

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def version(self) -> str:
        return self.path.name

    @property
    def page(self) -> Place:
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
            found = int(content["format"])
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise _DamagedManifestError(f"{self.path / name} is missing or damaged.") from error
        if found > FORMAT:
            raise StoreError(f"{self.path} has format {found}. Upgrade corpus-platform.")
        return content

    @property
    def published(self) -> tuple[str, int]:
        """The manifest's time orders releases of the same second."""
        manifest = self.path / CONFIG
        return self.config["date"], manifest.stat().st_mtime_ns if isinstance(manifest, Path) else 0

    @property
    def shelf(self) -> Shelf:
        return Shelf(Store(self.path.parent.parent.parent), self.path.parent.name)

    def faults(self) -> dict[str, str]:
        """Each file that is missing, altered or unlisted. Reads every byte."""
        listed = self.config["files"]

        def fault(name: str) -> str | None:
            try:
                with (self.path / name).open("rb") as file:
                    checksum = hashlib.file_digest(cast(Any, file), "sha256").hexdigest()
            except FileNotFoundError:
                return "missing"
            return None if checksum == listed[name]["sha256"] else "its checksum differs"

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            faults = dict(zip(listed, pool.map(fault, listed), strict=True))
        unlisted = sorted(files_under(self.path).keys() - {*listed, CONFIG})
        faults |= dict.fromkeys(unlisted, "not in the manifest")
        return {name: cause for name, cause in faults.items() if cause}

    def is_whole(self) -> bool:
        """Every file is there, at its size."""
        try:
            return holds(files_under(self.path), self.config["files"])
        except _DamagedManifestError:
            return False

    def local_folder(self, name: str) -> Path:
        """One of its small folders, for libraries that read only local files."""
        if isinstance(self.path, Path):
            return self.path / name
        own = {n: facts for n, facts in self.config["files"].items() if n.startswith(f"{name}/")}
        copy = platformdirs.user_cache_path("corpus-platform") / "releases" / digest_value(own)
        for file in own.keys() - files_under(copy).keys():
            content = (self.path / file).read_bytes()
            if hashlib.sha256(content).hexdigest() != own[file]["sha256"] or ".." in file:
                raise StoreError(f"{self.path / file} differs from the release's manifest.")
            write_atomically(copy / file, content)
        return copy / name


def holds(present: dict[str, FileFacts], listed: dict[str, dict[str, Any]]) -> bool:
    return all(
        name in present and present[name].size == own["bytes"] for name, own in listed.items()
    )


@dataclass(frozen=True)
class Shelf:
    """The releases of one recipe name."""

    store: Store
    name: str

    @property
    def folder(self) -> Place:
        return self.store.root / "releases" / self.name

    def release(self, version: str) -> Release:
        return Release(self.folder / version)

    def releases(self) -> list[Release]:
        """Oldest first."""
        found = (Release(folder) for folder in folders_in(self.folder) if is_release(folder))
        return sorted(found, key=lambda release: release.published)

    def find(self, name: str) -> Release:
        """By version or its first characters, or as `current` or `previous`."""
        releases, current = self.releases(), self.current()
        if name == "current" and current:
            return current
        if name == "previous" and current in releases[1:]:
            return releases[releases.index(current) - 1]
        if not releases:
            raise StoreError(
                f"`{self.name}` has no release in {self.store.root} yet. Run `corpus build`, or "
                "give the --store of the build that you mean."
            )
        matches = [release for release in releases if release.version.startswith(name)]
        if len(matches) != 1:
            versions = ", ".join(release.version for release in matches or releases[-10:])
            raise StoreError(
                f"`{name}` names {len(matches) or 'no'} releases of `{self.name}` in "
                f"{self.store.root}. It has: {versions}."
            )
        return matches[0]

    def current(self) -> Release | None:
        return pointed_at(self.folder / "current")

    def make_current(self, version: str) -> None:
        if self.current() != self.release(version):
            write_atomically(self.folder / "current", f"{version}\n".encode())


def shelves(store: Store) -> list[Shelf]:
    return [Shelf(store, folder.name) for folder in folders_in(store.root / "releases")]


def is_release(folder: Place) -> bool:
    """On S3 the manifest is written last, and without it a folder is unfinished."""
    return not folder.name.endswith(DRAFT) and has_file(folder / CONFIG)


def pointed_at(pointer: Place) -> Release | None:
    """The release that a `current` file names."""
    if not has_file(pointer):
        return None
    return Release(pointer.parent / pointer.read_bytes().decode(errors="replace").strip())


def release_at(place: Place) -> Release | None:
    """By its folder, a `current` file, or the folder that holds one."""
    place = place.resolve() if isinstance(place, Path) else place
    if is_release(place):
        return Release(place)
    return pointed_at(place if place.name == "current" else place / "current")


def find_release(store: Store, version: str) -> Release | None:
    found = (shelf.release(version) for shelf in shelves(store)) if version.isalnum() else ()
    return next((release for release in found if is_release(release.path)), None)
