"""The recipe's `tokenizer` section."""

import re
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from corpus_platform.core.settings import AnyCase, Count, Settings, as_list

RESERVED_TOKENS = ("<unk>", "<s>", "</s>", "<pad>")
_SAMPLE_BYTES_PER_PIECE = 1000
# More Chinese than this takes BPE towards 1.5 GB of memory, and Unigram several minutes.
_MAX_DEFAULT_SAMPLE_BYTES = {"bpe": 24_000_000, "unigram": 16_000_000}


class TokenizerSettings(Settings):
    """Train a SentencePiece model, or import a tokenizer with `from`."""

    origin: str | None = Field(default=None, alias="from")
    """A tokenizer.json, a SentencePiece model, a folder, a hub name or a release's version."""
    eos_token: str | None = None
    """The imported tokenizer's end-of-document token, if its files do not name one."""
    extend: Annotated[Count, Field(le=200_000)] | None = None
    """Add up to this many Chinese pieces to an imported SentencePiece model. Its ids stay."""
    algorithm: Annotated[Literal["bpe", "unigram"], AnyCase] = "bpe"
    vocab_size: Annotated[Count, Field(ge=300, le=1_000_000)] = 32_000
    """At most this many pieces; a small corpus gives fewer."""
    digits: Annotated[Literal["split", "whole"], AnyCase] = "split"
    """`split` gives each digit a token. With `whole`, a common number such as 1000 gets one."""
    byte_fallback: bool = True
    """Spell a rare character in bytes. If false it becomes `<unk>`, and is lost."""
    rare_token: str | None = None
    """Without `byte_fallback`, a token such as `<rare>` that stands for them, and not `<unk>`."""
    special_tokens: Annotated[list[str], BeforeValidator(as_list), Field(max_length=10_000)] = []
    """Control tokens to reserve, such as `<|im_start|>`. No text is ever encoded as one."""
    sample_bytes: Count | None = None
    """How much text to train on. Default: 1,000 bytes per piece, up to 24 MB (Unigram: 16 MB)."""

    @field_validator("special_tokens")
    @classmethod
    def _unlike_words(cls, tokens: list[str]) -> list[str]:
        for token in tokens:
            if not re.fullmatch(r"[<\[][^\w\s]*[A-Za-z][^\s▁]*[>\]]", token):
                raise ValueError(f"`{token}` could be a word; write it like <|name|> or [NAME]")
        return [token for token in dict.fromkeys(tokens) if token not in RESERVED_TOKENS]

    @model_validator(mode="after")
    def _trained_or_imported(self) -> Self:
        importing = ("origin", "eos_token", "extend", *(["sample_bytes"] if self.extend else []))
        training = [
            name
            for name, field in type(self).model_fields.items()
            if name not in importing and getattr(self, name) != field.default
        ]
        if self.origin and training:
            raise ValueError(f"`from` imports a tokenizer, so `{training[0]}` cannot apply")
        if not self.origin and (self.eos_token or self.extend):
            raise ValueError(
                f"`{'extend' if self.extend else 'eos_token'}` applies only with `from`"
            )
        taken = (*RESERVED_TOKENS, *self.special_tokens)
        if self.rare_token and (self.byte_fallback or self.rare_token in taken):
            raise ValueError("`rare_token` needs `byte_fallback: false`, and a name of its own")
        self._unlike_words([self.rare_token] if self.rare_token else [])
        if self.vocab_size - len(self.special_tokens) < 300:
            raise ValueError("`special_tokens` leave fewer than 300 of `vocab_size` for text")
        return self

    @property
    def training_bytes(self) -> int:
        # The algorithm of a model that is extended is not known yet.
        most = _MAX_DEFAULT_SAMPLE_BYTES["unigram" if self.extend else self.algorithm]
        pieces = self.extend or self.vocab_size
        return self.sample_bytes or min(_SAMPLE_BYTES_PER_PIECE * pieces, most)
