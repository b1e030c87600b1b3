"""Putting a release together, so that it appears whole or not at all.

Its bytes follow from its version, so that several builds may work on it at once, and a later one
may finish or repair it. A local one grows as a draft and is then renamed. On S3, which cannot
rename, it exists once its manifest does.
"""

import datetime
import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpus_platform.core.errors import StoreError
from corpus_platform.core.files import (
    DRAFT,
    Place,
    files_under,
    place_of,
    share,
    write_atomically,
    write_once,
)
from corpus_platform.store.locks import holding
from corpus_platform.store.releases import CONFIG, Release, holds
from corpus_platform.store.stored import Stored


@dataclass(frozen=True)
class Publication:
    release: Release

    @property
    def folder(self) -> Place:
        """Where its files are now."""
        final = self.release.path
        if isinstance(final, Path) and not final.exists():
            return final.with_name(f".{final.name}{DRAFT}")
        return final

    @property
    def date_file(self) -> Place:
        shelf = self.release.shelf
        return shelf.store.root / "dates" / shelf.name / self.release.version

    def date(self) -> str:
        """Of its first publication."""
        now = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
        first = write_once(self.date_file, now.encode()).decode(errors="replace")
        try:
            return datetime.datetime.fromisoformat(first).isoformat()
        except ValueError:
            return now

    def add(self, name: str, file: Stored | bytes) -> dict[str, Any]:
        """Gives its entry in the manifest. A stored file is checked on the way."""
        checksum = hashlib.sha256()
        for chunk in file.chunks() if isinstance(file, Stored) else [file]:
            checksum.update(chunk)
        with self._held_still() as folder:
            if isinstance(file, Stored):
                share(place_of(file.path), folder / name, self.release.path)
            else:
                write_atomically(folder / name, file, self.release.path)
        size, rows = (file.size, file.rows) if isinstance(file, Stored) else (len(file), None)
        return {"bytes": size, "sha256": checksum.hexdigest()} | ({"rows": rows} if rows else {})

    def finish(self, manifest: bytes, listed: dict[str, dict[str, Any]]) -> None:
        with self._held_still() as folder:
            if not holds(files_under(folder), listed):
                raise StoreError(f"Files vanished from {folder} as it was written. Build again.")
            write_atomically(folder / CONFIG, manifest, self.release.path)
            if isinstance(folder, Path):
                folder.rename(str(self.release.path))

    @contextmanager
    def _held_still(self) -> Iterator[Place]:
        """No other build renames the folder meanwhile."""
        if not isinstance(final := self.release.path, Path):
            yield final
            return
        final.parent.mkdir(parents=True, exist_ok=True)
        with holding(self.release.shelf.store.root / "publishing", alone=True):
            yield self.folder
