"""fastText over hashed units and their pairs.

fastText trains on the numbers that `features` gives, so it never sees text, spaces or `</s>`. Its
two matrices are then multiplied into one weight per feature and class, and a kernel scores a whole
batch from the same `features`.
"""

import tempfile
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpus_platform.core.arrays import (
    TEXT,
    Column,
    numbers,
    offsets_of,
    text_batches,
    text_buffers,
    whole,
)
from corpus_platform.core.compiled import F32, I32, I64, U8, U32, U64, kernel
from corpus_platform.core.hashing import GOLDEN, lottery
from corpus_platform.text.tables import FULL_STOP, NEWLINE, OPERATOR, PUNCTUATION, SYMBOL
from corpus_platform.text.units import Units, split_units

_BITS = 20
_DIMENSIONS = 8
_EPOCHS = (4, 25)
_MIN_DOCUMENTS = 3
# A feature in this share of documents stays only if one class has it this many times as often.
_COMMON, _LEANING = 0.15, 3
# Every document ends in this feature, which so serves as the bias.
_END = 1 << _BITS
_MARKS = 1 << NEWLINE | 1 << PUNCTUATION | 1 << FULL_STOP | 1 << OPERATOR | 1 << SYMBOL


def features_of(texts: Column) -> pa.Array:
    return pa.concat_arrays([features(split_units(batch)) for batch in text_batches(texts)])


def features(units: Units) -> pa.Array:
    """Per document, its distinct units, pairs of units, and marks that follow a unit."""
    values, offsets = _features(
        units.hashes, units.ends, units.points, units.classes, units.offsets, units.point_offsets
    )
    return pa.LargeListArray.from_arrays(offsets, values)


@dataclass(frozen=True)
class Classifier:
    classes: list[str]
    known: I32
    weights: NDArray[np.float32]
    """A row per known feature, and a column per class."""

    @classmethod
    def train(
        cls, examples: pa.Array, labels: list[str], effort: int, *, sharp: bool = False
    ) -> "Classifier":
        """`examples` come from `features`. `effort` is about how many features are read in all.

        `sharp` suits clean labels of topic: large steps, and only features that tell. On noisy
        labels, and on style, that learns the noise.
        """
        classes, codes = np.unique(labels, return_inverse=True)
        examples = telling_features(examples, codes, _COMMON if sharp else 1)
        # A document is the mean of its features, so long ones can take large steps.
        rate = float(np.clip(len(examples.flatten()) / len(labels) / 16, 1, 10)) if sharp else 1.0
        epochs = int(np.clip(effort // (len(examples.flatten()) + 1), *_EPOCHS))
        model = train_fasttext(examples, codes.tolist(), epochs, rate)
        columns = np.argsort([int(name.removeprefix("__label__")) for name in model.labels])
        known = np.array([_END if word == "</s>" else word for word in model.words], np.int32)
        # einsum adds in one order, whatever BLAS and its threads would do.
        weights = np.einsum("wd,cd->wc", model.get_input_matrix(), model.get_output_matrix())
        return cls(classes.tolist(), known, np.ascontiguousarray(weights[:, columns]))

    def logits(self, examples: pa.Array) -> NDArray[np.float32]:
        offsets = offsets_of(numbers(examples.value_lengths()))
        sums = _mean_weights(
            numbers(examples.flatten()),
            offsets,
            self._rows,
            self.weights.ravel(),
            len(self.classes),
        )
        return sums.reshape(-1, len(self.classes))

    def chances(self, examples: pa.Array) -> NDArray[np.float32]:
        logits = self.logits(examples)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        chances: NDArray[np.float32] = odds / odds.sum(axis=1, keepdims=True)
        return chances

    @cached_property
    def _rows(self) -> I32:
        rows = np.full(_END + 1, -1, np.int32)
        rows[self.known] = np.arange(len(self.known))
        return rows

    def to_table(self) -> pa.Table:
        columns = {f"weight:{name}": self.weights[:, n] for n, name in enumerate(self.classes)}
        return pa.table({"feature": self.known, **columns})

    @classmethod
    def from_table(cls, table: pa.Table) -> "Classifier":
        known, *weights = map(numbers, table.columns)
        classes = [name.removeprefix("weight:") for name in table.column_names[1:]]
        return cls(classes, known, np.stack(weights, axis=1))


def telling_features(examples: pa.Array, labels: I64, common_share: float) -> pa.Array:
    """Without the rare features, and those that are common in every class, which only dilute."""
    values, lengths = numbers(examples.flatten()), numbers(examples.value_lengths())
    counts, sizes = np.bincount(values), np.bincount(labels)
    is_telling, common = (
        counts >= _MIN_DOCUMENTS,
        np.flatnonzero(counts > common_share * len(labels)),
    )
    owners, leans = np.repeat(labels, lengths), np.zeros(len(common), bool)
    for label, size in enumerate(sizes.tolist()):
        own = np.bincount(values[owners == label], minlength=len(counts))[common]
        leans |= own * (len(labels) - size) > _LEANING * (counts[common] - own) * size
    is_telling[common] &= leans
    offsets = offsets_of(is_telling[values])[offsets_of(lengths)]
    return pa.LargeListArray.from_arrays(offsets, values[is_telling[values]])


def as_lines(examples: pa.Array) -> pa.Array:
    """What fastText reads."""
    return pc.binary_join(examples.cast(pa.large_list(TEXT)), pa.scalar(" ", TEXT))


def train_fasttext(examples: pa.Array, labels: list[int], epochs: int, rate: float) -> Any:
    import fasttext

    tags = pa.array([f"__label__{label}" for label in labels], TEXT)
    end, space = pa.scalar("\n", TEXT), pa.scalar(" ", TEXT)
    lines = pc.binary_join_element_wise(tags, as_lines(examples), end, space)
    # fastText reads in order, and would forget a class that came all at the start.
    order = np.argsort(lottery(np.arange(len(labels), dtype=np.uint64), 0, "fasttext"))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "examples.txt")
        path.write_bytes(text_buffers(whole(lines).take(order))[0].data)
        # It is reproducible with one thread only.
        train = partial(
            fasttext.train_supervised, str(path), dim=_DIMENSIONS, epoch=epochs, thread=1, verbose=0
        )
        try:
            return train(lr=rate)
        except RuntimeError:  # Short documents among long ones can make it diverge.
            return train(lr=rate / 8)


@kernel
def _features(
    hashes: U64, ends: I32, points: U32, classes: U8, offsets: I64, point_offsets: I64
) -> tuple[I32, I64]:
    found, found_offsets = np.empty(3 * len(hashes) + 1, np.int32), np.zeros(len(offsets), np.int64)
    seen = np.zeros(_END // 8, np.uint8)
    count = 0
    for doc in range(len(offsets) - 1):
        first, previous, last_char = count, np.uint64(0), point_offsets[doc + 1] - 1
        for unit in range(np.uint64(offsets[doc]), np.uint64(offsets[doc + 1])):
            own, after = hashes[unit], np.uint64(min(ends[unit], last_char))
            mark = np.uint64(points[after]) if _MARKS >> classes[after] & 1 else own
            for value in (own, previous * GOLDEN + own, mark):
                feature = value * GOLDEN >> np.uint64(64 - _BITS)
                byte, bit = feature >> np.uint64(3), np.uint64(1) << (feature & np.uint64(7))
                found[np.uint64(count)] = feature
                count += seen[byte] & bit == 0
                seen[byte] |= bit
            previous = mark
        for feature in found[first:count]:
            seen[np.uint64(feature >> 3)] = 0
        found_offsets[doc + 1] = count
    return found[:count], found_offsets


@kernel
def _mean_weights(examples: I32, offsets: I64, rows: I32, weights: F32, width: int) -> F32:
    means = np.zeros((len(offsets) - 1, width), np.float32)
    matrix, hits = weights.reshape(-1, width), np.empty(len(examples) + 1, np.int32)
    for doc in range(len(means)):
        hits[0], count, sums = rows[_END], 1, means[doc]
        for feature in examples[offsets[doc] : offsets[doc + 1]]:
            hits[np.uint64(count)] = row = rows[np.uint64(feature)]
            count += row >= 0
        for row in hits[:count]:
            for column in range(width):
                sums[column] += matrix[np.uint64(row), column]
        sums /= count
    return means.ravel()
