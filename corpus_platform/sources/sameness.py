"""How much a set of documents repeats itself."""

import numpy as np
import pyarrow as pa

from corpus_platform.core.hashing import GOLDEN
from corpus_platform.text.units import split_units

SAMPLE_DOCUMENTS = 1000
_GRAM = 5


def sameness(texts: pa.Array) -> float | None:
    """The share of the documents' distinct 5-grams that another document also holds."""
    units = split_units(texts)
    per_document = []
    for hashes in np.split(units.hashes, units.offsets[1:-1]):
        grams = np.zeros(max(0, len(hashes) - _GRAM + 1), np.uint64)
        for shift in range(_GRAM):
            grams = grams * GOLDEN + hashes[shift : shift + len(grams)]
        per_document.append(np.unique(grams))
    counts = np.unique(np.concatenate(per_document), return_counts=True)[1]
    return round(float(counts[counts > 1].sum() / counts.sum()), 4) if len(counts) else None
