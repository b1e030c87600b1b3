"""Which languages a document is written in, and in what shares.

Scripts settle Chinese, Japanese and Korean, and function words settle most English. CLD2 reads
only the stretches that remain. Code, formulas and lists of names count for no language, and Latin
terms inside Chinese sentences count as Chinese.
"""

import codecs
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pycld2

from corpus_platform.core.compiled import F64, I32, I64, U8, U32, I64Matrix, kernel, subroutine
from corpus_platform.text import tables
from corpus_platform.text.stop_words import ONLY_ENGLISH_WORDS
from corpus_platform.text.tables import CJK_BITS, HAN_BITS, LATIN_BITS, OTHER_SCRIPT_BITS
from corpus_platform.text.units import Units

UNKNOWN = "und"
BY_SCRIPT = ("zh", "ja", "ko", "en")
# Shares are of letters. One Chinese character says about as much as three Latin letters.
CJK_WEIGHT = 3
_STRETCH_WORDS = 32
_MIN_UNSURE_SHARE = 0.05
_SAMPLE_STRETCHES = 8
_ENGLISH, _TERMS, _CODE, _UNSURE, _UNSURE_OTHER_SCRIPT = range(5)
_CLD2_CODES = {"iw": "he", "jw": "jv", "zh-Hant": "zh", "un": UNKNOWN}


@dataclass
class Verdicts:
    """Weights per document and language, and how sure the identifier is of the heaviest."""

    names: list[str]
    weights: F64
    confidence: F64

    def replace(self, rows: dict[int, dict[str, float]]) -> None:
        self.names += sorted({name for own in rows.values() for name in own} - {*self.names})
        self.weights = np.pad(self.weights, ((0, 0), (0, len(self.names) - self.weights.shape[1])))
        self.weights[list(rows)] = 0
        for row, own in rows.items():
            for name, weight in own.items():
                self.weights[row, self.names.index(name)] = weight


def identify(units: Units, stop_numbers: U8) -> Verdicts:
    letters, stretches, stretch_offsets = _sort_stretches(
        units.starts, units.ends, units.kinds, units.classes, stop_numbers, units.offsets
    )
    han, kana, hangul = (
        CJK_WEIGHT * units.count(bits) for bits in (HAN_BITS, 1 << tables.KANA, 1 << tables.HANGUL)
    )
    # Japanese and Korean use Han too. Short of that, kana are quotations, with as many Han.
    japanese_han = np.where(4 * kana >= han, han, kana) * (kana > hangul)
    korean_han = han * (hangul >= np.maximum(han, kana))
    weights = np.stack(
        [
            han - japanese_han - korean_han,
            kana + japanese_han,
            hangul + korean_han,
            letters[:, _ENGLISH],
        ],
        axis=1,
    ).astype(np.float64)
    weights[np.arange(len(units)), weights[:, :3].argmax(axis=1)] += letters[:, _TERMS]
    settled, unsure = weights.sum(axis=1), letters[:, _UNSURE] + letters[:, _UNSURE_OTHER_SCRIPT]
    verdicts = Verdicts(list(BY_SCRIPT), weights, _confidence(settled))
    asked = {}
    for row in np.flatnonzero(unsure > _MIN_UNSURE_SHARE * (settled + unsure)).tolist():
        spans = stretches[stretch_offsets[row] : stretch_offsets[row + 1]]
        shares = _ask_cld2(_sample(units.points, spans))
        found = {name: share * unsure.item(row) for name, share in shares.items()}
        asked[row] = found = found or {UNKNOWN: letters.item(row, _UNSURE_OTHER_SCRIPT)}
        for name, weight in zip(BY_SCRIPT, weights[row].tolist(), strict=True):
            if weight:
                found[name] = found.get(name, 0) + weight
        verdicts.confidence[row] = _confidence(sum(found.values()))
    verdicts.replace(asked)
    # Code with no sentence in it is filed under English, with no confidence.
    only_code = (verdicts.weights.sum(axis=1) == 0) & (letters[:, _CODE] > 0)
    verdicts.weights[only_code, BY_SCRIPT.index("en")] = 1
    return verdicts


def _confidence(evidence: Any) -> Any:
    """Grows with the letters that were identified: 0.5 at 12, and 0.99 at 1,200."""
    return evidence / (evidence + 12)


def _sample(points: U32, spans: I64Matrix) -> bytes:
    step = -(-len(spans) // _SAMPLE_STRETCHES)
    view = points.data
    pieces = [view[start : min(end, start + 400)] for start, end in spans[::step].tolist()]
    return codecs.utf_32_le_decode(b" \0\0\0".join(pieces))[0].encode()


def _ask_cld2(text: bytes) -> dict[str, float]:
    try:
        is_reliable, _, guesses = pycld2.detect(text, isPlainText=True)
    except pycld2.error:  # It refuses some valid code points.
        printable = "".join(filter(str.isprintable, text.decode()))
        is_reliable, _, guesses = pycld2.detect(printable, isPlainText=True)
    shares: dict[str, int] = {}
    for _, code, percent, _ in guesses:
        # Chinese, Japanese and Korean are counted by script already.
        if (name := _CLD2_CODES.get(code, code)) not in (UNKNOWN, *BY_SCRIPT[:3]):
            shares[name] = shares.get(name, 0) + percent
    total = sum(shares.values())
    return {name: percent / total for name, percent in shares.items() if is_reliable and total}


def language_columns(units: Units, verdicts: Verdicts) -> dict[str, pa.Array]:
    # Sorted names make ties fall the same way in every batch.
    order = np.argsort(verdicts.names)
    names, weights = np.array([*verdicts.names, UNKNOWN])[[*order, -1]], verdicts.weights[:, order]
    totals = np.sort(weights, axis=1).cumsum(axis=1)[:, -1]
    known = totals > 0
    shares = (weights / np.where(known, totals, 1)[:, None]).astype(np.float32)
    labels = np.where(known, weights.argmax(axis=1), -1 % len(names))
    rows, present = np.nonzero(shares)
    offsets = np.searchsorted(rows, np.arange(len(units) + 1)).astype(np.int32)
    dictionary = pa.array(names.tolist(), pa.string())
    simplified, traditional = (
        units.count(1 << kind) for kind in (tables.SIMPLIFIED, tables.TRADITIONAL)
    )
    no_script = (names[labels] != "zh") | (simplified + traditional == 0)
    script = pa.array((traditional > simplified).astype(np.int8), mask=no_script)
    return {
        "language": dictionary.take(labels),
        "language_confidence": pa.array(verdicts.confidence.astype(np.float32)),
        "language_share": pa.array(shares.max(axis=1), mask=~known),
        "language_shares": pa.MapArray.from_arrays(
            offsets, dictionary.take(present), shares[rows, present]
        ),
        "chinese_script": pa.array(["simplified", "traditional"]).take(script),
    }


@kernel
def _sort_stretches(
    starts: I32, ends: I32, kinds: U32, classes: U8, stop_numbers: U8, offsets: I64
) -> tuple[I64Matrix, I64Matrix, I64]:
    """Letters per document by kind of stretch, and the spans of the unsure stretches.

    A stretch is up to 32 words outside the CJK scripts, and ends early where those resume.
    """
    documents = len(offsets) - 1
    letters = np.zeros((documents, 5), np.int64)
    spans = np.empty((len(starts) // 2 + documents, 2), np.int64)
    span_offsets = np.zeros(documents + 1, np.int64)
    count = 0
    for doc in range(documents):
        unit, last = offsets[doc], offsets[doc + 1]
        while unit < last:
            if kinds[np.uint64(unit)] & CJK_BITS:
                unit += 1
                continue
            first = unit
            words = english = latin = other = 0
            while unit < last and words < _STRETCH_WORDS and not kinds[np.uint64(unit)] & CJK_BITS:
                at = np.uint64(unit)
                length = ends[at] - starts[at]
                words += kinds[at] & (LATIN_BITS | OTHER_SCRIPT_BITS) != 0
                english += (stop_numbers[at] > 0) & (stop_numbers[at] <= ONLY_ENGLISH_WORDS)
                latin += length * (kinds[at] & LATIN_BITS != 0)
                # A lone Greek letter is a variable.
                is_variable = (length == 1) & (kinds[at] == 1 << tables.OTHER_LETTER)
                other += length * ((kinds[at] & OTHER_SCRIPT_BITS != 0) & (not is_variable))
                unit += 1
            if not latin + other:
                continue
            beside_cjk = (unit < last and kinds[unit] & CJK_BITS != 0) or (
                first > offsets[doc] and kinds[first - 1] & CJK_BITS != 0
            )
            kind = _judge(
                classes[starts[first] : ends[unit - 1]], words, english, latin, other, beside_cjk
            )
            letters[doc, kind] += latin + other
            if kind >= _UNSURE:
                spans[count, 0], spans[count, 1] = starts[first], ends[unit - 1]
                count += 1
        span_offsets[doc + 1] = count
    return letters, spans[:count], span_offsets


@subroutine
def _judge(classes: U8, words: int, english: int, latin: int, other: int, beside_cjk: bool) -> int:
    if beside_cjk and words <= 8:
        return _TERMS
    if 4 * other > latin:
        return _UNSURE_OTHER_SCRIPT
    if english and 11 * english >= words:
        return _ENGLISH
    operators = 0
    for kind in classes:
        operators += kind == tables.OPERATOR
    return _CODE if 5 * operators >= words else _UNSURE
