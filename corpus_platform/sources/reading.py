"""Reading a group of files into shards of bounded size."""

import errno
from collections.abc import Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import text_array
from corpus_platform.core.errors import InputError
from corpus_platform.core.plugins import Plugin
from corpus_platform.sources.decoding import Stream, blocks_of
from corpus_platform.sources.fields import names_text, prose_fields
from corpus_platform.sources.formats import WITH_OWN_FIELDS, format_of, read_records
from corpus_platform.sources.identities import Identities
from corpus_platform.sources.limits import RefusedError
from corpus_platform.sources.names import is_data, is_paperwork, last_suffix, names_split
from corpus_platform.sources.plugin import read_with
from corpus_platform.sources.records import (
    RECORD_SCHEMA,
    Document,
    LeftOut,
    Records,
    Unreadable,
    to_documents,
)
from corpus_platform.sources.remote import Downloads, RemoteFile
from corpus_platform.sources.settings import FieldNames, ReadSettings
from corpus_platform.sources.streams import DAMAGE, unwrap

# What a row costs beside its text, so that a shard of tiny records is bounded too.
_ROW_BYTES = 256
_GUESS_RECORDS = 100
# One object, which caches then know at a glance.
_NO_NAMES = FieldNames()

Files = Mapping[str, Path | str | RemoteFile]
Shards = Iterator[tuple[pa.Array, pa.Table]]


def read_shards(source: str, files: Files, settings: ReadSettings) -> Shards:
    """The text and the records of each shard; at least one shard, even if it is empty."""
    return Reading(source, settings).shards(files)


def into_shards(documents: Iterable[Document], shard_bytes: int) -> Shards:
    identities = Identities()
    texts, offsets, rows, size = bytearray(), [0], list[tuple[Any, ...]](), 0
    for text, row in documents:
        if offsets[-1] + size >= shard_bytes:
            yield _shard(texts, offsets, rows, identities)
            texts, offsets, rows, size = bytearray(), [0], [], 0
        texts += text
        offsets.append(len(texts))
        rows.append(row)
        size += len(row[5] or "") + _ROW_BYTES
    yield _shard(texts, offsets, rows, identities)


def _shard(
    texts: bytearray, offsets: list[int], rows: list[tuple[Any, ...]], identities: Identities
) -> tuple[pa.Array, pa.Table]:
    digests, *columns = list(zip(*rows, strict=True)) or [()] * len(RECORD_SCHEMA)
    text = text_array(np.frombuffer(texts, np.uint8), np.array(offsets, np.int64))
    return text, pa.table([identities.of(digests), *columns], schema=RECORD_SCHEMA)


@dataclass(eq=False)
class _Member:
    """A file, or one file of an archive."""

    name: str
    has_own_fields: bool = True


@dataclass
class Reading:
    source: str
    settings: ReadSettings
    reader: Plugin | None = None
    guessed: list[list[str]] = field(default_factory=list)
    """The fields taken for the text of files that have no usual name for it."""

    def shards(self, files: Files) -> Shards:
        return into_shards(self.documents(files), self.settings.shard_bytes)

    def documents(self, files: Files) -> Iterator[Document]:
        downloads = Downloads(self.source)
        for name, file in files.items():
            local = (
                downloads.local_copy(file) if isinstance(file, RemoteFile) else nullcontext(file)
            )
            with local as path:
                try:
                    for member, own in groupby(self._records(name, path, file), itemgetter(0)):
                        records, settings = self._with_names(member, map(itemgetter(1), own))
                        yield from to_documents(records, self.source, member.name, settings)
                except RefusedError as error:
                    raise InputError(f"Source `{self.source}`: {file}: {error}") from error

    def _records(
        self, name: str, path: Path | str, shown: object
    ) -> Iterator[tuple[_Member, tuple[int, Any]]]:
        member, record = _Member(name), (0, None)
        try:
            for inner, stream in unwrap(path, name, self.settings.max_compression_ratio):
                member, record = _Member(inner), (0, None)
                for record in self._read(member, stream, in_archive=inner != name):
                    yield member, record
        except RefusedError as error:
            place = f"{shown}{member.name.removeprefix(name)}"
            raise InputError(f"Source `{self.source}`: {place}: {error}") from error
        except DAMAGE as error:
            if getattr(error, "errno", None) in (errno.EACCES, errno.ENOENT, errno.ENOSPC):
                cause = getattr(error, "strerror", "")
                raise InputError(f"Source `{self.source}`: {shown}: {cause}.") from error
            cause = (str(error).strip() or "it ends early").splitlines()[0][:200].rstrip(".")
            if self.settings.on_damage == "stop":
                inside = "" if member.name == name else f" of {member.name[len(name) + 1 :]}"
                raise InputError(
                    f"Source `{self.source}`: {shown} is damaged after record {record[0]:,}"
                    f"{inside}: {cause}.\nReplace the file, or set `on_damage: salvage` on the "
                    "source to keep what reads."
                ) from error
            rest = Unreadable(f"the file is damaged from here on: {cause}", 0)
            yield member, (record[0] + 1, rest)

    def _read(self, member: _Member, stream: Stream, *, in_archive: bool) -> Records:
        if in_archive and (reason := self._passed_over(member.name)):
            return iter([(1, LeftOut(reason, sum(map(len, blocks_of(stream)))))])
        if self.reader:
            return read_with(self.reader, stream, member.name)
        kind = format_of(member.name, stream, self.settings)
        member.has_own_fields = kind in WITH_OWN_FIELDS
        return read_records(stream, kind, self.settings, undecoded=True)

    def _passed_over(self, member: str) -> str | None:
        if names_split(member, self.settings.skip_splits):
            return "held_out_split"
        is_wanted = (
            self.reader or self.settings.format or is_data(member) or not last_suffix(member)
        )
        return None if is_wanted and not is_paperwork(member) else "not_data"

    @cached_property
    def _without_names(self) -> ReadSettings:
        return self.settings.model_copy(update={"fields": _NO_NAMES})

    def _with_names(self, member: _Member, records: Records) -> tuple[Records, ReadSettings]:
        """The settings, with `fields` as they apply to this file."""
        settings, names = self.settings, self.settings.fields
        if not member.has_own_fields:
            return records, self._without_names
        if names.text or names.html:
            return records, settings
        head, parsed = [], []
        for number, record in records:
            head.append((number, record))
            if isinstance(record, dict):
                if names_text(record, names):
                    return chain(head, records), settings
                parsed.append(record)
            if len(head) == _GUESS_RECORDS:
                break
        if guess := prose_fields(parsed, names):
            self.guessed += [] if guess in self.guessed else [guess]
            names = names.model_copy(update={"text": tuple(guess)})
        return chain(head, records), settings.model_copy(update={"fields": names})
