"""Reading a group of files into shards of bounded size."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import offsets_of, text_array
from corpus_platform.core.errors import InputError
from corpus_platform.sources.records import RECORD_SCHEMA, Document, Unreadable, to_documents
from corpus_platform.sources.settings import ReadSettings
from corpus_platform.sources.streams import DAMAGE, read_file

# What a row costs beside its text, so that a shard of tiny records is bounded too.
_ROW_BYTES = 256


def read_shards(
    source: str, files: dict[str, Path], settings: ReadSettings
) -> Iterator[tuple[pa.Array, pa.Table]]:
    """The text and the records of each shard; at least one shard, even if it is empty."""
    texts, rows, size = bytearray(), list[tuple[Any, ...]](), 0
    lengths: list[int] = []
    for text, row in _documents(source, files, settings):
        if size >= settings.shard_bytes:
            yield _shard(texts, lengths, rows)
            texts, lengths, rows, size = bytearray(), [], [], 0
        texts += text
        lengths.append(len(text))
        rows.append(row)
        size += len(text) + len(row[5] or "") + _ROW_BYTES
    yield _shard(texts, lengths, rows)


def _documents(source: str, files: dict[str, Path], settings: ReadSettings) -> Iterator[Document]:
    for name, path in files.items():
        yield from to_documents(_records(source, path, settings), source, name, settings.fields)


def _records(source: str, path: Path, settings: ReadSettings) -> Iterator[tuple[int, Any]]:
    number = 0
    try:
        for number, record in read_file(path):
            yield number, record
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(f"Source `{source}`: {path}: {error.strerror}.") from error
    except DAMAGE as error:
        cause = str(error).strip().splitlines()[0].rstrip(".")
        if settings.on_damage == "stop":
            raise InputError(
                f"Source `{source}`: {path} is damaged after record {number:,}: {cause}.\n"
                "Replace the file, or set `on_damage: salvage` on the source to keep what reads."
            ) from error
        yield number + 1, Unreadable(f"the file is damaged from here on: {cause}", 0)


def _shard(
    texts: bytearray, lengths: list[int], rows: list[tuple[Any, ...]]
) -> tuple[pa.Array, pa.Table]:
    columns = list(zip(*rows, strict=True)) or [()] * len(RECORD_SCHEMA)
    text = text_array(np.frombuffer(texts, np.uint8), offsets_of(np.array(lengths, np.int64)))
    return text, pa.table(columns, schema=RECORD_SCHEMA)
