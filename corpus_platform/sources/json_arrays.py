"""JSON files: an array of records, perhaps under a key, streamed one record at a time."""

import io
import json
import re
from collections.abc import Generator, Iterator
from typing import Any

from corpus_platform.sources.decoding import Stream
from corpus_platform.sources.fields import distinct_names, has_text, look_up, names_text
from corpus_platform.sources.jsonl import parse_record
from corpus_platform.sources.limits import MAX_RECORD_BYTES, RefusedError
from corpus_platform.sources.records import Records, Unreadable
from corpus_platform.sources.settings import FieldNames, ReadSettings

# An object larger than this is walked key by key.
_SMALL = 1 << 20
_MAX_KEY_DEPTH = 8
_SPLIT = ("index", "data")
_SEPARATORS = re.compile(r"[\s,:\x1e\ufeff]*")
_DECODER = json.JSONDecoder(strict=False, parse_int=len)
_LONGEST_TOKEN = 32


def read_json(stream: Stream, settings: ReadSettings) -> Records:
    values = enumerate(_Reader(stream, settings).records(), 1)
    return ((n, {"text": value} if isinstance(value, str) else value) for n, value in values)


class _Scanner:
    """Finds where each value ends, so that it can be parsed like a line of JSONL."""

    def __init__(self, stream: Stream) -> None:
        self._file = io.TextIOWrapper(stream, "utf-8", "surrogateescape")
        self._text, self._at, self._lines, self._passed, self._ended = "", 0, 1, 0, False

    @property
    def position(self) -> int:
        return self._passed + self._at

    def peek(self) -> str:
        while True:
            self._at = _SEPARATORS.match(self._text, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._text) or self._ended:
                return self._text[self._at : self._at + 1]
            self._fill()

    def inside(self, closer: str) -> Iterator[str]:
        """Enter an array or object, and give the first character of each thing in it."""
        self._at += 1
        while (first := self.peek()) != closer:
            if not first:
                raise EOFError(f"the JSON ends before its closing {closer}")
            yield first
        self._at += 1

    def is_small(self) -> bool:
        return self._end(_SMALL) is not None

    def take(self) -> Any:
        if (end := self._end(MAX_RECORD_BYTES)) is None:
            raise self.too_large()
        start, self._at = self._at, end
        return parse_record(self._text[start:end].encode(errors="surrogateescape"))

    def too_large(self) -> RefusedError:
        return RefusedError(f"a record is over the limit of {MAX_RECORD_BYTES >> 20} MiB.")

    def _end(self, limit: int) -> int | None:
        while True:
            try:
                end = _DECODER.raw_decode(self._text, self._at)[1]
                if self._ended or end < len(self._text) - _LONGEST_TOKEN:
                    return end
            except RecursionError as error:
                raise RefusedError("the JSON is nested too deeply.") from error
            except json.JSONDecodeError as error:
                is_cut = error.pos > len(self._text) - _LONGEST_TOKEN or "Unterminated" in error.msg
                if self._ended or not is_cut:
                    cause = error.msg.removesuffix(" at").removesuffix(" starting")
                    line = self._lines + error.lineno - 1
                    raise OSError(f"invalid JSON on line {line}: {cause}") from None
            if len(self._text) - self._at > limit:
                return None
            self._fill()

    def _fill(self) -> None:
        self._lines += self._text.count("\n", 0, self._at)
        self._passed += self._at
        rest = self._text[self._at :]
        more = self._file.read(max(_SMALL, min(len(rest), MAX_RECORD_BYTES + 1 - len(rest))))
        self._text, self._at, self._ended = rest + more, 0, not more


class _Reader:
    def __init__(self, stream: Stream, settings: ReadSettings) -> None:
        self._scanner, self._key, self._names = _Scanner(stream), settings.records, settings.fields
        self._streamed: list[str] = []

    def records(self) -> Iterator[Any]:
        scanner, is_first = self._scanner, True
        while first := scanner.peek():
            self._streamed = []
            if first == "[":
                yield from (scanner.take() for _ in scanner.inside("]"))
            elif first == "{" and not scanner.is_small():
                rest = yield from self._walk([])
                yield from self._unwrap(rest)
            else:
                value = scanner.take()
                is_alone = is_first and not scanner.peek()
                yield from self._unwrap(value) if is_alone or self._key else [value]
            is_first = False

    def _walk(self, place: list[str]) -> Generator[Any, None, dict[str, Any]]:
        """Stream the large array of an object, and return the rest of it."""
        scanner, rest, held = self._scanner, dict[str, Any](), 0
        for _ in scanner.inside("}"):
            key = str(scanner.take())
            name, first, start = ".".join([*place, key]), scanner.peek(), scanner.position
            # Rows that pandas split from their `columns` mean nothing alone.
            is_one = has_text(rest, self._names) or (name in _SPLIT and "columns" in rest)
            if first not in ("[", "{") or scanner.is_small() or is_one:
                rest[key] = scanner.take()
                if (held := held + scanner.position - start) > MAX_RECORD_BYTES:
                    raise scanner.too_large()
            elif first == "{":
                if len(place) == _MAX_KEY_DEPTH:
                    raise RefusedError("the JSON is nested too deeply.")
                rest[key] = yield from self._walk([*place, key])
            else:
                if is_wanted := self._key in (None, name):
                    self._streamed.append(name)
                    _check_single(self._streamed)
                items = (scanner.take() for _ in scanner.inside("]"))
                yield from (item for item in items if is_wanted)
        return rest

    def _unwrap(self, value: Any) -> list[Any]:
        """The records of an object, unless they were streamed already."""
        if self._key and not self._streamed:
            found = look_up(value, self._key.split("."))
            if not isinstance(found, list):
                raise RefusedError(f"it has no array under `{self._key}`. Check `records`.")
            return found
        if self._key:
            return []
        if self._streamed and has_text(value, self._names):
            raise RefusedError(
                f"it holds a text beside the large array `{self._streamed[0]:.40}`. "
                "Name the array in `records`, or save one record a line."
            )
        if not isinstance(value, dict) or has_text(value, self._names):
            return [value]
        arrays = dict(_arrays(value, ""))
        texts = [name for name, items in arrays.items() if has_text(items[0], self._names)]
        _check_single([*self._streamed, *texts])
        if self._streamed:
            return []
        if texts:
            return arrays[texts[0]]
        if (rows := _table(value, self._names)) is not None:
            return rows
        _check_single(list(arrays))
        return next(iter(arrays.values()), [value])


def _check_single(names: list[str]) -> None:
    if len(names) > 1:
        listed = ", ".join(f"`{name:.40}`" for name in names[:5])
        raise RefusedError(f"it holds several arrays ({listed}). Name one in `records`.")


def _arrays(value: dict[str, Any], prefix: str) -> Iterator[tuple[str, list[Any]]]:
    for key, inner in value.items():
        if isinstance(inner, dict) and prefix.count(".") < _MAX_KEY_DEPTH:
            yield from _arrays(inner, f"{prefix}{key}.")
        elif isinstance(inner, list) and inner and isinstance(inner[0], dict):
            yield prefix + key, inner


def _row(columns: list[str], cells: list[Any]) -> dict[str, Any] | Unreadable:
    if len(cells) > len(columns):
        return Unreadable(f"the row has {len(cells)} cells for {len(columns)} columns", 0)
    return dict(zip(columns, cells, strict=False))


def _table(value: dict[str, Any], names: FieldNames) -> list[Any] | None:
    """The ways in which pandas writes a table: by row label, by column, or split."""
    parts = list(value.values())
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        columns = distinct_names(map(str, value["columns"]))
        rows = value["data"]
        return [_row(columns, row) if isinstance(row, list) else row for row in rows]
    if parts and all(isinstance(part, dict) for part in parts):
        labels = dict.fromkeys(label for part in parts for label in part)
        is_by_column = names_text(value, names) or all(map(str.isdigit, labels))
        if has_text(parts[0], names) or not (labels and is_by_column):
            return [{"id": key} | part for key, part in value.items()]
        return [{key: part.get(label) for key, part in value.items()} for label in labels]
    is_table = all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts)
    if is_table and not any(isinstance(cell, dict) for part in parts for cell in part[:1]):
        return [dict(zip(value, row, strict=True)) for row in zip(*parts, strict=True)]
    return None
