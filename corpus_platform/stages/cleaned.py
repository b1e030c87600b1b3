"""The `cleaned` stage."""

import numpy as np
import pyarrow as pa

from corpus_platform.cleaning.clean import clean
from corpus_platform.cleaning.settings import Change, CleaningSettings
from corpus_platform.core.arrays import TEXT as TEXT_TYPE
from corpus_platform.core.arrays import byte_lengths, text_batches
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored


def rounds(graph: Graph) -> Rounds:
    """Repaired and normalised text."""

    def task(shard: Shard) -> Task:
        arguments = {
            "text": graph.file("raw", shard, TEXT),
            "records": graph.file("raw", shard, RECORDS),
            "settings": graph.recipe.cleaning,
            "all_code": graph.recipe.sources[shard.source].domain == "code",
        }
        return Task(shard.name, clean_shard, arguments)

    yield graph.per_shard(task)


def clean_shard(
    out: Output, *, text: Stored, records: Stored, settings: CleaningSettings | None, all_code: bool
) -> Stats:
    texts, table = text.column("text"), records.table()
    changes, is_code = np.zeros(len(texts), np.int64), np.full(len(texts), all_code)
    if settings:
        batches = [clean(batch, settings, all_code=all_code) for batch in text_batches(texts)]
        texts = pa.chunked_array([batch.texts for batch in batches], TEXT_TYPE)
        changes = np.concatenate([batch.changes for batch in batches])
        is_code = np.concatenate([batch.is_code for batch in batches])
    out.write_table(TEXT, {"text": texts})
    table = table.append_column("changes", pa.array(changes.astype(np.int16)))
    out.write_table(RECORDS, table.append_column("looks_like_code", pa.array(is_code)))
    return {
        "documents": len(texts),
        "bytes": sum(int(byte_lengths(chunk).sum()) for chunk in texts.chunks),
        "changed": {
            str(kind.name).lower(): int(np.count_nonzero(changes & kind)) for kind in Change
        },
    }
