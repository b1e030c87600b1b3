"""Finding damage in bulk, so that a thousand damaged files are not a thousand restarts."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from corpus_platform.engines.engine import Engine
from corpus_platform.stages.graph import Graph
from corpus_platform.store.stored import DamagedFileError, Stored

# So many damaged files in one stage are no accident, and reading all of it then pays.
_SUSPICIOUS = 3


@dataclass
class Repairs:
    """Reading a damaged file withdraws its receipt, so the next walk runs its task again."""

    graph: Graph
    engine: Engine
    _met: set[str] = field(default_factory=set)
    _by_stage: Counter[str] = field(default_factory=Counter)

    def prepare(self, damage: DamagedFileError) -> None:
        """Raises it if making the file again did not help."""
        if damage.path in self._met:
            raise damage
        self._met.add(damage.path)
        for stage, receipts in self.graph.receipts.items():
            outputs = [list(receipt.files.values()) for receipt in receipts.values()]
            if any(file.path == damage.path for files in outputs for file in files):
                self._by_stage[stage] += 1
                if self._by_stage[stage] % _SUSPICIOUS == 0:
                    size = sum(file.size for files in outputs for file in files)
                    list(self.engine.map([partial(_read_all, files) for files in outputs], size))
                return


def _read_all(files: list[Stored]) -> None:
    with suppress(DamagedFileError):
        for file in files:
            for _ in file.chunks():
                pass
