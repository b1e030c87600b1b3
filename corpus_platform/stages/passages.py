"""The `duplicates` stage's search for repeated passages."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

from corpus_platform.core.arrays import categories, numbers
from corpus_platform.dedup.passages import LINES, NOTHING, PASSAGES, Batch, find_cuts
from corpus_platform.dedup.sentences import Sentences
from corpus_platform.dedup.settings import PassageSettings
from corpus_platform.stages import filtered
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.signals import SENTENCES
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt, Stored

PART = "passages"
_STORED_BYTES_PER_SENTENCE = 16


def task(
    graph: Graph, settings: PassageSettings, ranks: list[Stored], releases: list[Receipt]
) -> Task:
    arguments = {
        "earlier": [receipt.files[SENTENCES] for receipt in releases],
        "sentences": graph.files("signals", SENTENCES),
        "ranks": ranks,
        "verdicts": graph.files("filtered", filtered.VERDICTS),
        "records": graph.files("cleaned", RECORDS),
        "settings": settings,
    }
    return Task(PART, find_passages, arguments)


def cuts(graph: Graph, index: int) -> Stored | None:
    """For the shard with this index: the `row`, `start`, `end` and `is_stub` of each cut."""
    if not graph.recipe.dedup or not graph.recipe.dedup.passages:
        return None
    return graph.receipt("duplicates", PART).files.get(f"{index}.parquet")


def find_passages(
    out: Output,
    *,
    earlier: list[Stored],
    sentences: list[Stored],
    ranks: list[Stored],
    verdicts: list[Stored],
    records: list[Stored],
    settings: PassageSettings,
) -> Stats:
    firsts = np.cumsum([0] + [file.rows or 0 for file in earlier]).tolist()
    batches = [partial(_released, *own) for own in zip(earlier, firsts, strict=False)] + [
        partial(_kept, *own, settings)
        for own in zip(sentences, ranks, verdicts, records, strict=True)
    ]
    expected = sum(file.size for file in earlier + sentences) // _STORED_BYTES_PER_SENTENCE
    stats = {"documents": 0, "bytes": 0, "stubs": 0}
    with tempfile.TemporaryDirectory() as scratch:
        found = find_cuts(batches, expected, settings, Path(scratch))
        for index, own in enumerate(found, -len(earlier)):
            if index < 0 or not len(own.documents):
                continue
            kept = ranks[index].table().take(own.documents)
            rows, is_stub = numbers(kept["row"]), own.is_stub[own.documents]
            # Its copies name it as their survivor, so it stays, and whole.
            chosen = ~(is_stub & numbers(kept["has_copies"]))
            columns = {"row": rows, "start": own.starts, "end": own.ends, "is_stub": is_stub}
            out.write_table(f"{index}.parquet", {k: each[chosen] for k, each in columns.items()})
            stats["documents"] += len(np.unique(rows[~is_stub]))
            stats["bytes"] += int((own.ends - own.starts)[~is_stub].sum())
            stats["stubs"] += len(np.unique(rows[chosen & is_stub]))
    return stats


def _released(sentences: Stored, first_rank: int) -> Batch:
    ranks = first_rank + np.arange(sentences.rows or 0)
    return Batch(Sentences.of(sentences.column("sentences")), ranks, np.full(len(ranks), NOTHING))


def _kept(
    sentences: Stored, ranks: Stored, verdicts: Stored, records: Stored, settings: PassageSettings
) -> Batch:
    rows, own_ranks = ranks.table(["row", "rank"]).columns
    codes, domains = categories(verdicts.column("domain").take(rows))
    by_domain = dict.fromkeys(settings.lines_only, LINES) | dict.fromkeys(settings.spare, NOTHING)
    exposure = np.array([by_domain.get(name, PASSAGES) for name in domains], np.int64)[codes]
    if "code" in settings.spare:
        has_code = numbers(records.column("looks_like_code").take(rows))
        exposure[has_code] = np.minimum(exposure[has_code], LINES)
    own = Sentences.of(sentences.column("sentences").take(rows))
    return Batch(own, numbers(own_ranks), exposure)
