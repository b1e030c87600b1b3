"""The recipe's `dedup` section."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from corpus_platform.core.settings import (
    AnyCase,
    Count,
    Label,
    Name,
    Number,
    Settings,
    Share,
    Switch,
    as_list,
)
from corpus_platform.dedup.minhash import BINS, Banding, MinHash
from corpus_platform.dedup.simhash import SimHash


class PassageSettings(Settings):
    """Repeated passages are cut from all but their first document. A word is 1.5 Han characters."""

    paragraph_words: int = Field(default=20, ge=5, le=1000)
    """A line of this many words is cut if an earlier document has it."""
    span_words: int = Field(default=30, ge=1, le=1000)
    """So is a run of sentences of this many words, wherever it stands. 1 means any sentence."""
    min_pages: int = Field(default=10, ge=2, le=10**9)
    """Shorter lines, such as menus and footers, are cut once this many documents have them."""
    stub_words: int = Field(default=20, ge=1, le=10_000)
    """A document that cuts leave with fewer words is dropped."""
    spare: Annotated[list[Label], BeforeValidator(as_list)] = ["code"]
    """Domains in which nothing is cut."""
    lines_only: Annotated[list[Label], BeforeValidator(as_list)] = ["dialogue", "law", "math"]
    """Domains that repeat themselves by nature. They lose only menus and footers."""


class AuditSettings(Settings):
    """The release states how many of its documents are still duplicates."""

    sample: Annotated[Count, Field(le=100_000)] = 2000
    """How many kept documents are matched against all the others."""
    max_rate: Share = 0.01
    """Above this, the check `duplicate_rate` fails."""


class DedupSettings(Settings):
    """Exact copies go first, then near copies, then repeated passages, across all sources."""

    method: Annotated[Literal["minhash", "simhash"], AnyCase] = "minhash"
    """SimHash finds only nearly identical text."""
    threshold: Annotated[Number, Field(ge=0.4, le=1)] = 0.7
    """Documents whose shingles have this Jaccard similarity are copies. 1 means identical text."""
    shingle: int = Field(default=5, ge=1, le=50)
    """Units per shingle: words, or Chinese characters. Changing it fingerprints again."""
    bands: int | None = Field(default=None, ge=1, le=BINS)
    """MinHash bands, given together with `rows`. Default: derived from the threshold."""
    rows: int | None = Field(default=None, ge=1, le=BINS)
    """Values per band. `corpus plan` prints the recall that `bands` and `rows` give."""
    distance: int = Field(default=3, ge=0, le=6)
    """With SimHash, documents are copies if at most this many of 64 bits differ."""
    fold_traditional: bool = False
    """Match Traditional Chinese as if it were Simplified. Stored text does not change."""
    keep: Annotated[Literal["source", "quality", "newest", "oldest"], AnyCase] = "source"
    """Which copy survives. Ties, and documents without a score or date, go by source."""
    priority: Annotated[list[Name], BeforeValidator(as_list)] = []
    """Sources whose copies win, best first. The others follow by `level`, then as listed."""
    against: Annotated[list[str], BeforeValidator(as_list)] = []
    """Earlier releases, by version or folder. Whatever they hold is removed from this one."""
    passages: Switch[PassageSettings] = PassageSettings()
    audit: Switch[AuditSettings] = AuditSettings()

    @model_validator(mode="after")
    def _bands_fit(self) -> Self:
        if (self.bands is None) != (self.rows is None):
            raise ValueError("give both `bands` and `rows`, or neither")
        if self.bands and self.method == "simhash":
            raise ValueError("`bands` and `rows` belong to MinHash; SimHash takes `distance`")
        if self.bands and self.rows and self.bands * self.rows > BINS:
            raise ValueError(
                f"{self.bands} bands of {self.rows} rows need {self.bands * self.rows} values, "
                f"and a sketch has {BINS}"
            )
        return self

    @property
    def matcher(self) -> MinHash | SimHash:
        if self.method == "simhash":
            return SimHash(self.distance)
        if self.bands and self.rows:
            return MinHash(self.threshold, Banding(self.bands, self.rows))
        return MinHash(self.threshold, Banding.for_threshold(self.threshold))
