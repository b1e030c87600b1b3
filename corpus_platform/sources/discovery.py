"""From a source's paths to its files, and from files to the groups that are read together."""

import fnmatch
import glob
import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse, takewhile
from pathlib import Path
from typing import NamedTuple

from corpus_platform.core.errors import InputError
from corpus_platform.core.files import has_file
from corpus_platform.core.hashing import digest_bytes
from corpus_platform.core.resources import stamp_of
from corpus_platform.sources.names import (
    ADVICE,
    hold_records,
    is_data,
    is_hidden,
    is_paperwork,
    last_suffix,
)
from corpus_platform.sources.remote import (
    Downloads,
    RemoteFile,
    fixed_part,
    is_url,
    path_within,
    without_secrets,
)

SMALL_FILE_BYTES = 1 << 20
# Up to this many, small files stay apart, so that each is a partition with its own figures.
MAX_LONE_SMALL_FILES = 64
# A group fills most of a shard, since every shard costs each stage a task.
_GROUP_BYTES = 28_000_000
# What a file counts for beside its bytes: its row, or the wait for a request.
_LOCAL_FILE_BYTES, _REMOTE_FILE_BYTES = 256, 8192
_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


class InputFile[Place: str | RemoteFile](NamedTuple):
    name: str
    """Its path within the source, which survives moving the corpus."""
    path: Place
    size: int
    stamp: str = ""

    @staticmethod
    def at(path: Path) -> InputFile[str]:
        status = path.stat()
        return InputFile(path.name, str(path), status.st_size, stamp_of(status))


AnyFile = InputFile[str | RemoteFile]
# The names that a file could take, what tells it from others, and its path, size and stamp.
_Found = tuple[Iterator[str], object, str | RemoteFile, int, str]
# The hash of its name, its weight, and the file.
_Hashed = tuple[int, int, AnyFile]


def find_files(source: str, patterns: list[str], folder: Path) -> list[InputFile[str]]:
    """Local files, each once, by name."""
    if url := next(filter(is_url, patterns), None):
        raise InputError(f"`{source}` must be local files, not {without_secrets(url)}.")
    return Finder(source, folder).find(patterns)  # type: ignore[return-value]


@dataclass
class Finder:
    source: str
    folder: Path
    any_name: bool = False
    """Whether a folder gives all of its files, and not only those of known formats."""
    exclude: Sequence[str] = ()
    skips: Callable[[str], bool] = lambda _name: False
    unknown: list[str] = field(default_factory=list)
    """Files in the source's folders that are of no known format."""

    def find(self, patterns: list[str]) -> list[AnyFile]:
        """The files of a source, each once, by name."""
        by_name: dict[str, AnyFile] = {}
        seen: set[object] = set()
        for pattern in patterns:
            look = self._remote if is_url(pattern) else self._local
            for names, identity, path, size, stamp in look(pattern):
                if identity in seen:
                    continue
                seen.add(identity)
                # Two paths may hold files of one name; the later takes on folders until unique.
                name = next(filterfalse(by_name.__contains__, names))
                if not self._is_left_out(name):
                    by_name[name] = InputFile(name, path, size, stamp)
        if not by_name:
            raise self._error("`exclude`, `skip_splits` and `subsets` leave out every file.")
        return [by_name[name] for name in sorted(by_name)]

    def _error(self, cause: str) -> InputError:
        return InputError(f"Source `{self.source}`: {cause}")

    def _is_left_out(self, name: str) -> bool:
        if self.skips(name):
            return True
        return bool(self.exclude) and any(
            fnmatch.fnmatchcase(form, pattern) or form.startswith(f"{pattern.rstrip('/')}/")
            for pattern in self.exclude
            for form in (name, name.rpartition("/")[2])
        )

    def _data_among(self, names: list[str]) -> list[str]:
        """Of a folder's files."""
        names = [name for name in names if not is_hidden(name)]
        if hold_records(names):
            names = [name for name in names if not is_paperwork(name)]
        if self.any_name:
            return names
        unknown = {name: None for name in names if not is_data(name)}
        self.unknown += (_printable(name) for name in unknown if not self._is_left_out(name))
        return [name for name in names if name not in unknown]

    def _nothing(self, pattern: str, place: object) -> InputError:
        hint = ""
        if self.unknown:
            advice = ADVICE.get(last_suffix(name := self.unknown[0]))
            hint = (
                f" Of {name}: {advice}"
                if advice
                else f" To read files such as {name}, set `format`."
            )
        return self._error(f"`{pattern}` matches no data file (looked in {place}).{hint}")

    def _local(self, pattern: str) -> Iterator[_Found]:
        root, paths = self._expand(pattern)
        starts = [len(_prefix(folder)) for folder in (root, *root.parents)]
        for path in paths:
            try:
                status = os.stat(path)  # noqa: PTH116
            except OSError as error:
                raise self._error(f"{path}: {error.strerror}.") from error
            names = (_printable(path[start:]) for start in starts)
            yield names, (status.st_dev, status.st_ino), path, status.st_size, stamp_of(status)

    def _expand(self, pattern: str) -> tuple[Path, list[str]]:
        # Unlike that of Path, this leaves a name such as `~draft.txt` alone.
        written = Path(os.path.expanduser(pattern))  # noqa: PTH111
        path = self.folder / written
        if has_file(path):
            return path.parent, [str(path)]
        if path.is_dir():
            root, paths = path, self._walk(path)
        elif glob.has_magic(pattern):
            fixed = takewhile(lambda part: not glob.has_magic(part), written.parts)
            root = self.folder.joinpath(*fixed)
            # Unlike Path.glob, this takes absolute patterns and passes over hidden files.
            matches = glob.glob(str(written), root_dir=self.folder, recursive=True)  # noqa: PTH207
            paths = [
                file
                for match in map(self.folder.joinpath, sorted(matches))
                for file in (self._walk(match) if match.is_dir() else [str(match)])
            ]
        else:
            raise self._error(f"no such file or folder: {path}")
        if not paths:
            raise self._nothing(pattern, root)
        return root, paths

    def _walk(self, folder: Path) -> list[str]:
        def refuse(error: OSError) -> None:
            raise InputError(f"{error.filename}: {error.strerror}.") from error

        names, walked = list[str](), set[tuple[int, int]]()
        for parent, folders, files in os.walk(folder, onerror=refuse, followlinks=True):
            # Links may lead in circles.
            status = Path(parent).stat()
            if (status.st_dev, status.st_ino) in walked:
                folders.clear()
                continue
            walked.add((status.st_dev, status.st_ino))
            folders[:] = sorted(name for name in folders if not is_hidden(name))
            inside = _prefix(Path(parent).relative_to(folder))
            names += (inside + name for name in sorted(files))
        return list(map(_prefix(folder).__add__, self._data_among(names)))

    def _remote(self, pattern: str) -> Iterator[_Found]:
        files, path = Downloads(self.source).listing(pattern), path_within(pattern)
        if path in files or pattern.lower().startswith("http"):
            root = path[: path.rfind("/") + 1]
            keys = [path] if path else list(files)
        else:
            fixed = fixed_part(path)
            root = fixed if fixed != path or not path else f"{path.rstrip('/')}/"
            shape = _glob_shape(path.rstrip("/"))
            keys = [key for key in files if re.fullmatch(shape, key) and not is_hidden(key)]
            under = [key for key in files if not path or re.match(f"{shape}/", key)]
            keys += (root + name for name in self._data_among([k[len(root) :] for k in under]))
        if not keys:
            raise self._nothing(without_secrets(pattern), "its listing")
        for key in keys:
            file = files[key]
            names = (key[len(root) :], key, str(file), f"{digest_bytes(file.url.encode())}/{key}")
            yield iter(names), file.url, file, file.size, ""


def _glob_shape(pattern: str) -> str:
    def translate(found: re.Match[str]) -> str:
        part = found[0]
        is_set = len(part) > 2 and part.startswith("[")
        return _WILDCARDS.get(part) or (part.replace("[!", "[^") if is_set else re.escape(part))

    return re.sub(r"\*\*/?|\[!?[\w-]+\]|.", translate, pattern)


def _prefix(folder: Path) -> str:
    """What the paths of its files start with."""
    return str(folder / "_")[:-1]


def _printable(name: str) -> str:
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


def group_files(files: list[AnyFile]) -> dict[str, list[AnyFile]]:
    """Small files are grouped by a hash of their name, so that a new one changes one group."""
    small = [file for file in files if file.size < SMALL_FILE_BYTES]
    if len(small) <= MAX_LONE_SMALL_FILES:
        return {file.name: [file] for file in files}
    groups = {file.name: [file] for file in files if file.size >= SMALL_FILE_BYTES}
    hashed = [(int(digest_bytes(file.name.encode()), 16), _weight(file), file) for file in small]
    return groups | dict(_split(hashed, ""))


def _weight(file: AnyFile) -> int:
    return file.size + (_LOCAL_FILE_BYTES if isinstance(file.path, str) else _REMOTE_FILE_BYTES)


def _split(hashed: list[_Hashed], bits: str) -> Iterator[tuple[str, list[AnyFile]]]:
    if sum(weight for _, weight, _ in hashed) > _GROUP_BYTES:
        depth = len(bits)
        for bit in (0, 1):
            yield from _split([own for own in hashed if own[0] >> depth & 1 == bit], f"{bits}{bit}")
    elif hashed:
        yield f"small-files-{bits}".rstrip("-"), [file for _, _, file in hashed]
