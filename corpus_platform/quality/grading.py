"""The quality score: fastText's opinion of the words, blended with the shape of the text."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import numbers, text_batches, whole
from corpus_platform.core.compiled import F32, F64, Bools
from corpus_platform.core.hashing import digest_texts
from corpus_platform.quality.classifier import Classifier, features_of
from corpus_platform.quality.metrics import precision_recall, roc_auc

EXCERPT_BYTES = 4096
MIN_PER_CLASS = 10
DEFAULT_MIN_SCORE = 0.5
_COUNTS = ["chars", "prose_chars"]
_RATIOS = """uppercase_ratio capitalised_word_ratio newline_ratio short_line_ratio digit_ratio
special_char_ratio boilerplate_ratio ellipsis_ratio stop_word_ratio punctuated_line_ratio
prose_ratio top_2gram_ratio duplicate_line_ratio duplicate_10gram_ratio""".split()
SHAPE_SIGNALS = [*_COUNTS, *_RATIOS]
_FOLDS = 3
_TRAINING_FEATURES = 6_000_000
# The shape signals are many and weak, and fastText's opinion is one and strong.
_SHAPE_PENALTY, _OWN_PENALTY = 10.0, 1.0


@dataclass(frozen=True)
class Grader:
    TABLES: ClassVar = ("words", "blend", "trained_on")

    words: Classifier
    blend: pa.Table
    """For fastText's log odds, each shape signal and a constant: `weight`, `low` and `high`.

    Inputs are held to the range seen in training, or an odd shape could outvote everything.
    """
    trained_on: pa.Table
    """The `digest` of each training excerpt, and its log `odds` from a model that never saw it."""

    @classmethod
    def train(cls, examples: pa.Table, good: Bools) -> tuple[Grader, dict[str, Any]]:
        """`examples` has distinct excerpts as `text`, and the shape signals of the whole texts."""
        found = features_of(examples["text"])
        folds = np.empty(len(good), np.int64)
        folds[np.argsort(good, kind="stable")] = np.arange(len(good)) % _FOLDS
        odds, held_out = np.empty(len(good)), np.empty(len(good))
        for unseen in (folds == fold for fold in range(_FOLDS)):
            odds[unseen] = _odds(_words(found.filter(~unseen), good[~unseen]), found.filter(unseen))
        inputs = _inputs(odds, examples)
        low, high = np.percentile(inputs, [2, 98], axis=0).round(6)
        low[0], high[0] = -np.inf, np.inf
        inputs = inputs.clip(low, high)
        for unseen in (folds == fold for fold in range(_FOLDS)):
            held_out[unseen] = _chance(inputs[unseen], _fit(inputs[~unseen], good[~unseen]))
        trained_on = pa.table({"digest": digest_texts(whole(examples["text"])), "odds": odds})
        figures = {
            "good": int(good.sum()),
            "bad": int((~good).sum()),
            "roc_auc": round(roc_auc(held_out, good), 4),
            "fasttext_roc_auc": round(roc_auc(odds, good), 4),
            **precision_recall(held_out >= DEFAULT_MIN_SCORE, good),
        }
        blend = pa.table({"weight": _fit(inputs, good), "low": low, "high": high})
        return cls(_words(found, good), blend, trained_on), figures

    def score(self, excerpts: pa.Array, signals: pa.Table) -> F32:
        odds = np.concatenate(
            [_odds(self.words, features_of(batch)) for batch in text_batches(excerpts)]
        )
        seen = pc.index_in(digest_texts(excerpts), whole(self.trained_on["digest"]))
        unbiased = numbers(self.trained_on["odds"].take(seen))
        inputs = _inputs(np.where(np.isnan(unbiased), odds, unbiased), signals)
        weights, low, high = map(numbers, self.blend.columns)
        return _chance(inputs.clip(low, high), weights).astype(np.float32)

    def to_tables(self) -> dict[str, pa.Table]:
        return dict(
            zip(self.TABLES, (self.words.to_table(), self.blend, self.trained_on), strict=True)
        )

    @classmethod
    def from_tables(cls, words: pa.Table, blend: pa.Table, trained_on: pa.Table) -> Grader:
        return cls(Classifier.from_table(words), blend, trained_on)


def _words(examples: pa.Array, good: Bools) -> Classifier:
    return Classifier.train(examples, np.where(good, "good", "bad").tolist(), _TRAINING_FEATURES)


def _odds(words: Classifier, examples: pa.Array) -> F64:
    bad, good = words.logits(examples).T.astype(np.float64)
    odds: F64 = good - bad
    return odds


def _inputs(odds: F64, signals: pa.Table) -> F64:
    values = {name: np.nan_to_num(numbers(signals[name]).astype(float)) for name in SHAPE_SIGNALS}
    # Past the length of a long article, more length says nothing.
    counts = (np.log1p(np.minimum(values[name], 20_000)) for name in _COUNTS)
    ratios = (np.sqrt(np.minimum(values[name], 1)) for name in _RATIOS)
    return np.stack([odds, *counts, *ratios, np.ones(len(odds))], axis=1)


def _chance(inputs: F64, weights: F64) -> F64:
    chances: F64 = (1 + np.tanh((inputs * weights).sum(axis=1) / 2)) / 2
    return chances


def _fit(inputs: F64, good: Bools) -> F64:
    """Ridge logistic regression by Newton's method, on standardised inputs."""
    centre, spread = inputs.mean(axis=0), np.maximum(inputs.std(axis=0), 0.02)
    centre[-1], spread[-1] = 0, 1
    scaled, weights = (inputs - centre) / spread, np.zeros(len(centre))
    penalty = np.array([_OWN_PENALTY, *[_SHAPE_PENALTY] * len(SHAPE_SIGNALS), 0.01])
    for _ in range(25):
        chances = _chance(scaled, weights)
        curvature = (scaled.T * (chances * (1 - chances))) @ scaled + np.diag(penalty)
        weights -= np.linalg.solve(curvature, scaled.T @ (chances - good) + penalty * weights)
    weights /= spread
    weights[-1] -= weights @ centre
    # Rounded, so that another BLAS gives the same file.
    return weights.round(6)
