"""The labels file: one JSON line per verdict of a reviewer or a model, appended as it is given."""

import os
from pathlib import Path
from typing import Annotated, Any, Literal

import orjson
from pydantic import BaseModel, BeforeValidator, ValidationError

from corpus_platform.core.errors import InputError

FORMAT = 1
GOOD_WORDS = frozenset(
    "good 1 1.0 true yes keep hq high high_quality pos positive clean 好 优 是 高 保留".split()
)
BAD_WORDS = frozenset(
    "bad 0 0.0 -1 false no drop lq low low_quality neg negative dirty spam 差 坏 否 低 丢弃".split()
)


def good_or_bad(value: Any) -> Literal["good", "bad"]:
    word = str(value).strip().lower().removeprefix("__label__")
    if word not in GOOD_WORDS | BAD_WORDS:
        raise ValueError(f"a label is good or bad, 1 or 0, or true or false; got {value!r:.40}")
    return "good" if word in GOOD_WORDS else "bad"


def label_in(record: dict[str, Any], field: str) -> str | None:
    """The label in a record's `metadata`, if any. Dots in `field` reach into objects."""
    value = orjson.loads(record["metadata"] or "{}")
    for part in field.lower().split("."):
        fields = value.items() if isinstance(value, dict) else ()
        value = next((found for key, found in fields if key.strip().lower() == part), None)
    try:
        return None if value in (None, "") else good_or_bad(value)
    except ValueError as error:
        raise InputError(f"{record['file']}, record {record['record']}: {error}.") from error


class Label(BaseModel):
    format: int = FORMAT
    id: str
    label: Annotated[
        Literal["good", "bad"] | None,
        BeforeValidator(lambda value: None if value is None else good_or_bad(value)),
    ]
    """Null withdraws a reviewer's label, or records that a model gave no grade."""
    by: Literal["reviewer", "model"] = "reviewer"
    source: str | None = None
    stratum: str | None = None
    """The part of the corpus that a review drew it from."""
    stratum_size: int | None = None
    model: str | None = None
    grade: int | None = None
    tokens: int | None = None


def read_labels(path: Path) -> list[Label]:
    try:
        content = path.read_bytes().removeprefix(b"\xef\xbb\xbf")
    except FileNotFoundError:
        return []
    labels = []
    for number, line in enumerate(content.splitlines(), 1):
        if not line.strip():
            continue
        try:
            labels.append(Label.model_validate_json(line))
        except ValidationError as error:
            first = error.errors()[0]
            cause = ": ".join([*map(str, first["loc"]), first["msg"]])
            raise InputError(f"{path}, line {number}: {cause}. Mend or delete the line.") from error
        if labels[-1].format > FORMAT:
            raise InputError(
                f"{path}, line {number} has format {labels[-1].format}. Upgrade corpus-platform."
            )
    return labels


def in_force(labels: list[Label]) -> dict[str, Label]:
    """By id: the reviewer's last label, or else the model's."""
    latest: dict[str, dict[str, Label]] = {"model": {}, "reviewer": {}}
    for label in labels:
        latest[label.by][label.id] = label
    return {name: label for own in latest.values() for name, label in own.items() if label.label}


def append_label(path: Path, label: Label) -> None:
    """One write, on disk before this returns."""
    line = label.model_dump_json(
        exclude={name for name, value in label if value is None and name != "label"}
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b", buffering=0) as file:
        # An editor may have left the last line open.
        file.seek(max(0, file.seek(0, os.SEEK_END) - 1))
        gap = b"" if file.read(1) in (b"", b"\n") else b"\n"
        file.write(gap + line.encode() + b"\n")
        os.fsync(file.fileno())
