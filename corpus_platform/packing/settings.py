"""The recipe's `pack` section."""

from typing import Annotated

from pydantic import Field

from corpus_platform.core.settings import Count, Settings


class PackSettings(Settings):
    """How documents are packed into rows."""

    seq_len: Annotated[Count, Field(ge=2, le=1 << 24)] = 2048
    """Tokens per row."""
    shard_tokens: Annotated[Count, Field(le=1 << 30)] = 16_000_000
    """Tokens per output shard, which one worker packs in memory."""
