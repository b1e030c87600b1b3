"""Files in a local folder or on S3, written so that no reader sees half of one."""

import errno
import os
import shutil
import stat
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from corpus_platform.core import s3
from corpus_platform.core.errors import StoreError
from corpus_platform.core.s3 import S3Path

Place = Path | S3Path
DRAFT = ".draft"


class FileFacts(NamedTuple):
    size: int
    modified_ns: int
    inode: int | None = None
    links: int = 1


def place_of(name: str | os.PathLike[str] | S3Path) -> Place:
    """A path, or an `s3://` URL."""
    text = str(name) if isinstance(name, S3Path) else os.fspath(name)
    if text[: len(s3.SCHEME)].lower() == s3.SCHEME:
        return S3Path.parse(text.rstrip("/"))
    return Path(text).expanduser()


def draft_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}{DRAFT}")


@contextmanager
def drafting(place: Place, workshop: Place | None = None) -> Iterator[Any]:
    """A file that appears at `place` once it is complete. Until then it is beside `workshop`."""
    if isinstance(place, S3Path):
        with place.writing() as upload:
            yield upload
        return
    with _replacing(place, workshop) as draft, draft.open("wb") as file:
        yield file


@contextmanager
def _replacing(path: Path, workshop: Place | None) -> Iterator[Path]:
    draft = draft_beside(workshop if isinstance(workshop, Path) else path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        draft.replace(path)
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise StoreError(
            f"The disk is full at {path.parent}. Free some space, perhaps with `corpus gc`, and "
            "try again: finished work is kept."
        ) from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_atomically(place: Place, data: Any, workshop: Place | None = None) -> None:
    with drafting(place, workshop) as file:
        file.write(data)


def has_file(place: Place) -> bool:
    """Unlike `Path.is_file`, it does not take a locked folder or a failing disk for absence."""
    if isinstance(place, S3Path):
        return place.is_file()
    try:
        return stat.S_ISREG(place.stat().st_mode)
    except FileNotFoundError, NotADirectoryError:
        return False


def write_once(place: Place, data: bytes) -> bytes:
    """What the first writer wrote."""
    if isinstance(place, S3Path):
        place.create(data)
    elif not place.exists():
        with _replacing(draft := draft_beside(place), None) as file:
            file.write_bytes(data)
        with suppress(FileExistsError):
            _link_or_copy(draft, place)
        draft.unlink()
    return place.read_bytes()


def share(source: Place, target: Place, workshop: Place | None = None) -> None:
    """Give a file a second name in the same store, without moving its bytes where that can be."""
    if isinstance(source, S3Path) and isinstance(target, S3Path):
        target.copy_from(source)
    else:
        with _replacing(Path(str(target)), workshop) as draft:
            _link_or_copy(Path(str(source)), draft)


def _link_or_copy(source: Path, target: Path) -> None:
    try:
        os.link(source, target)
    except FileExistsError:
        raise
    except OSError:
        shutil.copyfile(source, target)


def facts_of(place: Place) -> FileFacts | None:
    if isinstance(place, S3Path):
        found = next(place.objects(place.key), None)
        return _object_facts(found) if found and found["Key"] == place.key else None
    try:
        status = place.stat()
    except FileNotFoundError:
        return None
    return FileFacts(status.st_size, status.st_mtime_ns, status.st_ino, status.st_nlink)


def _object_facts(entry: dict[str, Any]) -> FileFacts:
    return FileFacts(entry["Size"], int(entry["LastModified"].timestamp()) * 10**9)


def files_under(folder: Place) -> dict[str, FileFacts]:
    """At any depth, by their paths from `folder`."""
    if isinstance(folder, S3Path):
        objects = (entry for entry in folder.objects(folder.prefix) if entry["Key"][-1] != "/")
        return {entry["Key"][len(folder.prefix) :]: _object_facts(entry) for entry in objects}
    paths = (f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names)
    found = {path[len(str(folder)) + 1 :]: facts_of(Path(path)) for path in paths}
    return {name: facts for name, facts in found.items() if facts}


def folders_in(folder: Place) -> list[Place]:
    return [*(folder.folders() if isinstance(folder, S3Path) else sorted(folder.glob("*/")))]


def remove_files(folder: Place, names: Collection[str]) -> None:
    """And the folders that this leaves empty."""
    for_each(folder, lambda name: (folder / name).unlink(missing_ok=True), names)
    if isinstance(folder, Path):
        parents = {parent for name in names for parent in Path(name).parents[:-1]}
        for parent in sorted(parents, reverse=True):
            with suppress(OSError):
                (folder / parent).rmdir()


def for_each[T, R](near: Place, work: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Small reads or writes: side by side if they wait for a server, and else in turn."""
    if not isinstance(near, S3Path):
        return list(map(work, items))
    s3.client()
    pool = ThreadPoolExecutor(s3.CONNECTIONS)
    try:
        results = list(pool.map(work, items))
    except BaseException:
        pool.shutdown(wait=False, cancel_futures=True)
        raise
    pool.shutdown()
    return results
