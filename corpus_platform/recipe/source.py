"""One entry of the recipe's `sources`."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from corpus_platform.core.settings import AnyCase, Label, Section, as_list
from corpus_platform.filtering.settings import RuleSet
from corpus_platform.sources.settings import ReadSettings

LEVELS = ("raw", "filtered", "curated")


class Source(ReadSettings):
    """One set of input files. A bare path stands for `{path: ...}`."""

    path: Annotated[
        list[Annotated[str, Field(min_length=1)]], BeforeValidator(as_list), Field(min_length=1)
    ]
    """A file, folder or glob, or a list of them, relative to the recipe."""
    domain: Label | None = None
    """What the documents are. `code` and `math` get rules that suit them."""
    license: str | None = None
    level: Annotated[Literal["raw", "filtered", "curated"], AnyCase] = "raw"
    """How much cleaning it has had. Raw web text gets the strictest rules."""
    rules: Section[RuleSet] = {}
    """Bounds for this source alone."""

    @property
    def reading(self) -> ReadSettings:
        return ReadSettings(**{name: getattr(self, name) for name in ReadSettings.model_fields})
