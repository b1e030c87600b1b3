"""The `models` stage's tasks that train a quality classifier for each language."""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import counts_of, numbers
from corpus_platform.core.errors import InputError
from corpus_platform.quality.grading import MIN_PER_CLASS, SHAPE_SIGNALS, Grader
from corpus_platform.stages.examples import by_language, distinct, gathered, without_strays
from corpus_platform.stages.task import Stats
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

WEAK_LABEL_BYTES = 3_000_000
# With this many labels of each kind, reference against raw text only adds noise.
_LABELS_ALONE = 50
_GRADER_COLUMNS = ["text", "language", *SHAPE_SIGNALS, "good"]


def choose_examples(
    out: Output,
    *,
    labelled: Stored | None,
    reviewed: list[Stored],
    good_ids: list[str],
    model_ids: list[str],
    weak: dict[str, list[Stored]],
) -> Stats:
    """A file for each language that has enough of them for a classifier."""
    parts = []
    if reviewed:
        table = pa.concat_tables(file.table() for file in reviewed).sort_by("ticket")
        is_good, by_model = (
            pc.is_in(table["id"], pa.array(ids, pa.string())) for ids in (good_ids, model_ids)
        )
        origins = pc.if_else(by_model, "model_labelled", "reviewed")
        parts.append(_examples(table.append_column("good", is_good), origins))
    if labelled:
        parts.append(_examples(labelled.table(), "files"))
    for kind, samples in weak.items():
        table = without_strays(gathered([file.table() for file in samples], WEAK_LABEL_BYTES))
        table = table.append_column("good", pa.repeat(kind == "good", len(table)))
        parts.append(_examples(table, "reference_against_raw"))
    languages: dict[str, Any] = {}
    for language, own in by_language(distinct(pa.concat_tables(parts))) if parts else ():
        chosen, from_labels = _chosen(own)
        if _fewest(chosen) >= MIN_PER_CLASS:
            out.write_table(language, chosen)
            languages[language] = {
                "examples": counts_of(chosen["origin"]),
                "from_labels": from_labels,
            }
    if labelled and not any("files" in found["examples"] for found in languages.values()):
        good = pc.sum(labelled.column("good"), min_count=0).as_py()
        raise InputError(
            f"quality.classifier: the files hold {good:,} good and {(labelled.rows or 0) - good:,} "
            f"bad texts, and a language needs {MIN_PER_CLASS} different ones of each. If their "
            "labels are under another name than `label`, set `label_field`."
        )
    return {"languages": languages}


def train_grader(out: Output, *, examples: Stored) -> Stats:
    table = examples.table()
    grader, figures = Grader.train(table, numbers(table["good"]))
    for name, own in grader.to_tables().items():
        out.write_table(name, own)
    return figures


def collect_graders(out: Output, *, files: dict[str, Stored], languages: Stats) -> Stats:
    """A pin names one task's files."""
    for name, file in files.items():
        out.write(name, file.read(), file.rows)
    return {"languages": languages}


def _examples(table: pa.Table, origin: Any) -> pa.Table:
    origins = pa.repeat(origin, len(table)) if isinstance(origin, str) else origin
    return table.select(_GRADER_COLUMNS).append_column("origin", origins)


def _fewest(table: pa.Table) -> int:
    good = int(numbers(table["good"]).sum())
    return min(good, len(table) - good)


def _chosen(table: pa.Table) -> tuple[pa.Table, bool]:
    """The labelled examples; if they are few, with as many reference texts as raw ones."""
    is_weak = numbers(pc.equal(table["origin"], "reference_against_raw"))
    labelled, weak = table.filter(~is_weak), table.filter(is_weak)
    if _fewest(labelled) >= _LABELS_ALONE or not _fewest(weak):
        return labelled, True
    sides = (weak.filter(pc.equal(weak["good"], good))[: _fewest(weak)] for good in (True, False))
    return pa.concat_tables([labelled, *sides]), False
