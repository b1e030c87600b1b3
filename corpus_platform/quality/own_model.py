"""Scoring with a fastText model that the user brings."""

import functools
import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.compiled import F32
from corpus_platform.core.errors import InputError
from corpus_platform.core.resources import Resource
from corpus_platform.quality.labels import GOOD_WORDS

_PREFIX = "__label__"
# fastText stops reading at a line break or `</s>`, and a NUL ends a word.
_STOPPERS = re.compile(r"[\n\0]|</s>")
_UNSPACED = re.compile(r"([\u3001-\u30ff\u3400-\u9fff\uff01-\uff1f\U00020000-\U0003134f])")


@dataclass(frozen=True)
class OwnModel:
    file: Resource
    good_label: str | None
    split_chinese: bool

    def score(self, texts: pa.Array) -> F32:
        """One call per text, because fastText's batches skip a text without known words."""
        model, label = _load(self)
        scores = np.zeros(len(texts), np.float32)
        for row, text in enumerate(texts.to_pylist()):
            line = _STOPPERS.sub(" ", text)
            line = " ".join(_UNSPACED.split(line)) if self.split_chinese else line
            scores[row] = dict(zip(*model.predict(line, k=-1), strict=True)).get(label, 0)
        return scores.clip(0, 1)


@functools.lru_cache(maxsize=1)
def _load(own: OwnModel) -> tuple[Any, str]:
    import fasttext

    try:
        model = fasttext.load_model(str(own.file.path))
    except ValueError as error:
        raise InputError(
            f"quality.classifier.model: {own.file.path} is not a fastText model."
        ) from error
    names = {label.removeprefix(_PREFIX): label for label in model.labels}
    if own.good_label:
        chosen = [name for name in names if name == own.good_label.removeprefix(_PREFIX)]
    else:
        chosen = [name for name in names if name.lower() in GOOD_WORDS and len(names) == 2]
    if len(chosen) != 1:
        raise InputError(
            "quality.classifier.good_label must name the model's label for good text, "
            f"one of: {', '.join(names):.200}."
        )
    return model, names[chosen[0]]
