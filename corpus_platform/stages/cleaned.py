"""The `cleaned` stage."""

from collections import Counter

import numpy as np
import pyarrow as pa

from corpus_platform.cleaning.clean import clean
from corpus_platform.cleaning.pii.finder import Finder
from corpus_platform.cleaning.pii.masking import mask_documents, mask_fields
from corpus_platform.cleaning.pii.names import NameModel
from corpus_platform.cleaning.pii.settings import PiiSettings
from corpus_platform.cleaning.settings import Change, CleaningSettings
from corpus_platform.cleaning.tidy import tidy
from corpus_platform.core.arrays import TEXT as TEXT_TYPE
from corpus_platform.core.arrays import byte_lengths, numbers, text_batches
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored, side_by_side


def rounds(graph: Graph) -> Rounds:
    """Repaired and normalised text, with personal data masked."""
    models = name_models(graph)

    def task(shard: Shard) -> Task:
        arguments = {
            "text": graph.file("raw", shard, TEXT),
            "records": graph.file("raw", shard, RECORDS),
            "settings": graph.recipe.cleaning,
            "pii": graph.recipe.pii,
            "models": models,
            "all_code": graph.recipe.sources[shard.source].domain == "code",
        }
        return Task(shard.name, clean_shard, arguments, gpus=1 if models else 0)

    yield graph.per_shard(task)


def name_models(graph: Graph) -> list[NameModel]:
    names = graph.recipe.pii.name_models if graph.recipe.pii else []
    return [NameModel.find(name, graph.project.folder) for name in names]


def clean_shard(
    out: Output,
    *,
    text: Stored,
    records: Stored,
    settings: CleaningSettings | None,
    pii: PiiSettings | None,
    models: list[NameModel],
    all_code: bool,
) -> Stats:
    find = Finder(pii.kinds("mask", "drop") if pii else (), models)
    batches, notes, finds = [], [], Counter[str]()
    for texts in text_batches(text.column("text")):
        columns: dict[str, pa.Array] = {}
        if settings:
            texts, changes, is_code = clean(texts, settings, all_code=all_code)
        else:
            # The text stays as it is, but the rules must still know code from prose.
            changes = np.zeros(len(texts), np.int64)
            is_code = tidy(texts, CleaningSettings(spaces=False), all_code=all_code).is_code
        if pii:
            texts, columns, counts = mask_documents(texts, pii, find)
            changes[numbers(columns["pii_count"]) > 0] |= Change.PERSONAL_DATA
            finds += counts
        batches.append(texts)
        notes.append(
            pa.table({"changes": changes.astype(np.int16), "looks_like_code": is_code, **columns})
        )
    noted = pa.concat_tables(notes)
    table = mask_fields(records.table(), find) if pii else records.table()
    out.write_table(TEXT, {"text": pa.chunked_array(batches, TEXT_TYPE)})
    out.write_table(RECORDS, side_by_side(table, noted).combine_chunks())
    changes = numbers(noted["changes"])
    return {
        "documents": len(noted),
        "bytes": sum(int(byte_lengths(batch).sum()) for batch in batches),
        "changed": {
            str(kind.name).lower(): int(np.count_nonzero(changes & kind)) for kind in Change
        },
        "personal_data": dict(sorted(finds.items())),
        "chat_logs": int(numbers(noted["chat_log"]).sum()) if pii else 0,
    }


def summary(graph: Graph) -> Stats | None:
    """What was masked in the texts by kind, and how many chat logs were flagged."""
    if not graph.recipe.pii:
        return None
    shards = [stats for _, stats in graph.stats("cleaned")]
    masked = sum((Counter(stats["personal_data"]) for stats in shards), Counter[str]())
    return {
        "masked": dict(sorted(masked.items())),
        "chat_logs": sum(stats["chat_logs"] for stats in shards),
    }
