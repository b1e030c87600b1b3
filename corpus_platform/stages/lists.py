"""A list from the recipe, as a task's argument."""

import re
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import TEXT
from corpus_platform.core.errors import InputError
from corpus_platform.core.resources import Resource
from corpus_platform.filtering.lists import Entries, ListFile
from corpus_platform.sources.decoding import decode

_COMMENT = re.compile(r"(?:^|[ \t])#.*", re.MULTILINE)


@dataclass(frozen=True)
class Listed:
    written: tuple[str, ...]
    files: tuple[Resource, ...]

    @classmethod
    def of(cls, key: str, entries: Entries, folder: Path) -> Listed:
        files = []
        for name in (entry.file for entry in entries if isinstance(entry, ListFile)):
            if not (path := folder / Path(name).expanduser()).is_file():
                raise InputError(
                    f"`{key}`: there is no file {path}. To give an entry itself, write [{name}]."
                )
            files.append(Resource.of(path))
        return cls(tuple(entry for entry in entries if isinstance(entry, str)), tuple(files))

    def entries(self) -> pa.Array:
        lines = [*self.written, *(line for file in self.files for line in _lines(file.path))]
        trimmed = pc.utf8_trim(pa.array(lines, TEXT), " \t\u00a0\u3000\ufeff\"',;")
        return trimmed.filter(pc.not_equal(trimmed, ""))


def _lines(path: Path) -> list[str]:
    if (decoded := decode(path.read_bytes(), None)) is None:
        raise InputError(f"{path} is not a text file. Save the list as UTF-8, one entry a line.")
    return _COMMENT.sub("", decoded).splitlines()
