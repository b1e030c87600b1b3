"""How a source's files are read."""

import codecs
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from corpus_platform.core.settings import AnyCase, Count, Label, Section, Settings, as_list
from corpus_platform.sources.dates import is_iso, iso_date
from corpus_platform.sources.presets import PresetName, preset_name

Format = Literal[
    "jsonl", "json", "parquet", "arrow", "csv", "tsv", "text", "subtitles", "html", "xml", "warc"
]
Words = Annotated[list[str], BeforeValidator(as_list)]


def _codec(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"unknown encoding {name!r}") from None
    # Files labelled with the older Chinese standards hold characters of the newest.
    found = codecs.lookup(name).name
    return "gb18030" if found in ("gb2312", "gbk") else found


def _day(written: str) -> str:
    if not is_iso(found := iso_date(written, None)):
        raise ValueError("expected a date such as 2024-05-31, 2024-05 or 2024")
    return found[:10]


def _character(value: Any) -> Any:
    return "\t" if value in ("tab", "\\t") else value


class FieldNames(Settings):
    """Where a record keeps each field, if not under a usual name. Dots reach into objects."""

    text: Annotated[tuple[str, ...], BeforeValidator(as_list)] = ()
    """Several fields are joined, with a blank line between them."""
    html: str | None = None
    """A field that holds a page, whose main text is the document."""
    id: str | None = None
    url: str | None = None
    title: str | None = None
    date: str | None = None


class ReadSettings(Settings):
    """The part of a source that shapes its records."""

    preset: Annotated[PresetName, BeforeValidator(preset_name)] | None = None
    """A public corpus, whose layout, licence and level become this source's defaults."""
    format: Annotated[Format, AnyCase] | None = None
    """Default: by each file's content and name. When set, a folder gives all of its files."""
    encoding: Annotated[str, AfterValidator(_codec)] | None = None
    """Default: detected for each file."""
    fields: Section[FieldNames] = FieldNames()
    join_title: bool = False
    """Put the title before the text."""
    records: str | None = None
    """In a JSON file with several arrays, the key of the one to read."""
    delimiter: (
        Annotated[str, BeforeValidator(_character), Field(min_length=1, max_length=1)] | None
    ) = None
    """Of a CSV file. Default: detected."""
    split_on: Annotated[Literal["lines", "blank_lines"], AnyCase] | None = None
    """What separates the documents of a text file. Default: a file is one document."""
    html: Annotated[Literal["careful", "fast"], AnyCase] = "careful"
    """`fast` finds a page's main text sooner and less exactly."""
    since: Annotated[str, AfterValidator(_day)] | None = None
    """Drop documents dated before this day, month or year."""
    until: Annotated[str, AfterValidator(_day)] | None = None
    """Drop documents dated after this day, month or year."""
    undated: Annotated[Literal["drop", "keep"], AnyCase] = "drop"
    """What `since` and `until` do with a document that has no date."""
    date_order: Annotated[Literal["dmy", "mdy"], AnyCase] | None = None
    """How to read a date such as 01/02/2024."""
    skip_splits: Annotated[list[Label], BeforeValidator(as_list)] = []
    """Splits to leave out, such as `test`: by file or folder name, or by a `split` field."""
    subsets: Words = []
    """Of a preset with subsets, the only ones to keep."""
    skip_subsets: Words = []
    """Of a preset with subsets, those to drop."""
    on_damage: Annotated[Literal["stop", "salvage"], AnyCase] = "stop"
    """`salvage` keeps the records before the damage, and enters the rest as one dropped record."""
    max_compression_ratio: Count = 250
    """A file that expands more than this, past its first 32 MiB, is refused."""
    shard_bytes: Count = 32_000_000
    """A file with more text than this is split into shards of about this size."""

    @model_validator(mode="after")
    def _window_is_open(self) -> ReadSettings:
        if self.since and self.until and self.since[: len(self.until)] > self.until:
            raise ValueError(f"`since` ({self.since}) is after `until` ({self.until})")
        return self
