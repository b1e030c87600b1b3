"""The whole recipe. Each section's model lives with its subject."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, field_serializer, field_validator

from corpus_platform.cleaning.pii.settings import PiiSettings
from corpus_platform.cleaning.settings import CleaningSettings
from corpus_platform.core.hashing import digest_value
from corpus_platform.core.settings import AnyCase, Name, Section, Settings, Switch, as_list
from corpus_platform.dedup.settings import DedupSettings
from corpus_platform.filtering.lists import BlockSettings, Entries
from corpus_platform.filtering.settings import LanguageSettings, RuleSettings, Targets
from corpus_platform.leakage.settings import Benchmark, Holdout
from corpus_platform.mixing.settings import MixSettings
from corpus_platform.packing.settings import PackSettings
from corpus_platform.quality.settings import QualitySettings
from corpus_platform.recipe.checks import CheckSettings
from corpus_platform.recipe.orchestration import OrchestrationSettings
from corpus_platform.recipe.plugin import PluginEntry, short_for
from corpus_platform.recipe.source import Source
from corpus_platform.tokenizing.settings import TokenizerSettings


def _words(value: Any) -> Any:
    """`zh, en` and `zh` mean lists."""
    return re.findall(r"[^\s,，、;]+", value) if isinstance(value, str) else as_list(value)


def _without_entries(value: Any) -> Any:
    """Written-out entries become a file that is not there, so that no build can overlook them."""
    if isinstance(value, dict):
        return {name: _without_entries(own) for name, own in value.items()}
    if not isinstance(value, list) or not (entries := [e for e in value if isinstance(e, str)]):
        return value
    files = [entry for entry in value if not isinstance(entry, str)]
    return [*files, {"file": f"withheld-{digest_value(entries)[:12]}"}]


class Recipe(Settings):
    """Only `sources` is required."""

    format: Literal[1] = 1
    """The version of the recipe format."""
    name: Name
    """Releases are filed under it. Default: the recipe file's name."""
    seed: int = 0
    """Decides which documents a mix draws, and their order."""
    languages: Targets = ["en", "zh"]
    """The languages to keep, or `any`."""
    usage: Annotated[Literal["research", "commercial"], AnyCase] = "research"
    """`commercial` refuses sources whose licence is unknown or forbids it."""
    sources: dict[Name, Annotated[Source, short_for("path")]] = Field(min_length=1)
    cleaning: Switch[CleaningSettings] = CleaningSettings()
    pii: Switch[PiiSettings] = PiiSettings()
    """Masking personal data."""
    language: Section[LanguageSettings] = LanguageSettings()
    signals: Annotated[list[PluginEntry], BeforeValidator(as_list)] = []
    """Plug-in signals."""
    rules: Switch[RuleSettings] = RuleSettings()
    """Bounds on [signals](signals.md), merged over the defaults."""
    quality: Switch[QualitySettings] = QualitySettings()
    block: Section[BlockSettings] = BlockSettings()
    """Domains, URLs and words to drop."""
    takedown: Entries = []
    """Ids and URLs to remove with their copies: a file's name, or a list."""
    dedup: Switch[DedupSettings] = DedupSettings()
    benchmarks: Section[dict[Name, Annotated[Benchmark, short_for("path")]]] = {}
    """Evaluation sets to keep out of training, by name."""
    holdout: Holdout = {}
    """Splits to keep from training, by name. One set's keys alone make the split `validation`."""
    tokenizer: Switch[TokenizerSettings] = TokenizerSettings()
    mix: Section[MixSettings] = MixSettings()
    pack: Section[PackSettings] = PackSettings()
    export: Annotated[
        list[Annotated[Literal["jsonl", "parquet", "megatron", "nanotron"], AnyCase]],
        BeforeValidator(_words),
        Field(min_length=1),
    ] = ["jsonl", "parquet"]
    """Without a tokenizer, only `jsonl` is written."""
    checks: Section[CheckSettings] = CheckSettings()
    """The rates to expect, and which checks block a release."""
    orchestration: Section[OrchestrationSettings] = Field(OrchestrationSettings(), exclude=True)

    @field_serializer("takedown", "block", mode="wrap")
    def _withheld(self, value: Any, handler: Any) -> Any:
        """A release publishes its recipe, and must not publish what that was written to remove."""
        return _without_entries(handler(value))

    @field_validator("languages", mode="wrap")
    @classmethod
    def _any_or_codes(cls, value: Any, handler: Any) -> Any:
        words = _words(value)
        return "any" if [str(word).lower() for word in words] == ["any"] else handler(words)
