"""JSON Lines."""

import codecs
import json
import re
from typing import IO, Any

import orjson

from corpus_platform.sources.limits import MAX_RECORD_BYTES
from corpus_platform.sources.records import Records, Unreadable

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def read_jsonl(stream: IO[bytes]) -> Records:
    """Records are numbered by line. A bad line costs that record alone."""
    number = 0
    while line := stream.readline(MAX_RECORD_BYTES):
        number += 1
        if line.isspace():
            continue
        if len(line) == MAX_RECORD_BYTES:
            yield number, _skip_long_line(stream, line)
            continue
        try:
            record = orjson.loads(line)
        except orjson.JSONDecodeError:
            if not (line := line.removeprefix(codecs.BOM_UTF8).strip()):
                continue
            record = _parse_leniently(line.removesuffix(b","))
        yield number, record


def parse_record(data: bytes) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:
        return _parse_leniently(data)


def _skip_long_line(stream: IO[bytes], part: bytes) -> Unreadable:
    size = len(part)
    while part and not part.endswith(b"\n"):
        size += len(part := stream.readline(1 << 20))
    return Unreadable.over(MAX_RECORD_BYTES, size)


def _parse_leniently(line: bytes) -> Any:
    """Accept what Python's own writer emits: NaN, raw controls, and half of a surrogate pair."""
    try:
        record = json.loads(line.decode(), strict=False, parse_constant=lambda _: None)
        return orjson.loads(_LONE_SURROGATE.sub("\ufffd", json.dumps(record, ensure_ascii=False)))
    except UnicodeDecodeError as error:
        return Unreadable(f"invalid UTF-8 at byte {error.start + 1}", len(line))
    except json.JSONDecodeError as error:
        cause = error.msg.removesuffix(" at").removesuffix(" starting")
        return Unreadable(f"invalid JSON at column {error.colno}: {cause}", len(line))
    except (RecursionError, ValueError):
        return Unreadable("the JSON is nested too deeply, or holds too long a number", len(line))
