"""Signals without a build, and a plug-in that adds one."""

import pyarrow as pa

from corpus_platform.filtering.signals import measure
from corpus_platform.text.units import split_units

MARKS_PLUGIN = """
from pathlib import Path
import pyarrow.compute as pc
from corpus_platform import Signal

class Marks(Signal):
    words: Path

    def measure(self, batch):
        return {"marks": pc.count_substring(batch["text"], self.words.read_text())}
"""


def signals(*texts):
    return pa.table(measure(split_units(pa.array(texts, pa.large_string())))).to_pylist()
