"""From a source's paths to its files, and from files to the groups that are read together."""

import glob
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from corpus_platform.core.errors import InputError
from corpus_platform.core.hashing import digest_bytes

DATA_SUFFIXES = (".jsonl", ".ndjson", ".json", ".parquet", ".pq")
COMPRESSION_SUFFIXES = (".gz", ".zst", ".zstd", ".bz2", ".xz")
SMALL_FILE_BYTES = 1 << 20
# Up to this many, small files stay apart, so that each is a partition with its own figures.
MAX_LONE_SMALL_FILES = 64
_GROUP_BYTES = 8 << 20
_GROUP_FILES = 4096


@dataclass(frozen=True)
class InputFile:
    name: str
    """Its path within the source, which survives moving the corpus."""
    path: Path
    size: int


def is_data_file(path: Path) -> bool:
    suffixes = [suffix.lower() for suffix in path.suffixes]
    if suffixes and suffixes[-1] in COMPRESSION_SUFFIXES:
        return True
    return bool(suffixes) and suffixes[-1] in DATA_SUFFIXES


def find_files(source: str, patterns: list[str], folder: Path) -> list[InputFile]:
    """The files of a source, each once, by name."""
    by_name: dict[str, InputFile] = {}
    seen: set[tuple[int, int]] = set()
    for pattern in patterns:
        root, paths = _expand(source, pattern, folder)
        for path in paths:
            try:
                status = path.stat()
            except OSError as error:
                raise InputError(f"Source `{source}`: {path}: {error.strerror}.") from error
            if (status.st_dev, status.st_ino) in seen:
                continue
            seen.add((status.st_dev, status.st_ino))
            # Two paths may hold files of one name; the later takes on folder names until unique.
            names = (_printable(path.relative_to(top)) for top in (root, *root.parents))
            name = next(name for name in names if name not in by_name)
            by_name[name] = InputFile(name, path, status.st_size)
    return [by_name[name] for name in sorted(by_name)]


def _printable(path: Path) -> str:
    return os.fsencode(path.as_posix()).decode(errors="backslashreplace")


def _expand(source: str, pattern: str, folder: Path) -> tuple[Path, list[Path]]:
    written = Path(pattern).expanduser()
    path = folder / written
    if path.is_file():
        return path.parent, [path]
    if path.is_dir():
        root, paths = path, list(_walk(path))
    elif glob.has_magic(pattern):
        root = folder.joinpath(*takewhile(lambda part: not glob.has_magic(part), written.parts))
        # Unlike Path.glob, this takes absolute patterns and passes over hidden files.
        matches = sorted(glob.glob(str(written), root_dir=folder, recursive=True))  # noqa: PTH207
        paths = [
            file
            for match in map(folder.joinpath, matches)
            for file in (_walk(match) if match.is_dir() else [match])
        ]
    else:
        raise InputError(f"Source `{source}`: no such file or folder: {path}")
    if not paths:
        raise InputError(f"Source `{source}`: `{pattern}` matches no data file (looked in {root}).")
    return root, paths


def _walk(folder: Path) -> Iterator[Path]:
    """Data files, without hidden ones and markers such as _SUCCESS."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}.") from error

    for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith((".", "__MACOSX")))
        paths = (Path(parent, name) for name in sorted(files) if not name.startswith("."))
        yield from filter(is_data_file, paths)


def group_files(files: list[InputFile]) -> dict[str, list[InputFile]]:
    """Small files are grouped by a hash of their name, so that a new one changes one group."""
    small = [file for file in files if file.size < SMALL_FILE_BYTES]
    if len(small) <= MAX_LONE_SMALL_FILES:
        return {file.name: [file] for file in files}
    groups = {file.name: [file] for file in files if file.size >= SMALL_FILE_BYTES}
    hashed = [(f"{int(digest_bytes(file.name.encode()), 16):0128b}", file) for file in small]
    return groups | dict(_split(hashed, ""))


def _split(
    hashed: list[tuple[str, InputFile]], prefix: str
) -> Iterator[tuple[str, list[InputFile]]]:
    if len(hashed) > _GROUP_FILES or sum(file.size for _, file in hashed) > _GROUP_BYTES:
        for bit in "01":
            yield from _split(
                [pair for pair in hashed if pair[0][len(prefix)] == bit], prefix + bit
            )
    elif hashed:
        yield f"small-files-{prefix}".rstrip("-"), [file for _, file in hashed]
