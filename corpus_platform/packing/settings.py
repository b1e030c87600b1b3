"""The recipe's `pack` section."""

from typing import Annotated, Literal

from pydantic import Field

from corpus_platform.core.settings import AnyCase, Count, Settings

Strategy = Literal["best_fit", "concatenate"]


class PackSettings(Settings):
    """How documents are packed into rows, and rows into files."""

    seq_len: Annotated[Count, Field(ge=2, le=1 << 24)] = 2048
    """Tokens per row."""
    strategy: Annotated[Strategy, AnyCase] = "best_fit"
    """`best_fit` splits only what exceeds a row. `concatenate` fills every row, and splits more."""
    shard_tokens: Annotated[Count, Field(le=1 << 30)] = 16_000_000
    """Tokens per Parquet file, which one worker holds in memory."""
    file_bytes: Annotated[Count, Field(ge=1000)] = 2_000_000_000
    """The largest JSONL, Megatron or nanotron file, unless one document is larger."""
    token_bytes: Literal[2, 4] | None = None
    """The width of an id in Megatron and nanotron files. Default: it follows the vocabulary."""
