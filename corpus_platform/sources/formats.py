"""Telling a file's format, and handing it to that format's reader."""

import re
from typing import Any

from corpus_platform.sources.columnar import read_arrow, read_parquet
from corpus_platform.sources.decoding import Stream, as_utf8
from corpus_platform.sources.jsonl import parse_record, read_jsonl
from corpus_platform.sources.limits import RefusedError
from corpus_platform.sources.names import ADVICE, format_by_name
from corpus_platform.sources.plain import read_plain
from corpus_platform.sources.records import Records
from corpus_platform.sources.settings import Format, ReadSettings
from corpus_platform.sources.streams import seekable

# In the others, the reader chooses the fields' names.
WITH_OWN_FIELDS = ("jsonl", "json", "parquet", "arrow", "csv", "tsv")
_MAGIC: dict[bytes, Format] = {
    b"PAR1\x15": "parquet",
    b"ARROW1": "arrow",
    b"\xff\xff\xff\xff": "arrow",
    b"WARC/1.": "warc",
    b"WARC/0.": "warc",
}
_FOREIGN = {
    b"Rar!\x1a": ADVICE[".rar"],
    b"7z\xbc\xaf": ADVICE[".7z"],
    b"%PDF-": ADVICE[".pdf"],
    b"\xd0\xcf\x11\xe0": ADVICE[".doc"],
    b"version https://git-lfs": "it is a Git LFS pointer. Run `git lfs pull`.",
}
_ANY_MAGIC = (*_MAGIC, *_FOREIGN)
# In less JSON than this, setting up the quick way costs more than it saves.
_QUICK_BYTES = 4096
_MARKUP = re.compile(rb"\s*(?:(<\?xml)|<!doctype html|<html)", re.IGNORECASE)
_JSON = re.compile(rb'\s*(\[\s*)?\{\s*"')
_WHOLE_OBJECT = re.compile(rb"^\{.*\}[ \t\r]*$", re.MULTILINE)


def format_of(name: str, stream: Stream, settings: ReadSettings) -> Format:
    if settings.format:
        return settings.format
    head, named = stream.peek().removeprefix(b"\xef\xbb\xbf"), format_by_name(name)
    if head.startswith(_ANY_MAGIC):
        magic = next(filter(head.startswith, _ANY_MAGIC))
        if magic in _FOREIGN:
            raise RefusedError(_FOREIGN[magic])
        return _MAGIC[magic]
    if named == "text" and _is_line_of_json(head):
        return "jsonl"
    if named:
        return named
    if markup := _MARKUP.match(head):
        return "xml" if markup[1] else "html"
    return "json" if _JSON.match(head) else "text"


def read_records(
    stream: Stream, kind: Format, settings: ReadSettings, *, undecoded: bool = False
) -> Records:
    """With `undecoded`, a record's text may come as a memoryview of valid UTF-8.

    Readers that most corpora do not need are imported when a file does.
    """
    if kind in ("jsonl", "json"):
        text = as_utf8(stream, settings.encoding)
        if not settings.records and _is_by_line((head := text.peek()).lstrip(), kind):
            is_quick = undecoded and len(head) >= _QUICK_BYTES
            return read_jsonl(text, settings.fields if is_quick else None)
        from corpus_platform.sources.json_arrays import read_json

        return read_json(text, settings)
    if kind in ("parquet", "arrow"):
        return _read_columns(stream, read_parquet if kind == "parquet" else read_arrow)
    if kind in ("csv", "tsv"):
        from corpus_platform.sources.delimited import read_delimited

        usual = "," if kind == "csv" else "\t"
        return read_delimited(as_utf8(stream, settings.encoding), settings, usual)
    if kind == "warc":
        from corpus_platform.sources.warc import read_warc

        return read_warc(stream, settings)
    return read_plain(stream, kind, settings)


def _read_columns(stream: Stream, read: Any) -> Records:
    with seekable(stream) as file:
        yield from read(file)


def _is_line_of_json(head: bytes) -> bool:
    return bool(_JSON.match(head)) and isinstance(parse_record(head.partition(b"\n")[0]), dict)


def _is_by_line(head: bytes, named: Format) -> bool:
    """`.json` often holds lines, and `.jsonl` sometimes an array or indented objects."""
    first, _, rest = head.partition(b"\n")
    if first.startswith(b"["):
        return first.rstrip().endswith(b"]") and rest.startswith(b"{")
    if first.rstrip() == b"{" or b"}\r{" in first:
        return False
    whole_objects = _WHOLE_OBJECT.finditer(head)
    return named == "jsonl" or all(next(whole_objects, None) for _ in range(2))
