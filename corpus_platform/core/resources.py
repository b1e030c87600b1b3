"""Files outside the store that shape a task's output."""

import io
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

    location: str
    """A `Path` would cost more than the rest of reading a small file."""
    digest: str
    size: int = field(compare=False)
    stamp: str = field(default="", compare=False)

    @classmethod
    def of(cls, path: Path | str) -> Resource:
        with io.FileIO(path) as stream:
            return cls(str(path), digest_stream(stream), stream.tell())

    @property
    def path(self) -> Path:
        return Path(self.location)

    def is_unchanged(self) -> bool:
        has_stamp = bool(self.stamp) and stamp_of(os.stat(self.location)) == self.stamp  # noqa: PTH116
        return has_stamp or Resource.of(self.location) == self


def stamp_of(status: os.stat_result) -> str:
    """It changes whenever the file does. Empty while that cannot be promised."""
    if status.st_ctime_ns > time.time_ns() - _SETTLED_NS:
        return ""
    facts = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return "%x:%x:%x:%x:%x" % facts  # noqa: UP031
