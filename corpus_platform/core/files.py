"""Writing local files so that no reader sees half of one."""

import uuid
from pathlib import Path
from typing import Any


def draft_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.draft")


def write_atomically(path: Path, data: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_beside(path)
    try:
        draft.write_bytes(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
