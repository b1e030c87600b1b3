"""Writing local files so that no reader sees half of one."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO


def draft_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.draft")


@contextmanager
def drafting(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is complete."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_beside(path)
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, data: Any) -> None:
    with drafting(path) as file:
        file.write(data)
