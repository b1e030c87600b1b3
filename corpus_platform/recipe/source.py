"""One entry of the recipe's `sources`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_serializer, model_validator

from corpus_platform.core.errors import suggest
from corpus_platform.core.plugins import Plugin
from corpus_platform.core.settings import AnyCase, Count, Label, Section, Switch, as_list
from corpus_platform.filtering.settings import RuleSet
from corpus_platform.recipe.plugin import PluginEntry
from corpus_platform.sources.discovery import Finder
from corpus_platform.sources.licenses import Rights
from corpus_platform.sources.plugin import Reader
from corpus_platform.sources.presets import PRESETS, plain_name, preset_name
from corpus_platform.sources.remote import without_secrets
from corpus_platform.sources.selection import skips_file
from corpus_platform.sources.settings import ReadSettings, Words
from corpus_platform.sources.synthetic import SyntheticSettings

LEVELS = ("raw", "filtered", "curated")


class Source(Rights, ReadSettings):
    """One set of input files. A bare path stands for `{path: ...}`."""

    path: Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(as_list)] = []
    """A file, folder, glob or URL, or a list of them, relative to the recipe."""
    exclude: Words = []
    """Files and folders to leave out, as globs on their names within the source."""
    max_files: Count | None = None
    """Read only so many files, the first by name."""
    reader: PluginEntry | None = None
    """A plug-in that reads the files."""
    synthetic: Switch[SyntheticSettings] = None
    domain: Label | None = None
    """What the documents are. `code` and `math` get rules that suit them."""
    level: Annotated[Literal["raw", "filtered", "curated"], AnyCase] = "raw"
    """How much cleaning it has had. Raw web text gets the strictest rules."""
    rules: Section[RuleSet] = {}
    """Bounds for this source alone."""

    @model_validator(mode="before")
    @classmethod
    def _over_preset(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(given.get("preset"), str):
            return given
        preset = PRESETS.get(preset_name(given["preset"]))
        return preset.defaults | given if preset else given

    @model_validator(mode="after")
    def _has_one_origin(self) -> Source:
        if self.is_generated and self.path:
            raise ValueError("a source has either `path` or `synthetic.templates`")
        if not (self.is_generated or self.path):
            home = f", such as {PRESETS[self.preset].home}" if self.preset else ""
            raise ValueError(f"`path` is required{home}")
        return self

    @model_validator(mode="after")
    def _subsets_exist(self) -> Source:
        preset = PRESETS.get(self.preset or "")
        for name in (*self.subsets, *self.skip_subsets):
            if not (preset and preset.subset_fields):
                raise ValueError("`subsets` and `skip_subsets` need a preset that has subsets")
            if preset.lists_all_subsets and plain_name(name) not in map(plain_name, preset.domains):
                raise ValueError(f"unknown subset `{name}`. {suggest(name, preset.domains)}"[:-1])
        return self

    @field_serializer("path")
    def _publishable(self, paths: list[str]) -> list[str]:
        return list(map(without_secrets, paths))

    @property
    def is_synthetic(self) -> bool:
        return self.synthetic is not None

    @property
    def is_generated(self) -> bool:
        return bool(self.synthetic and self.synthetic.templates)

    @property
    def reading(self) -> ReadSettings:
        own = {name: getattr(self, name) for name in ReadSettings.model_fields}
        return ReadSettings(**own)

    def finder(self, name: str, folder: Path) -> Finder:
        any_name = bool(self.format or self.reader)
        return Finder(name, folder, any_name, self.exclude, partial(skips_file, self))

    def find_reader(self, folder: Path) -> Plugin | None:
        if not self.reader:
            return None
        return Plugin.find(self.reader.use, self.reader.model_extra or {}, folder, Reader)
