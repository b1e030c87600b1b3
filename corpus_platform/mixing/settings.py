"""The recipe's `mix` section."""

from typing import Annotated

from pydantic import Field

from corpus_platform.core.settings import Count, Label, Number, Settings


class MixSettings(Settings):
    """How much of each domain the training split holds."""

    tokens: Count | None = None
    """The budget, such as 50B. Default: as many as the corpus has, or as the weights allow."""
    weights: dict[Label, Annotated[Number, Field(ge=0)]] = {}
    """Shares of the budget by domain, scaled to sum to one. 0 leaves a domain out."""
    max_epochs: float = Field(default=3, gt=0, le=1000)
    """No document is drawn more often than this, rounded up."""
