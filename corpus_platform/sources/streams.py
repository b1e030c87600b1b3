"""Opening an input file. Content decides the compression and the format, not the suffix."""

import io
import lzma
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from corpus_platform.sources.discovery import COMPRESSION_SUFFIXES
from corpus_platform.sources.jsonl import read_jsonl
from corpus_platform.sources.parquet import read_parquet

_CODECS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",
    b"BZh": "bz2",
}
_BUFFER_BYTES = 1 << 18
# What decompressors and Parquet raise on a damaged file.
DAMAGE = (OSError, EOFError, lzma.LZMAError, pa.ArrowException, UnicodeError)


def read_file(path: Path) -> Iterator[tuple[int, Any]]:
    """Each record's number and its parsed value, or an `Unreadable` in its place."""
    with path.open("rb") as file:
        head = file.read(8)
        file.seek(0)
        if head.startswith(b"PAR1") or path.suffix.lower() == ".parquet":
            yield from read_parquet(file)
        elif not head and path.suffix.lower() in COMPRESSION_SUFFIXES:
            raise EOFError("the file has no bytes")
        else:
            yield from read_jsonl(io.BufferedReader(_decompressed(file, head), _BUFFER_BYTES))


def _decompressed(file: IO[bytes], head: bytes) -> Any:
    if head.startswith(b"\xfd7zXZ"):
        return lzma.open(file)
    codec = next((name for magic, name in _CODECS.items() if head.startswith(magic)), None)
    return pa.CompressedInputStream(file, codec) if codec else file
