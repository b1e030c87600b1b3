"""The recipe's `block` and `takedown` sections: lists, written out or kept in files."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from corpus_platform.core.settings import Settings, as_list


class ListFile(Settings):
    """A file with one entry a line. `#` starts a comment."""

    file: str
    """Relative to the recipe."""


def _entries(value: Any) -> Any:
    if isinstance(value, str):
        return [{"file": value}]
    entries = [] if value is None or value is False else as_list(value)
    return [str(entry) if isinstance(entry, int | float) else entry for entry in entries]


# A file's name, or a list of entries and of `{file: name}`.
Entries = Annotated[list[str | ListFile], BeforeValidator(_entries)]


class BlockSettings(Settings):
    """Each list is a file's name, or a list of entries and of `{file: name}`."""

    domains: Entries = []
    """Hosts to drop, with their subdomains."""
    urls: Entries = []
    """Pages to drop, with all that lies under their paths."""
    words: Entries = []
    """Words and phrases, matched whatever their case, width and punctuation."""
    max_words: int = Field(default=0, ge=0)
    """How many uses of blocked words a document may hold."""
