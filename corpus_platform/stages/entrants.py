"""The documents that take part in dedup."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import numbers
from corpus_platform.core.compiled import Bools
from corpus_platform.stages import filtered
from corpus_platform.stages.graph import Graph, Shard
from corpus_platform.stages.overlap import Leaks, leaks_of
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.signals import FINGERPRINTS, SENTENCES, SIGNALS
from corpus_platform.store.stored import Receipt, Stored
from corpus_platform.text.spans import cut_bytes, span_lists

# A document that was little but a benchmark item is dropped, even where items are cut out.
_MIN_BYTES_AROUND_ITEM = 100


@dataclass(frozen=True)
class Batch:
    """A shard, or a file of an earlier release."""

    shard: Shard | None
    records: Stored
    fingerprints: Stored
    sentences: Stored | None


def batches(graph: Graph, releases: list[Receipt]) -> list[Batch]:
    """The shards come first, so a shard's index is that of its batch."""
    own = [(s, graph.receipt("cleaned", s), graph.receipt("signals", s)) for s in graph.shards]
    return [
        Batch(shard, ids.files[RECORDS], prints.files[FINGERPRINTS], prints.files.get(SENTENCES))
        for shard, ids, prints in [*own, *((None, file, file) for file in releases)]
    ]


@dataclass(frozen=True)
class Entrants:
    """What the filters keep, less what a benchmark drops: neither may take its copies with it."""

    survivors: Stored
    leaks: Leaks | None
    signals: Stored | None

    @classmethod
    def of(cls, graph: Graph, shard: Shard) -> Entrants:
        leaks = leaks_of(graph, shard)
        signals = graph.file("signals", shard, SIGNALS) if leaks else None
        return cls(graph.file("filtered", shard, filtered.SURVIVORS), leaks, signals)

    def chosen(self) -> Bools:
        survives: Bools = numbers(self.survivors.column("survives"))
        if self.leaks and self.signals:
            return survives & ~leaked(self.leaks.table(), self.signals)
        return survives


def leaked(hits: pa.Table, signals: Stored) -> Bools:
    """The documents that benchmarks drop."""
    is_dropped = is_hollowed(hits, hits, signals)
    is_dropped[numbers(hits["row"].filter(hits["drops"]))] = True
    return is_dropped


def is_hollowed(hits: pa.Table, spans: pa.Table, signals: Stored) -> Bools:
    """The documents with a hit of which too little is left without these spans."""
    sizes = numbers(signals.column("bytes"))
    cuts = span_lists(len(sizes), *map(numbers, spans.select(["row", "start", "end"]).columns))
    has_hit = np.bincount(numbers(hits["row"]), minlength=len(sizes)) > 0
    is_hollow: Bools = has_hit & (sizes - cut_bytes(cuts) < _MIN_BYTES_AROUND_ITEM)
    return is_hollow
