"""Labels against signals: what each signal tells, and which bounds to set."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import yaml

from corpus_platform.core.arrays import numbers
from corpus_platform.core.errors import CorpusError
from corpus_platform.insight.drawing import Verdicts
from corpus_platform.quality.calibration import bound_at, describe, held_out_effect, suggest_bounds
from corpus_platform.quality.cuts import PERPLEXITY, QUALITY, SCORES
from corpus_platform.quality.disagreement import error_rates
from corpus_platform.quality.labels import in_force, label_in, read_labels
from corpus_platform.quality.metrics import precision_recall
from corpus_platform.stages.filtered import REVIEW
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.models import labels_path
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.signals import measurements
from corpus_platform.store.stored import side_by_side

_MIN_PER_CLASS = 10
_FROM_VERDICTS = ["id", "passes", "fate", "failed_rules", *SCORES]
_SCORE_KEYS = {PERPLEXITY: ("perplexity", "max"), QUALITY: ("classifier", "min_score")}


def calibrate(graph: Graph, recall: float, label_field: str | None) -> dict[str, Any]:
    """`recall` is the share of the good documents kept today that new bounds must keep."""
    verdicts, labels = Verdicts(graph), read_labels(labels_path(graph))
    given = {name: label.label for name, label in in_force(labels).items()}
    table = _labelled(verdicts, given, label_field)
    languages, lines = {}, dict[str, Any]()
    for language in sorted(set(table["language"].to_pylist())):
        own = table.filter(pc.equal(table["language"], language))
        if min(good := numbers(own["good"]).sum(), len(own) - good) >= _MIN_PER_CLASS:
            languages[language] = _calibrate(own, recall)
            _add_lines(lines, language, languages[language])
    if not languages:
        raise CorpusError(
            f"Calibration needs {_MIN_PER_CLASS} good and {_MIN_PER_CLASS} bad labels in one "
            f"language, and {len(table):,} documents have one. Give labels with `corpus review` "
            "or `corpus label`, or name a field of the records with --label-field."
        )
    passes = dict(zip(table["id"].to_pylist(), table["passes"].to_pylist(), strict=True))
    return {
        "languages": languages,
        "review": error_rates(labels, passes),
        "recipe": yaml.safe_dump(lines, default_flow_style=None, sort_keys=False) if lines else "",
    }


def _labelled(verdicts: Verdicts, given: dict[str, Any], label_field: str | None) -> pa.Table:
    graph, tables = verdicts.graph, list[pa.Table]()
    ids, labels = pa.array(given, pa.string()), pa.array(given.values(), pa.string())
    for shard in graph.shards:
        table = verdicts.table(shard).select(_FROM_VERDICTS)
        own = labels.take(pc.index_in(table["id"], ids))
        if label_field:
            records = graph.file("cleaned", shard, RECORDS).table(["file", "record", "metadata"])
            found = [label_in(record, label_field) for record in records.to_pylist()]
            own = pc.coalesce(own, pa.array(found, pa.string()))
        is_used = numbers(own.is_valid()) & numbers(table["fate"].is_valid())
        if is_used.any() or not tables:
            signals = (file.table() for file in measurements(graph, shard))
            table = side_by_side(*signals, table, pa.table({"good": pc.equal(own, "good")}))
            tables.append(table.filter(is_used))
    return pa.concat_tables(tables, promote_options="default").sort_by("id")


def _calibrate(table: pa.Table, recall: float) -> dict[str, Any]:
    good, passes = numbers(table["good"]), numbers(table["passes"])
    columns = {
        field.name: numbers(table[field.name]).astype(np.float64)
        for field in table.schema
        if pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
    }
    described = {n: found for n, values in columns.items() if (found := describe(n, values, good))}
    signals = {name: columns[name] for name in described if name not in SCORES}
    bounds = suggest_bounds(signals, good, passes, recall) + [
        bound_at(score, described[score]["end"], columns[score][good], recall)
        for score, (_, key) in _SCORE_KEYS.items()
        if score in described and key.startswith(described[score]["end"])
    ]
    failures = Counter(
        (rule, is_good)
        for rules, is_good in zip(table["failed_rules"].to_pylist(), good.tolist(), strict=True)
        for rule in set(rules) - {REVIEW}
    )
    return {
        "good": int(good.sum()),
        "bad": int((~good).sum()),
        "now": precision_recall(passes, good),
        "rules": {
            rule: {"good": failures[rule, True], "bad": failures[rule, False]}
            for rule in sorted(
                {rule for rule, _ in failures}, key=lambda r: (-failures[r, True], r)
            )
        },
        "signals": sorted(described.values(), key=lambda found: -found["roc_auc"]),
        "suggested": [asdict(bound) for bound in bounds],
        "suggested_held_out": held_out_effect(signals, good, passes, recall),
    }


def _add_lines(lines: dict[str, Any], language: str, found: dict[str, Any]) -> None:
    for bound in found["suggested"]:
        signal, value = bound["signal"], bound["value"]
        *parents, last = (
            ("quality", *_SCORE_KEYS[signal], language)
            if signal in SCORES
            else ("rules", "languages", language, signal, bound["end"])
        )
        section = lines
        for key in parents:
            section = section.setdefault(key, {})
        section[last] = int(value) if value.is_integer() else value
