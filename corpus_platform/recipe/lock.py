"""The lock file: the digests of trained things, per setting."""

from pathlib import Path

import orjson
from pydantic import BaseModel, ValidationError

from corpus_platform.core.errors import RecipeError
from corpus_platform.core.files import write_atomically

FORMAT = 1


class Pin(BaseModel):
    digest: str
    documents: int
    """The size of the corpus that it was trained on."""
    bytes: int


class Lock(BaseModel):
    format: int = FORMAT
    pins: dict[str, dict[str, Pin]] = {}
    """By what was trained, then by the digest of its settings."""


def read_lock(path: Path) -> Lock:
    try:
        lock = Lock.model_validate_json(path.read_bytes())
    except FileNotFoundError:
        return Lock()
    except ValidationError as error:
        raise RecipeError(
            f"The lock file {path} is damaged: {error.errors()[0]['msg']}. Restore it from "
            "version control, or delete it to train and pin again."
        ) from error
    if lock.format > FORMAT:
        raise RecipeError(f"{path} has format {lock.format}. Upgrade corpus-platform to read it.")
    return lock


def add_pins(path: Path, pins: dict[tuple[str, str], Pin]) -> None:
    """Read again first, so that pins from a build that ran meanwhile are kept."""
    lock = read_lock(path)
    for (name, settings), pin in pins.items():
        lock.pins.setdefault(name, {})[settings] = pin
    layout = orjson.OPT_INDENT_2 | orjson.OPT_SORT_KEYS | orjson.OPT_APPEND_NEWLINE
    try:
        write_atomically(path, orjson.dumps(lock.model_dump(), option=layout))
    except OSError as error:
        raise RecipeError(
            f"Cannot write the lock file {path}: {error.strerror}. Move it with --lock PATH."
        ) from error
