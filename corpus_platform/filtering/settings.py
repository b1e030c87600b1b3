"""The recipe's `rules` and `language` sections."""

from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from corpus_platform.core.settings import Count, Label, Number, Settings, Share

_SPELLINGS = {"chinese": "zh", "中文": "zh", "english": "en", "英文": "en", "nb": "no", "tl": "tl"}


class Bounds(Settings):
    """Both ends are inclusive. `null` lifts an end that the defaults set."""

    min: Number | Count | None = None
    max: Number | Count | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"min {self.min:g} is above max {self.max:g}")
        return self


def _given_ends(value: Any) -> dict[str, float | None]:
    bounds = Bounds(min=None, max=None) if value is False else Bounds.model_validate(value)
    return bounds.model_dump(exclude_unset=True)


def language_code(value: Any) -> str:
    """`zh-CN`, `ZH`, `cmn_Hani` and `Chinese` all mean `zh`."""
    # YAML reads Norwegian's code as false.
    text = "no" if value is False else str(value).strip().lower().replace("_", "-").split("-")[0]
    if text in ("zh", "en", "und", "no"):
        return text
    if text in _SPELLINGS:
        return _SPELLINGS[text]
    import langcodes

    if not langcodes.tag_is_valid(text):
        raise ValueError(f"`{value}` is not a language code such as zh, en or ja")
    return langcodes.standardize_tag(text, macro=True)


# Only the ends that the recipe gives, so that the others keep their defaults.
Ends = Annotated[dict[str, float | None], BeforeValidator(_given_ends)]
RuleSet = dict[str, Ends]
LanguageCode = Annotated[str, BeforeValidator(language_code)]
Targets = (
    Annotated[list[LanguageCode], Field(min_length=1), AfterValidator(sorted)] | Literal["any"]
)


class RuleSettings(Settings):
    """Any other key is a signal, with `{min, max}` or `false`."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Ends] = Field(init=False)

    defaults: bool = True
    """`false` leaves only the rules that the recipe gives."""
    languages: dict[LanguageCode, RuleSet] = {}
    """Rules for documents in one language."""
    domains: dict[Label, RuleSet] = {}
    """Rules for documents in one domain."""


class LanguageSettings(Settings):
    """How languages are identified, and how much of a document must be in the wanted ones."""

    min_share: Share = 0.85
    """The floor on the share of `languages` together. Code is exempt."""
    model: str | None = None
    """A fastText language model: a file, or a name on the Hugging Face hub."""
