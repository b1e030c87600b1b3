"""Unwrapping an input file. Content decides the compression and the archive, not the suffix."""

import io
import lzma
import shutil
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from corpus_platform.sources.decoding import (
    BLOCK_BYTES,
    Stream,
    blocks_of,
    holding,
    is_held,
    stream_of,
)
from corpus_platform.sources.limits import MAX_WRAPPINGS, RATIO_GRACE_BYTES, RefusedError
from corpus_platform.sources.names import ADVICE, PACKED_SUFFIXES, is_hidden, last_suffix

_CODECS = {
    b"\x1f\x8b": "gzip",
    b"\x28\xb5\x2f\xfd": "zstd",
    b"\x50\x2a\x4d\x18": "zstd",
    b"\x04\x22\x4d\x18": "lz4",
    b"\xfd7zXZ": "xz",
    **{b"BZh%d" % level: "bz2" for level in range(1, 10)},
}
_COMPRESSED = tuple(_CODECS)
# What decompressors, archives and parsers raise on a damaged file.
DAMAGE = (
    *(OSError, EOFError, UnicodeError, pa.ArrowException),
    *(lzma.LZMAError, zlib.error, ZstdError, zipfile.BadZipFile, tarfile.TarError),
)


def unwrap(path: Path | str, name: str, max_ratio: int) -> Iterator[tuple[str, Stream]]:
    """The file, or each member of an archive as `archive/member`, with its plain content."""
    with io.FileIO(path) as raw:
        head = raw.read(BLOCK_BYTES)
        if not head and last_suffix(name) in PACKED_SUFFIXES:
            raise EOFError("the file has no bytes")
        if raw.read(1):
            raw.seek(0)
            file = io.BufferedReader(raw, BLOCK_BYTES)
        else:
            file = holding(head)
        yield from _Unwrapping(file, max_ratio).members(name, file, 0)


@contextmanager
def seekable(stream: Stream) -> Iterator[IO[bytes]]:
    """Formats with an index at their end go through a temporary file when they are wrapped."""
    if stream.seekable():
        yield stream
        return
    with tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.seek(0)
        yield copy


class _WholeTarInfo(tarfile.TarInfo):
    """`tarfile` takes a missing or broken header for the end of the archive."""

    @classmethod
    def fromtarfile(cls, archive: tarfile.TarFile) -> Any:
        try:
            return super().fromtarfile(archive)
        except tarfile.HeaderError as error:
            if type(error).__name__ == "EOFHeaderError":
                raise
            raise EOFError(f"the archive has no proper end ({error})") from error


class _Unwrapping:
    def __init__(self, file: IO[bytes], max_ratio: int) -> None:
        self._file, self._max_ratio = file, max_ratio
        self._expanded = [0] * (MAX_WRAPPINGS + 1)
        self._furthest = 0

    def members(self, name: str, stream: Stream, depth: int) -> Iterator[tuple[str, Stream]]:
        head, suffix = stream.peek(512)[:512], last_suffix(name)
        if head.startswith(_COMPRESSED):
            inner = iter([(name, _decompressed(stream, head))])
        elif head.startswith((b"PK\3\4", b"PK\5\6")) or suffix == ".zip":
            inner = _zip_members(name, stream)
        elif head[257:263] in (b"ustar\0", b"ustar ") or suffix == ".tar":
            inner = _tar_members(name, stream)
        else:
            yield name, stream
            return
        if depth == MAX_WRAPPINGS:
            raise RefusedError(f"it is wrapped in over {MAX_WRAPPINGS} archives and compressions.")
        for member, content in inner:
            blocks = self._metered(blocks_of(content), depth)
            first = next(blocks, b"")
            own = holding(first) if len(first) < BLOCK_BYTES else stream_of(chain([first], blocks))
            yield from self.members(member, own, depth + 1)
            # A checksum is verified at the end of what it covers.
            for _ in blocks:
                pass

    def _metered(self, blocks: Iterator[bytes], depth: int) -> Iterator[bytes]:
        for block in blocks:
            self._expanded[depth] += len(block)
            if not self._file.closed:
                self._furthest = max(self._furthest, self._file.tell())
            if self._expanded[depth] > max(RATIO_GRACE_BYTES, self._max_ratio * self._furthest):
                raise RefusedError(
                    f"its compression ratio is over the limit of {self._max_ratio} to 1. "
                    "If that is right, raise the source's `max_compression_ratio`."
                )
            yield block


def _decompressed(stream: Stream, head: bytes) -> Any:
    codec = next(codec for magic, codec in _CODECS.items() if head.startswith(magic))
    if codec == "xz":
        return lzma.open(stream)
    source = pa.BufferReader(stream.read()) if is_held(stream) else stream
    return pa.CompressedInputStream(source, codec)


def _zip_members(name: str, stream: Stream) -> Iterator[tuple[str, Any]]:
    with seekable(stream) as file, _nonsense_as_damage(), zipfile.ZipFile(file) as archive:
        if "[Content_Types].xml" in archive.namelist():
            raise RefusedError(ADVICE[".docx"])
        for member in sorted(archive.infolist(), key=lambda member: member.header_offset):
            # The index has no checksum, and a wrong length there swallows the next entries.
            if b"PK\1\2" in member.comment or b"PK\1\2" in member.extra:
                raise zipfile.BadZipFile("its index is broken")
            try:
                # Opening checks the name against its second copy.
                content = archive.open(member)
            except RuntimeError as error:
                cause = "is encrypted" if member.flag_bits & 1 else "uses a rare compression"
                raise RefusedError(f"{member.filename} {cause}. Unpack the archive.") from error
            if not (member.filename.endswith("/") or is_hidden(member.filename)):
                yield f"{name}/{member.filename}", content


@contextmanager
def _nonsense_as_damage() -> Iterator[None]:
    """`zipfile` and `tarfile` trust the numbers in a header, and fail wherever those lead."""
    try:
        yield
    except (ValueError, OverflowError, IndexError, RecursionError, NotImplementedError) as error:
        raise OSError(f"a header makes no sense ({error!s:.80})") from error


def _tar_members(name: str, stream: Stream) -> Iterator[tuple[str, Any]]:
    options: Any = {"tarinfo": _WholeTarInfo, "errors": "backslashreplace"}
    with _nonsense_as_damage(), tarfile.open(fileobj=stream, mode="r|", **options) as archive:
        while member := archive.next():
            # It would otherwise remember every member.
            archive.members.clear()  # type: ignore[attr-defined]
            if member.isfile() and not is_hidden(member.name):
                yield f"{name}/{member.name.removeprefix('./')}", archive.extractfile(member)
