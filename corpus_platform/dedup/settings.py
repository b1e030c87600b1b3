"""The recipe's `dedup` section."""

from typing import Annotated

from pydantic import Field

from corpus_platform.core.settings import Number, Settings


class DedupSettings(Settings):
    """Exact copies go first, then near copies, across all sources."""

    threshold: Annotated[Number, Field(ge=0.4, le=1)] = 0.7
    """Documents whose shingles have this Jaccard similarity are copies. 1 means identical text."""
    shingle: int = Field(default=5, ge=1, le=50)
    """Units per shingle: words, or Chinese characters. Changing it fingerprints again."""
