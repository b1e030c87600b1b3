"""Finding a record's text, id, URL, title and date among its keys."""

import functools
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from corpus_platform.sources.settings import FieldNames

_USUAL_NAMES = {
    "text": ("text", "content", "contents", "raw_content", "body", "正文", "内容", "文本"),
    "html": ("html",),
    "id": ("id", "doc_id", "document_id", "_id", "编号"),
    "url": ("url", "meta.url", "metadata.url", "链接", "网址"),
    "title": ("title", "metadata.title", "meta.title", "标题"),
    "date": (
        *("date", "timestamp", "created", "date_download", "meta.timestamp", "meta.date"),
        *("metadata.date", "published", "publish_date", "created_at", "日期", "发布时间"),
    ),
}
# A field counts as prose if it is this long on average, and this share of the longest.
_PROSE_BYTES, _PROSE_SHARE = 20, 0.15

Paths = list[list[str]]


class Layout(NamedTuple):
    """For each field, the paths to try in records with the same keys."""

    text: Paths
    others: list[tuple[int, Paths]]
    """Of id, URL, title and date, those that may be there, each with its place in that order."""
    joins: bool
    is_html: bool


@functools.lru_cache(1024)
def layout_of(keys: tuple[Any, ...], names: FieldNames) -> Layout:
    own = [key for key in keys if isinstance(key, str)]
    spelled = {key.strip().lower(): key for key in reversed(own)} | {key: key for key in own}

    def path(name: str) -> list[str]:
        whole = name in spelled or name.lower() in spelled
        first, *rest = [name] if whole else name.split(".")
        key = spelled.get(first, spelled.get(first.lower()))
        return [] if key is None else [key, *rest]

    def paths(field: str) -> Paths:
        given = getattr(names, field)
        options = [given] if isinstance(given, str) else given or _USUAL_NAMES[field]
        return [found for name in options if (found := path(name))]

    text = [] if names.html else paths("text")
    html = [] if text or names.text else paths("html")
    found = enumerate(map(paths, ("id", "url", "title", "date")))
    others = [(place, own) for place, own in found if own]
    return Layout(text or html, others, len(names.text) > 1, bool(html))


def distinct_names(header: Iterable[str]) -> list[str]:
    """A column that has no name, or an earlier one's, is named by its place."""
    columns: dict[str, None] = {}
    for place, given in enumerate(header, 1):
        name = given or f"column {place}"
        while name in columns:
            name = f"{name} {place}"
        columns[name] = None
    return list(columns)


def names_text(keys: Iterable[Any], names: FieldNames) -> bool:
    return bool(layout_of(tuple(keys), names).text)


def text_field(record: Any, names: FieldNames) -> str | None:
    """The key of a record's text, unless that lies deeper."""
    paths = layout_of(tuple(record), names).text if isinstance(record, dict) else []
    return paths[0][0] if paths and len(paths[0]) == 1 else None


def has_text(record: Any, names: FieldNames) -> bool:
    paths = layout_of(tuple(record), names).text if isinstance(record, dict) else []
    return any(isinstance(look_up(record, path), str | bytes) for path in paths)


def look_up(record: Any, path: list[str]) -> Any:
    for key in path:
        record = record.get(key) if isinstance(record, dict) else None
    return record


def take(record: dict[str, Any], paths: Paths) -> Any:
    """Remove and return the first value that is there."""
    for path in paths:
        holder = record if len(path) == 1 else look_up(record, path[:-1])
        if type(holder) is dict and (value := holder.pop(path[-1], None)) is not None:
            return value
    return None


def prose_fields(records: list[dict[str, Any]], names: FieldNames) -> list[str]:
    """For records with no usual name for their text: the fields that hold sentences, in order."""
    sizes = Counter[str]()
    for record in records:
        others = layout_of(tuple(record), names).others
        spoken_for = {path[0] for _, paths in others for path in paths if len(path) == 1}
        for key, value in record.items():
            is_prose = isinstance(value, str) and (" " in value.strip() or not value.isascii())
            sizes[key] += len(value.encode()) if is_prose and key not in spoken_for else 0
    least = max(_PROSE_BYTES * len(records), _PROSE_SHARE * max(sizes.values(), default=0))
    return [key for key, size in sizes.items() if size >= least]
