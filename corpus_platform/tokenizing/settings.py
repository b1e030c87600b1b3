"""The recipe's `tokenizer` section."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from corpus_platform.core.settings import Count, Settings

_SAMPLE_BYTES_PER_PIECE = 1000
_MAX_DEFAULT_SAMPLE_BYTES = 32_000_000


class TokenizerSettings(Settings):
    """Train a SentencePiece BPE model, or import a tokenizer with `from`."""

    origin: str | None = Field(default=None, alias="from")
    """A tokenizer.json, a SentencePiece model, a folder, a hub name or a release's version."""
    eos_token: str | None = None
    """The imported tokenizer's end-of-document token, if its files do not name one."""
    vocab_size: Annotated[Count, Field(ge=300, le=1_000_000)] = 32_000
    """At most this many pieces; a small corpus gives fewer."""
    sample_bytes: Count | None = None
    """How much text to train on. Default: 1,000 bytes per piece, up to 32 MB."""

    @model_validator(mode="after")
    def _trained_or_imported(self) -> Self:
        training = [
            name
            for name, field in type(self).model_fields.items()
            if name not in ("origin", "eos_token") and getattr(self, name) != field.default
        ]
        if self.origin and training:
            raise ValueError(f"`from` imports a tokenizer, so `{training[0]}` cannot apply")
        if self.eos_token and not self.origin:
            raise ValueError("`eos_token` applies only with `from`")
        return self

    @property
    def training_bytes(self) -> int:
        default = min(_SAMPLE_BYTES_PER_PIECE * self.vocab_size, _MAX_DEFAULT_SAMPLE_BYTES)
        return self.sample_bytes or default
