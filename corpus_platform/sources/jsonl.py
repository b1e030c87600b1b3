"""JSON Lines."""

import codecs
import json
from collections.abc import Iterator
from typing import IO, Any

import orjson

from corpus_platform.sources.decoding import BLOCK_BYTES, Stream, without_surrogates
from corpus_platform.sources.fields import text_field
from corpus_platform.sources.json_numbers import exact_integer, has_huge_integer
from corpus_platform.sources.json_strings import quick_records
from corpus_platform.sources.limits import MAX_RECORD_BYTES
from corpus_platform.sources.records import TOO_DEEP, Records, Unreadable
from corpus_platform.sources.settings import FieldNames

_BLANK = object()


def read_jsonl(stream: Stream, undecoded: FieldNames | None) -> Records:
    """Records are numbered by line. A bad line costs that record alone.

    With `undecoded`, the text that those names lead to may come as a memoryview of valid UTF-8.
    """
    number, field = 0, None
    for block in _whole_lines(stream):
        if isinstance(block, Unreadable):
            yield (number := number + 1), block
            continue
        if block.isspace():
            number += block.count(b"\n")
            continue
        if undecoded and not field:
            field = text_field(_parse_line(block[: block.index(b"\n")]), undecoded)
        first, lines = number, None
        for record in quick_records(block, field) if field else [None] * block.count(b"\n"):
            if record is None:
                lines = lines or block.split(b"\n")
                record = _parse_line(lines[number - first])
            number += 1
            if record is not _BLANK:
                yield number, record


def _whole_lines(stream: Stream) -> Iterator[bytes | Unreadable]:
    """Blocks that end with a newline."""
    while block := stream.read1(BLOCK_BYTES):
        if end := block.rfind(b"\n") + 1:
            yield block[:end]
        if line := block[end:]:
            line += stream.readline(MAX_RECORD_BYTES - len(line))
            if len(line) == MAX_RECORD_BYTES:
                yield _skip_long_line(stream, line)
            else:
                yield line if line.endswith(b"\n") else line + b"\n"


def _parse_line(line: bytes) -> Any:
    if not line or line.isspace():
        return _BLANK
    try:
        return _parse(line)
    except orjson.JSONDecodeError:
        line = line.removeprefix(codecs.BOM_UTF8).strip()
        return _parse_leniently(line.removesuffix(b",")) if line else _BLANK


def parse_record(data: bytes) -> Any:
    try:
        return _parse(data)
    except orjson.JSONDecodeError:
        return _parse_leniently(data)


def _parse(data: bytes) -> Any:
    record = orjson.loads(data)
    return _parse_leniently(data) if has_huge_integer(data) else record


def _skip_long_line(stream: IO[bytes], part: bytes) -> Unreadable:
    size = len(part)
    while part and not part.endswith(b"\n"):
        size += len(part := stream.readline(1 << 20))
    return Unreadable.over(MAX_RECORD_BYTES, size)


def _parse_leniently(line: bytes) -> Any:
    """Accept what Python's own writer emits: NaN, raw controls, and half of a surrogate pair."""
    try:
        record = json.loads(
            line.decode(), strict=False, parse_int=exact_integer, parse_constant=lambda _: None
        )
        return orjson.loads(without_surrogates(json.dumps(record, ensure_ascii=False)))
    except UnicodeDecodeError as error:
        return Unreadable(f"invalid UTF-8 at byte {error.start + 1}", len(line))
    except json.JSONDecodeError as error:
        if error.msg.startswith("depth limit"):
            return Unreadable(TOO_DEEP, len(line))
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        return Unreadable(f"invalid JSON at column {error.colno}: {cause}", len(line))
    except RecursionError:
        return Unreadable(TOO_DEEP, len(line))
