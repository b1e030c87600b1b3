"""The `filtered` stage."""

import functools
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import constant, counts_of, numbers, whole
from corpus_platform.core.compiled import Bools
from corpus_platform.filtering.blocklists import BLOCK_SIGNALS
from corpus_platform.quality.cuts import PERPLEXITY, QUALITY, SCORES, Cuts, apply_cuts, percentiles
from corpus_platform.quality.labels import in_force, read_labels
from corpus_platform.stages import cutoffs, models, scores
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.screening import Judged, Screening
from corpus_platform.stages.tally import tally
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored, side_by_side

VERDICTS, SURVIVORS, DOMAINS = "verdicts.parquet", "survivors.arrow", "domains.arrow"
REVIEW = "review"
_FROM_RULES = (
    *("domain", "drop_stage", "drop_reason", "drop_value", "drop_bound", "failed_rules"),
    "target_language_share",
)
_BRIEF = ("drop_stage", "drop_reason")
_MIN_CHECKED, _MAX_FAILING_SHARE, _MIN_AUC = 20, 0.9, 0.7


def rounds(graph: Graph) -> Rounds:
    """Each document's verdict under the rules, the cuts on its scores, and review labels."""
    labels = in_force(read_labels(models.labels_path(graph))) if graph.recipe.quality else {}
    reviewed = {name: label for name, label in labels.items() if label.by == "reviewer"}

    @functools.cache
    def cutting() -> tuple[list[scores.Scorer], dict[str, Cuts]]:
        active = scores.scorers(graph)
        return active, cutoffs.cuts_by_source(graph, active)

    def task(shard: Shard) -> Task:
        screening, (active, cuts) = Screening.of(graph, shard), cutting()
        own = models.labels_of(reviewed, shard.source)
        arguments = {
            **vars(screening),
            "values": scores.score_files(graph, shard, active),
            "cuts": cuts[shard.source],
            "labels": {name: own[name].label for name in sorted(own)},
        }
        # A preview's store is thrown away, and only held-out sets need more than the verdicts.
        is_brief = bool(graph.baseline) and not graph.recipe.holdout
        # Whether a label can spare a document depends on the exact reason.
        before = _judged(graph.baseline, shard) if is_brief and not own else None
        aids = {"is_brief": is_brief, "before": before}
        return Task(shard.name, judge_shard, arguments, aids)

    yield graph.per_shard(task)


def _judged(graph: Graph | None, shard: Shard) -> Judged | None:
    found = graph and graph.receipts["filtered"].get(shard.name)
    return Judged(found.files[VERDICTS], found.stats["rules"]) if found else None


def judge_shard(
    out: Output,
    *,
    values: list[Stored],
    cuts: Cuts,
    labels: dict[str, str],
    is_brief: bool,
    before: Judged | None,
    **screening: Any,
) -> Stats:
    inputs = Screening(**screening)
    table, digests = inputs.judge("raw_bytes", *["id"] * bool(labels), before=before)
    table = scores.with_scores(table, values)
    columns = {name: whole(table[name]) for name in (*_FROM_RULES, *SCORES)}
    cut_stats = _cut(columns, table, cuts) if values or not is_brief else {}
    columns[REVIEW] = constant(None, len(table))
    if labels:
        _override(columns, table["id"], labels)
    if is_brief:
        out.write_table(VERDICTS, {name: columns[name] for name in _BRIEF})
    else:
        out.write_table(VERDICTS, columns | {"domain": columns["domain"].dictionary_decode()})
    # Apart from the reasons, so that dedup reruns only if the survivors change.
    out.write_table(SURVIVORS, {"survives": columns["drop_stage"].is_null()})
    # What dedup and previews need to know of a document, whatever the thresholds are.
    labelled = {name: whole(table[name]) for name in ("domain", "language")}
    out.write_table(DOMAINS, labelled | {name: numbers(table[name]) for name in (QUALITY, "bytes")})
    if is_brief:
        return {}
    return {
        "groups": tally(side_by_side(table, pa.table(columns)), inputs.records.rows),
        "rules": digests,
        "failed_rules": counts_of(columns["failed_rules"].flatten()),
        **{score: percentiles(table, score) for score in SCORES},
        **cut_stats,
    }


def _cut(columns: dict[str, pa.Array], table: pa.Table, cuts: Cuts) -> Stats:
    """Drop what passed the rules and fails on its scores."""
    judged = numbers(columns["drop_stage"].is_null())
    verdicts = apply_cuts(table, judged, cuts)
    disputed_by = constant(None, len(table))
    for score, verdict in verdicts.items():
        _drop(columns, verdict.drops, score, verdict.values.round(6), verdict.bounds.round(6))
        columns[f"{score}_cut"] = pa.array(verdict.bounds, mask=np.isnan(verdict.bounds))
        disputed_by = pc.if_else(verdict.disputes, score, disputed_by)
    columns |= {"disputed": disputed_by.is_valid(), "disputed_by": disputed_by}
    perplexity = verdicts[PERPLEXITY]

    def by_language(chosen: Bools) -> dict[str, int]:
        return counts_of(table["language"].filter(chosen))

    return {
        "disputed": len(table) - disputed_by.null_count,
        "perplexity_judged": by_language(judged & ~np.isnan(perplexity.values - perplexity.bounds)),
        "perplexity_failed": by_language(perplexity.fails),
    }


def _drop(columns: dict[str, pa.Array], rows: Bools, reason: str, value: Any, bound: Any) -> None:
    """Add a failed rule to these rows; it is the reason where it is the first."""
    if not rows.any():
        return
    is_first = rows & numbers(columns["drop_stage"].is_null())
    fate = {
        "drop_stage": "filtered",
        "drop_reason": reason,
        "drop_value": value,
        "drop_bound": bound,
    }
    for name, new in fate.items():
        columns[name] = pc.if_else(is_first, new, columns[name])
    failed = columns["failed_rules"]
    offsets = numbers(failed.offsets)
    order = np.insert(np.arange(offsets[-1]), offsets[1:][rows], offsets[-1])
    names = pa.concat_arrays([failed.flatten(), constant(reason, 1)]).take(order)
    columns["failed_rules"] = pa.ListArray.from_arrays(
        (offsets + np.cumsum(np.r_[0, rows])).astype(np.int32), names
    )


def _override(columns: dict[str, pa.Array], ids: pa.ChunkedArray, labels: dict[str, str]) -> None:
    """A reviewer has the last word on what this stage decides. `failed_rules` stays on record."""
    places = whole(pc.index_in(ids, pa.array(labels, pa.string())))
    columns[REVIEW] = given = pa.array(labels.values(), pa.string()).take(places)
    is_good, is_bad = (pc.equal(given, label).fill_null(False) for label in ("good", "bad"))
    is_spared = numbers(is_good) & ~is_final(columns)
    for name in ("drop_stage", "drop_reason", "drop_value", "drop_bound"):
        columns[name] = pc.if_else(is_spared, None, columns[name])
    _drop(columns, numbers(is_bad) & numbers(columns["drop_stage"].is_null()), REVIEW, None, None)


def is_final(verdicts: Any) -> Bools:
    """Dropped by an earlier stage or by a block list, which no opinion on quality undoes."""
    is_early = pc.not_equal(verdicts["drop_stage"], "filtered").fill_null(False)
    is_blocked = pc.is_in(verdicts["drop_reason"], pa.array(BLOCK_SIGNALS.values()))
    return numbers(pc.or_(is_early, is_blocked))


def summary(graph: Graph) -> dict[str, Any] | None:
    """For report.json. The percentiles are of the documents that quantile cuts apply to."""
    if not graph.recipe.quality:
        return None
    found = graph.receipts["cutoffs"].get(cutoffs.PART)
    disputed = sum(stats["disputed"] for _, stats in graph.stats("filtered"))
    return {"models": models.summary(graph), **(found.stats if found else {}), "disputed": disputed}


def findings(graph: Graph) -> Iterator[Finding]:
    if not (quality := graph.recipe.quality):
        return
    failed = graph.total("filtered", "perplexity_failed")
    for language, judged in graph.total("filtered", "perplexity_judged").items():
        if judged >= _MIN_CHECKED and (rate := failed[language] / judged) > _MAX_FAILING_SHARE:
            message = (
                f"The perplexity cut fails {failed[language]:,} of {judged:,} documents in "
                f"`{language}`. An absolute cut belongs to one model's scale: see the `perplexity` "
                "column, or cut by quantile with quality.perplexity.worst."
            )
            yield Finding("perplexity_cut", message, rule=PERPLEXITY, language=language, rate=rate)
    trained = models.summary(graph)
    for language, figures in trained.get(models.GRADER, {}).get("languages", {}).items():
        if figures["from_labels"] and figures["roc_auc"] < _MIN_AUC:
            message = (
                f"The quality classifier for `{language}` hardly tells its labels apart "
                f"(held-out ROC AUC {figures['roc_auc']:.2f}). Label more documents, or set "
                "quality.classifier to false."
            )
            yield Finding("weak_classifier", message, rule=QUALITY, language=language)
    if models.NGRAM in trained and quality.perplexity:
        modelled = {*trained[models.NGRAM]["languages"], *quality.perplexity.neural, "und"}
        kept = Counter[str]()
        for group in (group for _, stats in graph.stats("filtered") for group in stats["groups"]):
            if not group["drop_stage"] and group["domain"] not in quality.exempt:
                kept[group["language"]] += group["documents"]
        if missing := sorted(n for n in kept if n not in modelled and kept[n] >= _MIN_CHECKED):
            message = (
                f"No perplexity in {', '.join(missing)}: quality.reference holds too little text "
                "in that language. Add some, then run `corpus retrain`."
            )
            yield Finding("no_language_model", message, rule=PERPLEXITY)
