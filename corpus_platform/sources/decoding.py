"""Bytes in any encoding, as UTF-8."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import Any

BLOCK_BYTES = 1 << 18
_DECLARATION = re.compile(rb"<(?:meta[^<>]*charset|\?xml[^<>]*encoding)[^<>]*>", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONG_ASCII = re.compile(rb"(?<=[\x00-\x7f]{16})[\x00-\x7f]+(?=[\x00-\x7f]{16})")


class _Blocks(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = filter(None, blocks), memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, target: Any) -> int:
        rest = self._rest or memoryview(next(self._blocks, b""))
        size = min(len(target), len(rest))
        target[:size], self._rest = rest[:size], rest[size:]
        return size


type Stream = io.BufferedReader[Any]


def stream_of(blocks: Iterator[bytes]) -> Stream:
    """Its `peek` shows the first block."""
    return io.BufferedReader(_Blocks(blocks), BLOCK_BYTES)


def holding(content: bytes) -> Stream:
    """For a file that is smaller than a block. It costs far less than a stream of blocks."""
    return io.BufferedReader(io.BytesIO(content), len(content) + 1)


def is_held(stream: Stream) -> bool:
    """Whether `peek` shows all that is left."""
    return isinstance(stream.raw, io.BytesIO)


def blocks_of(stream: Any) -> Iterator[bytes]:
    return iter(lambda: stream.read(BLOCK_BYTES), b"")


def decode(data: bytes, encoding: str | None, declared: str | None = None) -> str | None:
    """None if the data is not text. A last character that was cut in half is left out."""
    if not (encoding := encoding or _detect(data, declared)):
        return None
    if encoding == "utf-8":
        return codecs.utf_8_decode(data, "replace", False)[0].removeprefix("\ufeff")
    text = codecs.getincrementaldecoder(encoding)("replace").decode(data)
    return without_surrogates(text.removeprefix("\ufeff"))


def without_surrogates(text: str) -> str:
    """JSON and UTF-7 can spell half of a pair, which UTF-8 cannot hold."""
    return _SURROGATE.sub("\ufffd", text)


def as_utf8(stream: Stream, encoding: str | None) -> Stream:
    """Invalid bytes stay invalid, so that each costs only its own record."""
    if is_held(stream) and not encoding and _is_utf8(content := stream.peek()):
        return holding(content[3:]) if content.startswith(codecs.BOM_UTF8) else stream
    return stream_of(_without_bom(_transcoded(blocks_of(stream), encoding)))


def _without_bom(blocks: Iterator[bytes]) -> Iterator[bytes]:
    yield next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    yield from blocks


def _transcoded(blocks: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
    # ASCII says nothing of the encoding, and may go on for gigabytes.
    while (block := next(blocks, b"")).isascii() and block and not (encoding or b"\0" in block):
        yield block
    # What little there is to go by may be cut in half.
    if block[:-1024].isascii():
        block += next(blocks, b"")
    is_guess, encoding = not encoding, encoding or _detect(block) or "utf-8"
    if encoding.startswith("utf-8"):
        yield block
        yield from blocks
        return
    decoder = codecs.getincrementaldecoder(encoding)("surrogateescape")
    while block:
        # The guess may rest on one bad byte, in a file whose UTF-8 comes later.
        is_utf8 = is_guess and not block.isascii() and b"\0" not in block and _is_mostly_utf8(block)
        yield block if is_utf8 else decoder.decode(block).encode(errors="surrogateescape")
        block = next(blocks, b"")
    yield decoder.decode(b"", final=True).encode(errors="surrogateescape")


def _detect(data: bytes, declared: str | None = None) -> str | None:
    if _is_utf8(data):
        return "utf-8"
    import chardet

    sample = _telling_part(data, declared) if _extends_ascii(data) else data
    # EBCDIC fits any noise, and would garble the ASCII around it.
    eras = chardet.EncodingEra.ALL & ~chardet.EncodingEra.MAINFRAME
    found = chardet.detect(sample, encoding_era=eras, prefer_superset=True, compat_names=False)
    return found["encoding"]


def _is_utf8(data: bytes) -> bool:
    return _extends_ascii(data) and _is_mostly_utf8(data)


def _extends_ascii(data: bytes) -> bool:
    return data.find(b"\0", 0, 1024) < 0 and data.find(b"\x1b$", 0, 1024) < 0


def _telling_part(data: bytes, declared: str | None) -> bytes:
    """Beside much English or markup, a little Chinese would be taken for Latin-1."""
    tags = _DECLARATION.findall(data, 0, 4096)
    # Servers say Latin-1 when they do not know.
    if declared and declared.lower() != "iso-8859-1":
        tags.append(f'<meta charset="{declared}">'.encode())
    return b"".join(tags[:1]) + _LONG_ASCII.sub(b" ", data)


def _is_mostly_utf8(data: bytes) -> bool:
    """To a detector one bad byte rules UTF-8 out, and would garble a whole file."""
    if data.isascii():
        return True
    try:
        # A block may end inside a character.
        text, size = codecs.utf_8_decode(data, "strict", False)
        if size == len(data) or not text.isascii():
            return True
    except UnicodeDecodeError:
        pass
    text = data.decode(errors="ignore")
    valid = len(text.encode())
    return valid - len(text.encode("ascii", "ignore")) >= 4 * (len(data) - valid)
