"""The `cutoffs` stage."""

from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import numbers
from corpus_platform.quality.cuts import (
    OTHERS,
    PERPLEXITY,
    QUALITY,
    SCORES,
    Cuts,
    badness,
    overall_percentiles,
    quantile_bounds,
)
from corpus_platform.quality.distribution import add_tables, to_table
from corpus_platform.quality.grading import DEFAULT_MIN_SCORE
from corpus_platform.quality.settings import QualitySettings
from corpus_platform.stages import models, scores
from corpus_platform.stages.folding import fold
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.screening import Screening
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

PART = "cutoffs"
_SCORES, _SUFFIX = "scores.parquet", "+scores"
_DEFAULT_WORST = 0.05


@dataclass(frozen=True)
class CutPlan:
    """The recipe's cuts, by score and then by language."""

    worst: dict[str, dict[str, float]]
    absolute: dict[str, dict[str, float | None]]
    by_default: dict[str, float | None]
    """The classifier's default floor, which curated sources are spared."""

    @classmethod
    def of(cls, graph: Graph, quality: QualitySettings, active: list[scores.Scorer]) -> CutPlan:
        plan = cls({score: {} for score in SCORES}, {score: {} for score in SCORES}, {})
        perplexed, graded = (
            [name for scorer in active if scorer.score == score for name in scorer.languages]
            for score in SCORES
        )
        for language in perplexed:
            assert quality.perplexity
            worst, limit = quality.perplexity.worst, _of(quality.perplexity.max, language)
            plan.absolute[PERPLEXITY][language] = limit
            if worst := _DEFAULT_WORST if worst is None and limit is None else worst:
                plan.worst[PERPLEXITY][language] = worst
        floors = quality.classifier.min_score if quality.classifier else None
        # A model for all languages may still have a floor for some.
        for language in graded + (
            list(floors) if isinstance(floors, dict) and OTHERS in graded else []
        ):
            assert quality.classifier
            worst, limit = quality.classifier.worst, _of(floors, language)
            plan.absolute[QUALITY][language] = limit
            if worst is None and limit is None:
                # Unlike the reference is not bad, so such a classifier may not cut freely alone.
                is_checked = language in perplexed and quality.disputed == "keep"
                if is_checked or _knows_labels(graph, language):
                    plan.by_default[language] = DEFAULT_MIN_SCORE
                else:
                    worst = _DEFAULT_WORST
            if worst:
                plan.worst[QUALITY][language] = worst
        return plan


def _of(limit: float | dict[str, float] | None, language: str) -> float | None:
    return limit.get(language) if isinstance(limit, dict) else limit


def _knows_labels(graph: Graph, language: str) -> bool:
    grader = models.trained(graph, models.GRADER)
    return not grader or bool(grader.stats["languages"][language]["from_labels"])


def _cut_by_quantile(graph: Graph, plan: CutPlan) -> list[Shard]:
    sources = graph.recipe.sources if any(plan.worst.values()) else {}
    return [s for s in graph.shards if s.source in sources and sources[s.source].level != "curated"]


def rounds(graph: Graph) -> Rounds:
    """Quantile bounds per language and domain, among the documents that pass the rules."""
    if not (quality := graph.recipe.quality) or not (active := scores.scorers(graph)):
        return
    plan = CutPlan.of(graph, quality, active)
    if not (shards := _cut_by_quantile(graph, plan)):
        return
    yield [
        Task(
            shard.name + _SUFFIX,
            count_scores,
            {
                "screening": Screening.of(graph, shard),
                "values": scores.score_files(graph, shard, active),
                "exempt": quality.exempt,
            },
        )
        for shard in shards
    ]
    files = [graph.file("cutoffs", shard.name + _SUFFIX, _SCORES) for shard in shards]
    files = yield from fold(graph, "cutoffs", files, merge)
    arguments = {"files": files, "worst": plan.worst, "min_group": quality.min_group}
    yield [Task(PART, find_bounds, arguments)]


def count_scores(
    out: Output, *, screening: Screening, values: list[Stored], exempt: list[str]
) -> Stats:
    table = scores.with_scores(screening.table(), values)
    is_exempt = numbers(pc.is_in(table["domain"], pa.array(exempt, pa.string())))
    chosen = ~is_exempt & numbers(table["drop_stage"].is_null())
    table = table.select(["language", "domain", *SCORES]).filter(chosen)
    out.write_table(_SCORES, to_table(badness(table)))
    return {"documents": len(table)}


def merge(out: Output, *, files: list[Stored]) -> Stats:
    out.write_table(_SCORES, to_table(add_tables(file.table() for file in files)))
    return {}


def find_bounds(
    _out: Output, *, files: list[Stored], worst: dict[str, dict[str, float]], min_group: int
) -> Stats:
    found = add_tables(file.table() for file in files)
    return {
        "bounds": {name: quantile_bounds(found, name, worst[name], min_group) for name in SCORES},
        **{name: overall_percentiles(found, name) for name in SCORES},
    }


def cuts_by_source(graph: Graph, active: list[scores.Scorer]) -> dict[str, Cuts]:
    if not (quality := graph.recipe.quality) or not active:
        return dict.fromkeys(graph.recipe.sources, Cuts({}, {}, [], drop_disputed=False))
    plan = CutPlan.of(graph, quality, active)
    bounds = graph.receipt("cutoffs", PART).stats["bounds"] if _cut_by_quantile(graph, plan) else {}
    with_default = plan.absolute | {QUALITY: plan.absolute[QUALITY] | plan.by_default}
    drops = quality.disputed == "drop"
    return {
        name: Cuts(plan.absolute, {}, quality.exempt, drops)
        if source.level == "curated"
        else Cuts(with_default, bounds, quality.exempt, drops)
        for name, source in graph.recipe.sources.items()
    }
