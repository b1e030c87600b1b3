"""How a source's files are read."""

from typing import Annotated, Literal

from corpus_platform.core.settings import AnyCase, Count, Settings


class FieldNames(Settings):
    """Where a record keeps each field, if not under a usual name. Dots reach into objects."""

    text: str | None = None
    id: str | None = None
    url: str | None = None
    title: str | None = None
    date: str | None = None


class ReadSettings(Settings):
    """The part of a source that shapes its records."""

    fields: FieldNames = FieldNames()
    on_damage: Annotated[Literal["stop", "salvage"], AnyCase] = "stop"
    """`salvage` keeps the records before the damage, and enters the rest as one dropped record."""
    shard_bytes: Count = 32_000_000
    """A file with more text than this is split into shards of about this size."""
