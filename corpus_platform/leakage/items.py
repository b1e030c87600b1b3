"""Reading evaluation sets as they are published."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from corpus_platform.core.errors import InputError
from corpus_platform.leakage.settings import ItemFields
from corpus_platform.sources.discovery import find_files
from corpus_platform.sources.formats import format_of, read_records
from corpus_platform.sources.limits import RefusedError
from corpus_platform.sources.records import Unreadable
from corpus_platform.sources.settings import FieldNames, ReadSettings
from corpus_platform.sources.streams import DAMAGE, unwrap

ITEMS = pa.schema(
    {
        "benchmark": pa.string(),
        "item": pa.string(),
        "question": pa.large_string(),
        "choices": pa.list_(pa.large_string()),
        "answer": pa.large_string(),
    }
)
MAX_ITEMS = 2_000_000
_MAX_DEPTH, _MAX_NESTING = 4, 100
# Passages and contexts are left out: they come from public text, which is no leak.
_QUESTIONS = """question.stem question problem prompt query ctx goal instruction input inputs
sentence premise sentence1 text content 问题 题目 题干""".split()
_SEQUELS = {"instruction": "input", "premise": "hypothesis", "sentence1": "sentence2"}
_CHOICE_LISTS = "question.choices choices options endings candidates 选项".split()
_ONE_CHOICE = re.compile(r"[a-j]|(option|choice|sol|ending|answer|op|选项)[_ ]?[a-j\d]")
_ANSWERS = "canonical_solution solution answer answerkey label code 答案".split()
_LABEL = re.compile(r"^\s*(?:[(（][A-J][)）]|[A-J][.、．:：)])\s*")
_ANSWER_KEY = re.compile(r"\s*[A-Ja-j](\s\d+)?\s*")


def find_item_files(name: str, patterns: list[str], folder: Path) -> dict[str, Path]:
    """By the name that items are reported under."""
    try:
        return {file.name: Path(file.path) for file in find_files(name, patterns, folder)}
    except InputError as error:
        raise InputError(re.sub("^Source", "Benchmark", str(error))) from error


def read_items(name: str, files: dict[str, Path], fields: ItemFields) -> pa.Table:
    """An item is named by its file and its place among that file's items, from 1."""
    settings = ReadSettings(
        fields=FieldNames(text=tuple(fields.question or _QUESTIONS)), split_on="lines"
    )
    rows = []
    for file, path in files.items():
        try:
            for member, stream in unwrap(path, file, settings.max_compression_ratio):
                kind = format_of(member, stream, settings)
                records = _readable(read_records(stream, kind, settings))
                if kind in ("csv", "tsv") and not fields.question:
                    records = _with_names(list(records))
                for number, record in enumerate(records, 1):
                    rows.append((name, f"{member}:{number}", *_parts(record, fields, number)))
                    if len(rows) > MAX_ITEMS:
                        raise ValueError(f"a benchmark may have {MAX_ITEMS:,} items at most")
        except (ValueError, RefusedError, *DAMAGE) as error:
            cause = str(error).strip().splitlines()[0].rstrip(".")
            raise InputError(f"Benchmark `{name}`: {path}: {cause}.") from error
    if not rows:
        raise InputError(f"Benchmark `{name}` is empty: {', '.join(files)} holds no items.")
    return pa.table(list(zip(*rows, strict=True)), schema=ITEMS)


def _readable(records: Iterator[tuple[int, Any]]) -> Iterator[Any]:
    for number, record in records:
        if isinstance(record, Unreadable):
            raise ValueError(f"record {number}: {record.cause}")
        yield record


def _with_names(records: list[dict[str, Any]]) -> Iterator[Any]:
    """MMLU's layout has no header: a question, its choices, and the right one's letter."""
    if not records or _first(_by_name(dict.fromkeys(records[0], "")), _QUESTIONS):
        return iter(records)
    rows = [list(record.values()) for record in records]
    # A first row of short cells was taken for a header.
    if (header := list(records[0]))[0] != "column 1":
        rows.insert(0, header)
    if all(len(row) == 1 for row in rows):
        return (row[0] for row in rows)
    if all(len(row) > 3 and _ANSWER_KEY.fullmatch(row[-1] or "") for row in rows):
        return (
            {"question": q, "choices": rest, "answer": key.strip()[0]} for q, *rest, key in rows
        )
    return iter(records)


def _parts(record: Any, fields: ItemFields, number: int) -> tuple[str, list[str], str]:
    if isinstance(record, str):
        return record, [], ""
    if not isinstance(record, dict):
        raise ValueError(f"item {number} is neither an object nor text")
    own = _by_name(record)
    names = [name.lower() for name in fields.question] or _first(own, _QUESTIONS)
    if not any(name in own for name in names):
        raise ValueError(
            f"item {number} has no `{'`, `'.join(fields.question) or 'question'}` field "
            f"(found {', '.join(key[:30] for key in list(record)[:8])}); set `fields.question`"
        )
    if not fields.question and names[0] in _SEQUELS:
        names.append(_SEQUELS[names[0]])
    single = filter(_ONE_CHOICE.fullmatch, own)
    choices = _texts(own, fields.choices or _first(own, _CHOICE_LISTS) or single)
    if all(map(_LABEL.match, choices)):
        choices = [_LABEL.sub("", choice) for choice in choices]
    answer = _texts(own, fields.answer or _first(own, _ANSWERS))
    return "\n".join(_texts(own, names)), choices, "\n".join(answer)


def _by_name(record: dict[str, Any], depth: int = 0) -> dict[str, Any]:
    """The fields that have a value, in lower case, with those of inner objects as `outer.inner`."""
    found = {key.strip().lower(): value for key, value in record.items() if value is not None}
    for key, value in list(found.items()):
        if isinstance(value, dict) and depth < _MAX_DEPTH:
            found |= {f"{key}.{name}": own for name, own in _by_name(value, depth + 1).items()}
    return found


def _first(fields: dict[str, Any], names: list[str]) -> list[str]:
    return [name for name in names if name in fields][:1]


def _texts(fields: dict[str, Any], names: Iterable[str]) -> list[str]:
    return [text for name in names for text in _strings(fields.get(name.lower())) if text.strip()]


def _strings(value: Any, depth: int = 0) -> Iterator[str]:
    if depth > _MAX_NESTING:
        raise ValueError(f"an item is nested deeper than {_MAX_NESTING} levels")
    if isinstance(value, dict):
        value = value.get("text", value.get("content", list(value.values())))
    if isinstance(value, list):
        for each in value:
            yield from _strings(each, depth + 1)
    elif value is not None:
        yield str(value)
