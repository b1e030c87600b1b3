"""All that dedup needs to know of a text. No threshold and no verdict enters."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpus_platform.core.hashing import digest_texts
from corpus_platform.dedup.minhash import sketch
from corpus_platform.dedup.sentences import sentences
from corpus_platform.dedup.settings import DedupSettings
from corpus_platform.dedup.simhash import simhash
from corpus_platform.text.simplified import simplified_table
from corpus_platform.text.units import Units, split_units


@dataclass(frozen=True)
class Fingerprinting:
    shingle: int
    fold_traditional: bool
    simhash: bool
    sentences: bool

    @classmethod
    def of(cls, settings: DedupSettings | None) -> Fingerprinting:
        """With dedup off the defaults hold, for the audit, and so that turning it on is quick."""
        own = settings or DedupSettings()
        return cls(own.shingle, own.fold_traditional, own.method == "simhash", bool(own.passages))

    def take(self, units: Units) -> tuple[pa.Table, pa.Table]:
        """Fingerprints of whole documents, and of their sentences."""
        if self.fold_traditional:
            units = split_units(units.texts, simplified_table())
        documents = {
            "digest": digest_texts(units.texts),
            "sketch": sketch(units, self.shingle),
            "is_blank": np.diff(units.offsets) == 0,
        }
        if self.simhash:
            documents["simhash"] = simhash(units, self.shingle)
        parts = {}
        if self.sentences:
            parts["sentences"] = sentences(units.texts, fold_traditional=self.fold_traditional)
        return pa.table(documents), pa.table(parts)
