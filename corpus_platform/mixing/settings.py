"""The recipe's `mix` section."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from corpus_platform.core.settings import (
    AnyCase,
    Count,
    Label,
    Name,
    Number,
    Section,
    Settings,
    Share,
    as_list,
)

REST = "rest"
CHINCHILLA_TOKENS_PER_PARAMETER = 20

Axis = Literal["domain", "language", "source"]
Weight = Annotated[Number, Field(ge=0)]
Epochs = Annotated[float, Field(gt=0, le=1000)]
PositiveShare = Annotated[Share, Field(gt=0)]


class EpochsByName(Settings):
    """A number of passes for each domain or source that is named."""

    domains: Section[dict[Label, Epochs]] = {}
    sources: Section[dict[Name, Epochs]] = {}


class LongDocuments(Settings):
    """A share of the tokens that is reserved for long documents."""

    share: PositiveShare
    """At least this much."""
    min_tokens: Count = 4096
    """A document of this length or more is long."""


class Blend(Settings):
    """What to draw. A phase may have its own."""

    preset: Annotated[Literal["llama", "bilingual", "code", "qa", "formatting"] | None, AnyCase] = (
        None
    )
    """Ready-made weights for what the model should be good at. `weights` change single entries."""
    weights: Section[dict[Label, Weight]] = {}
    """Shares by domain, scaled to sum to one. 0 leaves one out; `rest` stands for all unnamed."""
    languages: Section[dict[Label, Weight]] = {}
    """Shares by language, in the same way. They hold together with `weights`."""
    sources: Section[dict[Name, Weight]] = {}
    """Shares by source, in the same way."""
    temperature: Share | None = None
    """Weigh by natural share to the power of minus this: 0 is natural and 1 is uniform."""
    temperature_by: Annotated[
        list[Annotated[Axis, AnyCase]], BeforeValidator(as_list), Field(min_length=1)
    ] = ["domain"]
    """What the temperature evens out: `domain`, `language`, `source`, or several together."""
    long_documents: LongDocuments | None = None
    prefer: Annotated[Literal["quality", "cluster_size"] | None, AnyCase] = None
    """Within each share, draw well-scored or much-copied documents more often."""
    top_quality: PositiveShare | None = None
    """Draw only from this best-scored share of each domain's documents in each language."""


class Phase(Blend):
    """A stretch of training with its own files. What it leaves unset comes from `mix`."""

    name: Label
    tokens: Count | None = None
    share: PositiveShare | None = None
    """Of the whole budget, in place of `tokens`. One phase may give neither, and gets the rest."""
    seq_len: Annotated[Count, Field(ge=2, le=1 << 24)] | None = None
    """Default: `pack.seq_len`."""

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        if self.tokens and self.share:
            raise ValueError("give `tokens` or `share`, not both")
        return self


class MixSettings(Blend):
    """What the training split holds."""

    tokens: Count | None = None
    """The budget, such as 50B. Default: as many as the corpus has, or as the weights allow."""
    model_size: Count | None = None
    """Parameters, such as 7B, in place of `tokens`. Chinchilla's budget is 20 tokens for each."""
    overtraining: float = Field(default=1, gt=0, le=10_000)
    """With `model_size`: how many times Chinchilla's budget."""
    max_epochs: Epochs = 3
    """No document is drawn more often than this, rounded up, over all phases."""
    caps: Section[EpochsByName] = EpochsByName()
    """`max_epochs` for single domains and sources. Where both apply, the lower one holds."""
    epochs: Section[EpochsByName] = EpochsByName()
    """Exactly this many passes. A source's number goes before its domain's."""
    max_synthetic: Share = 0.1
    """The most that synthetic sources together may be of each phase. 1 lifts the limit."""
    phases: list[Phase] = Field(default=[], max_length=100)
    """In training order."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.tokens and self.model_size:
            raise ValueError("give `tokens` or `model_size`, not both")
        if self.overtraining != 1 and not self.model_size:
            raise ValueError("`overtraining` needs `model_size`")
        if len({phase.name for phase in self.phases}) < len(self.phases):
            raise ValueError("two phases have the same name")
        if sum(not (phase.tokens or phase.share) for phase in self.phases) > 1:
            raise ValueError("all phases but one need `tokens` or `share`")
        for blend in map(self.blend, self.stretches):
            fixed = {"domain": blend.weights, "language": blend.languages, "source": blend.sources}
            if blend.temperature and all(
                any(fixed[axis].values()) and REST not in fixed[axis]
                for axis in blend.temperature_by
            ):
                raise ValueError(
                    f"the weights by {blend.temperature_by[0]} leave `temperature` nothing to "
                    "decide; remove one of them, or give a weight to `rest`"
                )
        return self

    @property
    def budget(self) -> int | None:
        if self.model_size:
            tokens = self.model_size * CHINCHILLA_TOKENS_PER_PARAMETER * self.overtraining
            return max(1, round(tokens))
        return self.tokens

    @property
    def stretches(self) -> list[Phase | None]:
        """The phases, or None for the whole of a mix that has none."""
        return [*self.phases] or [None]

    @property
    def needs_tokens(self) -> str | None:
        """The first key in use that has no meaning without a tokenizer."""
        keys = ("tokens", "model_size", "long_documents", "phases")
        return next((key for key in keys if getattr(self, key)), None)

    def blend(self, phase: Phase | None = None) -> Blend:
        values = {name: getattr(self, name) for name in Blend.model_fields}
        own = {
            name: getattr(phase, name)
            for name, field in Blend.model_fields.items()
            if phase and getattr(phase, name) != field.default
        }
        # These three are ways to say the same thing, so a phase replaces them together.
        if own.keys() & {"preset", "weights", "temperature"}:
            values |= {"preset": None, "weights": {}, "temperature": None}
        return Blend.model_construct(None, **(values | own))
