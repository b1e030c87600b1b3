"""From parsed records of any layout to documents in one schema."""

import datetime
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import orjson
import pyarrow as pa
import xxhash

from corpus_platform.sources.settings import FieldNames

MAX_RECORD_BYTES = 256 << 20
_USUAL_NAMES = {
    "text": ("text", "content", "contents", "raw_content", "body"),
    "id": ("id", "doc_id", "document_id", "_id"),
    "url": ("url", "meta.url", "metadata.url"),
    "title": ("title",),
    "date": ("date", "timestamp", "created", "date_download"),
}
_MAX_LAYOUTS = 1024

RECORD_SCHEMA = pa.schema(
    [
        (name, pa.string())
        for name in ("id", "source_id", "url", "title", "date", "metadata", "file")
    ]
    + [("record", pa.int64()), ("raw_bytes", pa.int64()), ("problem", pa.string())]
)


@dataclass(frozen=True)
class Unreadable:
    """Stands for a record that could not be parsed. The cause quotes none of its text."""

    cause: str
    size: int


class Document(NamedTuple):
    text: bytes
    row: tuple[Any, ...]
    """In the order of `RECORD_SCHEMA`."""


def to_documents(
    records: Iterable[tuple[int, Any]], source: str, file: str, names: FieldNames
) -> Iterator[Document]:
    """One document per record. Ids depend on nothing outside the file, nor on position in it."""
    layouts: dict[tuple[str, ...], list[list[list[str]]]] = {}
    ordinals: dict[bytes, int] = {}
    for number, record in records:
        text, fields, problem = b"", [None] * 5, None
        if isinstance(record, dict):
            keys = tuple(record)
            if (layout := layouts.get(keys)) is None:
                if len(layouts) > _MAX_LAYOUTS:
                    layouts.clear()
                layout = layouts[keys] = _layout(keys, names)
            text, fields, problem = _split_record(record, layout, names)
        elif isinstance(record, Unreadable):
            problem = record.cause
        else:
            problem = "the record is not a JSON object"
        state = xxhash.xxh3_128(orjson.dumps([source, file, fields[0]]))
        state.update(text)
        digest = state.digest()
        ordinal = ordinals[digest] = ordinals.get(digest, -1) + 1
        identity = xxhash.xxh3_128_hexdigest(digest, ordinal)
        size = record.size if isinstance(record, Unreadable) else len(text)
        yield Document(text, (identity, *fields, file, number, size, problem))


def _layout(keys: tuple[str, ...], names: FieldNames) -> list[list[list[str]]]:
    """For each field, the paths to try in a record with these keys."""
    spelled = {key.strip().lower(): key for key in reversed(keys)} | {key: key for key in keys}

    def path(name: str) -> list[str]:
        first, *rest = [name] if name in spelled else name.split(".")
        key = spelled.get(first, spelled.get(first.lower()))
        return [] if key is None else [key, *rest]

    wanted = (
        [given] if (given := getattr(names, field)) else usual
        for field, usual in _USUAL_NAMES.items()
    )
    return [[found for name in options if (found := path(name))] for options in wanted]


def _split_record(
    record: dict[str, Any], layout: list[list[list[str]]], names: FieldNames
) -> tuple[bytes, list[Any], str | None]:
    text, *values = (_take(record, paths) if paths else None for paths in layout)
    fields = [value if value is None or type(value) is str else _as_text(value) for value in values]
    try:
        fields.append(orjson.dumps(record, default=str).decode() if record else None)
    except orjson.JSONEncodeError:
        return b"", [*fields, None], "the record is nested too deeply"
    if isinstance(text, str):
        return text.encode(), fields, None
    if isinstance(text, bytes):
        try:
            text.decode()
        except UnicodeDecodeError as error:
            return b"", fields, f"invalid UTF-8 at byte {error.start + 1} of the text"
        return text, fields, None
    if layout[0]:
        kind = "null" if text is None else f"of type {type(text).__name__}"
        return b"", fields, f"`{'.'.join(layout[0][0])}` is {kind}, not text"
    others = ", ".join(key[:30] for key in list(record)[:8]) or "no other"
    return b"", fields, f"no `{names.text or 'text'}` field (found {others}); set `fields.text`"


def _take(record: dict[str, Any], paths: list[list[str]]) -> Any:
    """Remove and return the first value that is there."""
    for *parents, last in paths:
        holder: Any = record
        for key in parents:
            holder = holder.get(key) if isinstance(holder, dict) else None
        if isinstance(holder, dict) and (value := holder.pop(last, None)) is not None:
            return value
    return None


def _as_text(value: Any) -> str:
    if isinstance(value, datetime.date):
        return value.isoformat()
    # A column of ids with a gap in it is often saved as floats.
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
