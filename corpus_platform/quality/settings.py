"""The recipe's `quality` section."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from corpus_platform.core.llm import Endpoint
from corpus_platform.core.settings import (
    AnyCase,
    Count,
    Label,
    Name,
    Settings,
    Share,
    Switch,
    as_list,
)

Words = Annotated[list[Annotated[str, Field(min_length=1)]], BeforeValidator(as_list)]
Positive = Annotated[float, Field(gt=0)]
Worst = Annotated[Share, Field(lt=1)]


class PerplexitySettings(Settings):
    """How surprised a language model is by a document."""

    worst: Worst | None = None
    """The share to fail within each language and domain. Default: 5%, where `max` is not given."""
    max: Positive | dict[Label, Positive] | None = None
    """An absolute cut, or one per language. Its scale belongs to one model."""
    order: int = Field(default=3, ge=2, le=6)
    """Of the n-gram model."""
    sample_bytes: Count = 20_000_000
    """Reference text to train on, per language."""
    neural: dict[Label, str] = {}
    """Per language, a causal model to use instead: a folder, or a name on the Hugging Face hub."""
    window: int = Field(default=1024, ge=16)
    """Tokens that a neural model reads at once; fewer if its context is shorter."""
    skip_dropped: bool = False
    """A neural model skips what the rules drop. Loosening a rule then scores what it lets in."""


class ClassifierSettings(Settings):
    """The fastText classifier behind `quality_score`."""

    files: Words = []
    """Files of texts with a label each: good or bad, 1 or 0, true or false."""
    label_field: str = "label"
    good: Words = []
    """Files of good texts."""
    bad: Words = []
    """Files of bad texts."""
    model: str | None = None
    """Your own fastText model, instead of training one: a file, or a name on the hub."""
    good_label: str | None = None
    """The label of good text in your model, if it is not evident."""
    split_chinese: bool = True
    """Your model reads Chinese with a space between characters. `false` passes it as it is."""
    languages: Annotated[list[Label], BeforeValidator(as_list)] = []
    """The languages that your model can judge. Default: all."""
    min_score: Share | dict[Label, Share] | None = None
    """Fail what scores lower; one value, or one per language. Default: 0.5, without `worst`."""
    worst: Worst | None = None
    """The share to fail within each language and domain."""

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if self.model and (self.files or self.good or self.bad):
            raise ValueError("give either `model` or files to train on, not both")
        return self


class DomainRule(Settings):
    """Evidence for a domain, new or built in."""

    keywords: Words = []
    """Words or phrases in any language. Three different ones settle the domain."""
    urls: Words = []
    """Hosts such as `example.org`, which cover their subdomains, optionally with a path's start."""


class DomainSettings(Settings):
    """Detecting the domain of documents whose source declares none."""

    custom: dict[Label, DomainRule] = {}
    builtin: bool = True
    """`false` leaves only `custom` and the domains that sources declare."""
    classifier: bool = True
    """Refine the rules by a classifier that learns from them and from declared sources."""
    excerpt_bytes: Count = Field(default=1200, ge=200)
    """How much of each document is read."""
    sample_bytes: Count = 2_000_000
    """Text to train on, per language and declared domain, and per language of the rest."""


class LabellerSettings(Endpoint):
    """The model that `corpus label` asks."""

    prompt: str | None = None
    """Your own instructions. They must ask for a last line `Score: N`, from 0 to 5."""
    min_grade: int = Field(default=3, ge=1, le=5)
    """The lowest grade that counts as good."""
    answer_tokens: Count = 300
    """The longest answer. A model that reasons first needs more."""


class QualitySettings(Settings):
    """Scores, the cuts on them, and domains."""

    reference: Annotated[list[Name], BeforeValidator(as_list)] = []
    """Sources that count as good text."""
    perplexity: Switch[PerplexitySettings] = PerplexitySettings()
    classifier: Switch[ClassifierSettings] = ClassifierSettings()
    disputed: Annotated[Literal["keep", "drop"], AnyCase] = "keep"
    """What happens to a document that one scorer fails and the other passes."""
    exempt: Annotated[list[Label], BeforeValidator(as_list)] = ["code", "math"]
    """Domains that no score cuts, because models of prose cannot judge them."""
    min_group: Count = 100
    """A domain with fewer documents in a language takes the language's quantile."""
    labels: str | None = None
    """The file of review labels. Default: beside the recipe, as `.labels.jsonl`."""
    labeller: LabellerSettings | None = None
    domains: Switch[DomainSettings] = DomainSettings()
