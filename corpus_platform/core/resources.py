"""Files outside the store that shape a task's output."""

import os
import time
from dataclasses import dataclass, field
from pathlib import Path

from corpus_platform.core.hashing import digest_stream

# A file this young could change again within one tick of a coarse file system clock.
_SETTLED_NS = 2 * 10**9


@dataclass(frozen=True)
class Resource:
    """It enters a task's key by its content."""

    path: Path
    digest: str
    size: int = field(compare=False)
    stamp: str = field(default="", compare=False)

    @classmethod
    def of(cls, path: Path) -> "Resource":
        with path.open("rb", buffering=0) as stream:
            return cls(path, digest_stream(stream), stream.tell())

    def is_unchanged(self) -> bool:
        has_stamp = bool(self.stamp) and stamp_of(self.path.stat()) == self.stamp
        return has_stamp or Resource.of(self.path) == self


def stamp_of(status: os.stat_result) -> str:
    """It changes whenever the file does. Empty while that cannot be promised."""
    if status.st_ctime_ns > time.time_ns() - _SETTLED_NS:
        return ""
    place = f"{status.st_dev}:{status.st_ino}"
    return f"{place}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"
