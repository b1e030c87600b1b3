"""A fastText classifier over hashed units and their pairs.

It trains on the numbers that `features` gives, so it never sees text, spaces or `</s>`. Its two
matrices are then multiplied into one weight per feature and class, and a kernel scores a whole
batch from the same `features`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from corpus_platform.core.arrays import Column, numbers, offsets_of, text_batches
from corpus_platform.core.compiled import F32, I32, I64, U8, U32, U64, WRITABLE, kernel
from corpus_platform.core.hashing import GOLDEN, lottery
from corpus_platform.text.tables import FULL_STOP, NEWLINE, OPERATOR, PUNCTUATION, SYMBOL
from corpus_platform.text.units import Units, split_units

_BITS = 20
DIMENSIONS = 8
_EPOCHS = (4, 25)
_MIN_DOCUMENTS = 3
# A feature in this share of documents stays only if one class has it this many times as often.
_COMMON, _LEANING = 0.15, 3
# Every document ends in this feature, which so serves as the bias.
_END = 1 << _BITS
_MARKS = 1 << NEWLINE | 1 << PUNCTUATION | 1 << FULL_STOP | 1 << OPERATOR | 1 << SYMBOL

Matrix = NDArray[np.float32]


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
    weights: Matrix
    """A row per known feature, and a column per class."""

    @classmethod
    def train(
        cls, examples: pa.Array, labels: list[str], effort: int, *, sharp: bool = False
    ) -> Classifier:
        """`examples` come from `features`. `effort` is about how many features are read in all.

        `sharp` suits clean labels of topic: large steps, and only features that tell. On noisy
        labels, and on style, that learns the noise.
        """
        classes, codes = np.unique(labels, return_inverse=True)
        examples = telling_features(examples, codes, _COMMON if sharp else 1)
        # A document is the mean of its features, so long ones can take large steps.
        rate = float(np.clip(len(examples.flatten()) / len(labels) / 16, 1, 10)) if sharp else 1.0
        epochs = int(np.clip(effort // (len(examples.flatten()) + 1), *_EPOCHS))
        known, embeddings, outputs = train_matrices(examples, codes, epochs, rate)
        # einsum adds in one order, whatever BLAS and its threads would do.
        return cls(classes.tolist(), known, np.einsum("wd,cd->wc", embeddings, outputs))

    def logits(self, examples: pa.Array) -> Matrix:
        offsets = offsets_of(numbers(examples.value_lengths()))
        sums = _mean_weights(
            numbers(examples.flatten()),
            offsets,
            self._rows,
            self.weights.ravel(),
            len(self.classes),
        )
        return sums.reshape(-1, len(self.classes))

    def chances(self, examples: pa.Array) -> Matrix:
        logits = self.logits(examples)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    @cached_property
    def _rows(self) -> I32:
        return _rows_of(self.known)

    def to_table(self) -> pa.Table:
        columns = {f"weight:{name}": self.weights[:, n] for n, name in enumerate(self.classes)}
        return pa.table({"feature": self.known, **columns})

    @classmethod
    def from_table(cls, table: pa.Table) -> Classifier:
        known, *weights = map(numbers, table.columns)
        classes = [name.removeprefix("weight:") for name in table.column_names[1:]]
        return cls(classes, known, np.stack(weights, axis=1))


def telling_features(examples: pa.Array, labels: I64, common_share: float) -> pa.Array:
    """Without the rare features, and those that are common in every class, which only dilute."""
    values, lengths = numbers(examples.flatten()), numbers(examples.value_lengths())
    counts, sizes = np.bincount(values), np.bincount(labels)
    is_telling = counts >= _MIN_DOCUMENTS
    common = np.flatnonzero(counts > common_share * len(labels))
    owners, leans = np.repeat(labels, lengths), np.zeros(len(common), bool)
    for label, size in enumerate(sizes.tolist() if len(common) else ()):
        own = np.bincount(values[owners == label], minlength=len(counts))[common]
        leans |= own * (len(labels) - size) > _LEANING * (counts[common] - own) * size
    is_telling[common] &= leans
    kept = np.flatnonzero(is_telling[values])
    return pa.LargeListArray.from_arrays(np.searchsorted(kept, offsets_of(lengths)), values[kept])


def train_matrices(
    examples: pa.Array, labels: I64, epochs: int, rate: float
) -> tuple[I32, Matrix, Matrix]:
    """The features that occur, a row for each of them, and a row for each class."""
    values, offsets = numbers(examples.flatten()), offsets_of(numbers(examples.value_lengths()))
    known = np.append(np.flatnonzero(np.bincount(values)), _END).astype(np.int32)
    rows, end = _rows_of(known)[values], len(known) - 1
    # Read in order, a class that came all at the start would be forgotten.
    order = np.argsort(lottery(np.arange(len(labels), dtype=np.uint64), 0, "fasttext"))
    while True:
        embeddings = first_embeddings(known)
        outputs = np.zeros((labels.max() + 1, DIMENSIONS), np.float32)
        turns = np.tile(order, epochs)
        _descend(rows, offsets, end, labels, turns, rate, embeddings.ravel(), outputs.ravel())
        if np.isfinite(outputs).all():
            return known, embeddings, outputs
        rate /= 8  # Short documents among long ones can make it diverge.


def first_embeddings(known: I32) -> Matrix:
    cells = np.add.outer(known.astype(np.int64) * DIMENSIONS, np.arange(DIMENSIONS))
    return ((lottery(cells.view(np.uint64), 0, "weights") / 2**63 - 1) / DIMENSIONS).astype(
        np.float32
    )


def _rows_of(known: I32) -> I32:
    rows = np.full(_END + 1, -1, np.int32)
    rows[known] = np.arange(len(known))
    return rows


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


@kernel
def _descend(
    rows: I32, offsets: I64, end: int, labels: I64, turns: I64, rate: float,
    embeddings: Annotated[F32, WRITABLE], outputs: Annotated[F32, WRITABLE],
) -> None:  # fmt: skip
    """fastText's own steps. The library spends nearly all its time on parsing text for them."""
    hidden, change = np.empty(DIMENSIONS, np.float32), np.empty(DIMENSIONS, np.float32)
    odds, width = np.empty(len(outputs) // DIMENSIONS), np.uint64(DIMENSIONS)
    # The rate falls with the words read, and fastText counts a label and a line's end as words.
    read, total = 0, (len(rows) + 2 * len(labels)) * (len(turns) // len(labels))
    for doc in turns:
        own, largest, mass = rows[offsets[doc] : offsets[doc + 1]], -np.inf, 0.0
        for axis in range(DIMENSIONS):
            hidden[axis], change[axis] = embeddings[end * DIMENSIONS + axis], 0
        for row in own:
            for axis in range(DIMENSIONS):
                hidden[axis] += embeddings[np.uint64(row) * width + np.uint64(axis)]
        for label in range(len(odds)):
            odds[label] = 0
            for axis in range(DIMENSIONS):
                odds[label] += outputs[label * DIMENSIONS + axis] * hidden[axis] / (len(own) + 1)
            largest = max(largest, odds[label])
        for label in range(len(odds)):
            odds[label] = np.exp(odds[label] - largest)
            mass += odds[label]
        for label in range(len(odds)):
            error = (label == labels[doc]) - odds[label] / mass
            step = rate * (1 - read / total) * error / (len(own) + 1)
            for axis in range(DIMENSIONS):
                change[axis] += step * outputs[label * DIMENSIONS + axis]
                outputs[label * DIMENSIONS + axis] += step * hidden[axis]
        for axis in range(DIMENSIONS):
            embeddings[end * DIMENSIONS + axis] += change[axis]
        for row in own:
            for axis in range(DIMENSIONS):
                embeddings[np.uint64(row) * width + np.uint64(axis)] += change[axis]
        read += len(own) + 2
