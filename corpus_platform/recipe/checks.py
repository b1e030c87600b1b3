"""The recipe's `checks` section."""

from collections.abc import Collection
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from corpus_platform.core.errors import RecipeError, suggest
from corpus_platform.core.settings import Label, Name, Section, Settings, Share, as_list
from corpus_platform.filtering.rules import LANGUAGE_RULE
from corpus_platform.filtering.settings import LanguageCode
from corpus_platform.recipe.document import Document, Place

# The name of every finding, so that a mistyped one cannot leave a gate open.
CHECKS = (
    "source_lost",
    "filter_rate",
    "odd_shard",
    "filter_rate_jump",
    "language_collapse",
    "duplicate_rate",
    "perplexity_drift",
    "empty_file",
    "unreadable_records",
    "lossy_tokenizer",
    "digit_run",
    "repeat_run",
    "short_pieces",
    "odd_tokens",
    "padding",
    "token_coverage",
    "batch_repeats",
    "benchmark_unchecked",
    "dedup_recall",
    "guessed_text",
    "holdout_pruned",
    "missing_attribution",
    "mix_missed",
    "no_language_model",
    "perplexity_cut",
    "preset_incomplete",
    "synthetic_sameness",
    "takedown_unmatched",
    "tokenizer_fit",
    "unread_files",
    "weak_classifier",
)


def _known(name: str) -> str:
    if name not in CHECKS:
        raise ValueError(f"unknown check `{name}`. {suggest(name, CHECKS)}".rstrip("."))
    return name


def _names(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else as_list(value or [])


CheckNames = Annotated[list[Annotated[Label, AfterValidator(_known)]], BeforeValidator(_names)]


class Range(Settings):
    """Shares of documents, as 0.3 or 30%. Both ends are inclusive."""

    min: Share = 0
    max: Share = 1

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min > self.max:
            raise ValueError(f"min {self.min:g} is above max {self.max:g}")
        return self


class Expected(Settings):
    """The rates that a source should show."""

    filter_rate: Range | None = None
    """Lost to reading, language and rules. Default: by the source's `level`."""
    duplicate_rate: Range | None = None
    """Removed as copies. Default: by the source's `level`."""
    rules: Section[dict[str, Range]] = {}
    """Lost to one rule, by its name."""
    languages: Section[dict[LanguageCode, Range]] = {}
    """The filter rate among the documents of one language."""


class CheckSettings(Expected):
    """Ranges given here hold for each source."""

    sources: Section[dict[Name, Expected]] = {}
    """Ranges for one source alone."""
    block: CheckNames = []
    """Checks that keep a release from becoming current. `source_lost` does by default."""
    warn: CheckNames = []
    """Checks that only warn, though they would block by default."""
    ignore: CheckNames = []
    """Checks that are not reported."""

    @model_validator(mode="after")
    def _one_role_each(self) -> Self:
        named = [name for role in (self.block, self.warn, self.ignore) for name in set(role)]
        if twice := sorted({name for name in named if named.count(name) > 1}):
            raise ValueError(f"`{twice[0]}` is in more than one of block, warn and ignore")
        return self


def check_names(
    checks: CheckSettings, document: Document, sources: Collection[str], signals: list[str]
) -> None:
    """A range for a mistyped source or rule would never fail."""
    places: dict[Place, Expected] = {("checks",): checks}
    for name, expected in checks.sources.items():
        if name not in sources:
            cause = f"unknown source. {suggest(name, sources)}"
            raise RecipeError(document.error(("checks", "sources", name), cause))
        places["checks", "sources", name] = expected
    rules = [*signals, LANGUAGE_RULE, "unreadable", "empty"]
    for place, expected in places.items():
        for name in expected.rules:
            if name not in rules:
                cause = f"unknown rule. {suggest(name, rules)}"
                raise RecipeError(document.error((*place, "rules", name), cause))
