"""People's names, by a token-classification model."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from corpus_platform.cleaning.pii.settings import Kind, Span
from corpus_platform.core.errors import InputError, RecipeError
from corpus_platform.core.extras import require_extra
from corpus_platform.core.hub import hub_files, is_hub_name
from corpus_platform.core.resources import Resource

_FILES = ["*.safetensors", "*.json", "*.txt", "*.model"]
_PERSON_LABELS = {"PER", "PERSON", "NAME"}
_OVERLAP_TOKENS = 32


@dataclass(frozen=True)
class NameModel:
    files: tuple[Resource, ...]

    @classmethod
    def find(cls, name: str, folder: Path) -> "NameModel":
        require_extra("neural", "pii.name_models")
        path = folder / Path(name).expanduser()
        if not path.is_dir() and is_hub_name(name):
            path = hub_files(name, _FILES)
        if not any(path.glob(_FILES[0])):
            raise InputError(f"`pii.name_models`: {name} holds no model in safetensors format.")
        return cls(tuple(Resource.of(file) for kind in _FILES for file in sorted(path.glob(kind))))

    def names(self, text: str) -> Iterator[Span]:
        """Positions count characters."""
        start = end = 0
        for entity in _tagger(self.files[0].path.parent)(text) if text.strip() else ():
            if entity["entity_group"].upper() not in _PERSON_LABELS:
                continue
            left, right = _whole_words(text, entity["start"], entity["end"])
            if not end or text[end:left].strip(" "):
                yield from [(Kind.NAME, start, end)] if end else ()
                start = left
            end = max(end, right)
        yield from [(Kind.NAME, start, end)] if end else ()


def _whole_words(text: str, start: int, end: int) -> tuple[int, int]:
    """A model may tag only some pieces of a rare name."""
    while start and text[start - 1].isalpha() and text[start - 1] < "\u2e80" > text[start]:
        start -= 1
    while end < len(text) and text[end].isalpha() and text[end] < "\u2e80" > text[end - 1]:
        end += 1
    return start, end


@functools.cache
def _tagger(folder: Path) -> Any:
    import transformers

    from corpus_platform.core.inference import quicken

    load: Any = transformers.pipeline
    tagger = load(
        "token-classification", str(folder), aggregation_strategy="simple", stride=_OVERLAP_TOKENS
    )
    quicken(tagger.model)
    config = tagger.model.config
    if _PERSON_LABELS.isdisjoint(label.upper().split("-")[-1] for label in config.label2id):
        raise RecipeError(f"`pii.name_models`: the model in {folder} has no label for people.")
    # Some tokenizers state no limit, and a long text must be cut into windows.
    limit = getattr(config, "max_position_embeddings", 512) - 2
    tagger.tokenizer.model_max_length = min(tagger.tokenizer.model_max_length, limit)
    return tagger
