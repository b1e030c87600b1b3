"""From parsed records of any layout to documents in one schema."""

import datetime
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import orjson
import pyarrow as pa
import xxhash

from corpus_platform.sources.dates import is_iso, iso_date
from corpus_platform.sources.fields import Layout, layout_of, take
from corpus_platform.sources.limits import MAX_PAGE_BYTES
from corpus_platform.sources.selection import Selection
from corpus_platform.sources.settings import FieldNames, ReadSettings

_ID, _TITLE, _DATE, _METADATA = 0, 2, 3, 4
TOO_DEEP = "the record is nested too deeply"

RECORD_SCHEMA = pa.schema(
    [
        (name, pa.string())
        for name in ("id", "source_id", "url", "title", "date", "metadata", "file")
    ]
    + [("record", pa.int64()), ("raw_bytes", pa.int64())]
    + [(name, pa.string()) for name in ("problem", "raw_drop", "declared_domain")]
)


@dataclass(frozen=True)
class Unreadable:
    """Stands for a record that could not be parsed. The cause quotes none of its text."""

    cause: str
    size: int

    @classmethod
    def over(cls, limit: int, size: int, advice: str = "") -> Unreadable:
        return cls(f"the record is over the limit of {limit >> 20} MiB{advice}", size)


@dataclass(frozen=True)
class LeftOut:
    """Stands for a record that is no document, or may not be used as one."""

    reason: str
    size: int
    id: str | None = None
    url: str | None = None
    date: str | None = None


# Each record's number and its parsed value, or what stands for it.
Records = Iterator[tuple[int, Any]]


Utf8 = bytes | memoryview
# The text, and a row in the order of `RECORD_SCHEMA`, with the record's digest for its id.
Document = tuple[Utf8, tuple[Any, ...]]


def to_documents(
    records: Iterable[tuple[int, Any]], source: str, file: str, settings: ReadSettings
) -> Iterator[Document]:
    """One document per record. Its digest depends on its file, and not on its place there."""
    last_keys = None
    names, selection, join_title = settings.fields, Selection(settings, file), settings.join_title
    fields: list[Any]
    for number, record in records:
        problem = drop = domain = None
        is_html = False
        if isinstance(record, dict):
            if (keys := tuple(record)) != last_keys:
                last_keys, layout = keys, layout_of(keys, names)
            if selection.sorts:
                drop, domain = selection.sort(record)
            text, fields, problem = _split_record(record, layout, names)
            size, is_html = len(text), layout.is_html
        elif isinstance(record, LeftOut):
            text, fields = b"", [record.id, record.url, None, record.date, None]
            drop, size = record.reason, record.size
        else:
            if not isinstance(record, Unreadable):
                record = Unreadable("the record is not a JSON object", 0)
            text, fields, problem, size = b"", [None] * 5, record.cause, record.size
        state = xxhash.xxh3_128(orjson.dumps([source, file, fields[_ID]]))
        state.update(text)
        if not (date := fields[_DATE]):
            fields[_DATE] = selection.date
        elif not is_iso(date):
            fields[_DATE] = iso_date(date, settings.date_order)
        if selection.has_window and not (problem or drop):
            drop = selection.outside_window(fields[_DATE])
        if is_html and not (problem or drop):
            text, problem, drop = _main_text(text, fields, fast=settings.html == "fast")
            size = len(text) or size
        if drop:
            text = b""
        elif join_title and text and (title := (fields[_TITLE] or "").strip().encode()):
            is_there = text[: len(title) + 1] == title + b"\n"
            text = text if is_there else title + b"\n\n" + text
            size = len(text)
        yield text, (state.digest(), *fields, file, number, size, problem, drop, domain)


def _main_text(html: Utf8, fields: list[Any], *, fast: bool) -> tuple[Utf8, str | None, str | None]:
    from corpus_platform.sources.html import TooDeepError, main_text

    if len(html) > MAX_PAGE_BYTES:
        return b"", Unreadable.over(MAX_PAGE_BYTES, len(html)).cause, None
    try:
        page = main_text(str(html, "utf-8"), fast=fast)
    except TooDeepError:
        return b"", TOO_DEEP, None
    if "noai" in page.robots:
        return b"", None, "noai"
    fields[_TITLE] = fields[_TITLE] or page.title
    return page.text.encode(), None, None


def _split_record(
    record: dict[str, Any], layout: Layout, names: FieldNames
) -> tuple[Utf8, list[Any], str | None]:
    fields: list[Any] = [None] * 5
    try:
        text = _joined(record, layout) if layout.joins else take(record, layout.text)
        for place, paths in layout.others:
            if (value := take(record, paths)) is not None:
                fields[place] = value if type(value) is str else _as_text(value)
        if record:
            fields[_METADATA] = orjson.dumps(record, default=_spelled).decode()
    except orjson.JSONEncodeError, RecursionError:
        return b"", fields, TOO_DEEP
    if type(text) is memoryview:
        return text, fields, None
    if isinstance(text, str):
        return text.encode(), fields, None
    if isinstance(text, bytes):
        try:
            text.decode()
        except UnicodeDecodeError as error:
            return b"", fields, f"invalid UTF-8 at byte {error.start + 1} of the text"
        return text, fields, None
    if isinstance(text, list) and all(isinstance(line, str) for line in text):
        return "\n".join(text).encode(), fields, None
    if layout.text:
        kind = "null" if text is None else f"of type {type(text).__name__}"
        return b"", fields, f"`{'.'.join(layout.text[0])}` is {kind}, not text"
    others = ", ".join(key[:30] for key in list(record)[:8]) or "no other"
    wanted = names.html or "` or `".join(names.text) or "text"
    return b"", fields, f"no `{wanted}` field (found {others}); set `fields.text`"


def _joined(record: dict[str, Any], layout: Layout) -> str | None:
    parts = [part for path in layout.text if (part := take(record, [path])) is not None]
    return "\n\n".join(filter(None, map(_as_text, parts))) if parts else None


def _spelled(value: Any) -> str:
    return str(value, "utf-8") if type(value) is memoryview else str(value)


def _as_text(value: Any) -> str:
    if isinstance(value, datetime.date):
        return value.isoformat()
    if isinstance(value, bytes | memoryview):
        return str(value, "utf-8", "replace")
    # A column of ids with a gap in it is often saved as floats.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
