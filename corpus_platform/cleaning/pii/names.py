"""People's names, by a token-classification model."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from corpus_platform.cleaning.pii.settings import Kind, Span
from corpus_platform.core.errors import InputError, RecipeError
from corpus_platform.core.extras import require_extra
from corpus_platform.core.hub import hub_files, is_hub_name, load_transformers
from corpus_platform.core.resources import Resource

_FILES = ["*.safetensors", "*.json", "*.txt", "*.model"]
_PERSON_LABELS = {"PER", "PERSON", "NAME"}
_OVERLAP_TOKENS = 32


@dataclass(frozen=True)
class NameModel:
    files: tuple[Resource, ...]

    @classmethod
    def find(cls, name: str, folder: Path) -> NameModel:
        require_extra("neural", "pii.name_models")
        path = folder / Path(name).expanduser()
        if not path.is_dir() and is_hub_name(name):
            path = hub_files(name, _FILES)
        if not any(path.glob(_FILES[0])):
            raise InputError(f"`pii.name_models`: {name} holds no model in safetensors format.")
        return cls(tuple(Resource.of(file) for kind in _FILES for file in sorted(path.glob(kind))))

    def names(self, texts: list[str]) -> list[list[Span]]:
        """Positions count characters."""
        tagger = _tagger(self.files[0].path.parent)
        return [list(_joined(*each)) for each in zip(texts, tagger(texts), strict=True)]


def _joined(text: str, tokens: list[tuple[int, int]]) -> Iterator[Span]:
    start = end = 0
    for token in sorted(tokens):
        left, right = _whole_words(text, *token)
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


class _Tagger:
    """In 32 bits on a GPU too, so that it masks the same words as a CPU."""

    def __init__(self, folder: Path) -> None:
        import torch

        from corpus_platform.core.inference import best_device, quicken

        library = load_transformers()
        self._tokenizer = library.AutoTokenizer.from_pretrained(folder)
        model = library.AutoModelForTokenClassification.from_pretrained(folder, dtype=torch.float32)
        self._model = model.to(best_device()).eval()
        quicken(model)
        self._people = [
            number
            for number, label in model.config.id2label.items()
            if label.upper().split("-")[-1] in _PERSON_LABELS
        ]
        if not self._people:
            raise RecipeError(f"`pii.name_models`: the model in {folder} has no label for people.")
        # Some tokenizers state no limit, and a long text must be cut into windows.
        limit = getattr(model.config, "max_position_embeddings", 512) - 2
        self._window = min(self._tokenizer.model_max_length, limit)

    def __call__(self, texts: list[str]) -> list[list[tuple[int, int]]]:
        """Where each text has a token of a name."""
        import torch

        from corpus_platform.core.inference import encoder_inputs, padded_batches

        found: list[list[tuple[int, int]]] = [[] for _ in texts]
        if not (rows := [row for row, text in enumerate(texts) if text.strip()]):
            return found
        windows = self._tokenizer(
            [texts[row] for row in rows],
            truncation=True,
            max_length=self._window,
            stride=_OVERLAP_TOKENS,
            return_overflowing_tokens=True,
        )
        for places, ids in padded_batches(windows["input_ids"], self._model.device.type):
            with torch.inference_mode():
                labels = self._model(**encoder_inputs(ids, self._tokenizer)).logits.argmax(-1)
            for place, own in zip(places, np.isin(labels.cpu(), self._people), strict=True):
                # Padding has no position, and a special token an empty one.
                spans = compress(windows.encodings[place].offsets, own)
                row = rows[windows["overflow_to_sample_mapping"][place]]
                found[row] += [(start, end) for start, end in spans if start < end]
        return found


_tagger = functools.cache(_Tagger)
