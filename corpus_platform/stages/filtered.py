"""The `filtered` stage."""

import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import constant, numbers, whole
from corpus_platform.filtering.rules import Policy, judge
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.signals import measurements
from corpus_platform.stages.tally import tally
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored, side_by_side

VERDICTS, SURVIVORS = "verdicts.parquet", "survivors.parquet"


def rounds(graph: Graph) -> Rounds:
    """Each document's verdict under the language floor and the rules, with every rule it fails."""

    def task(shard: Shard) -> Task:
        arguments = {
            "records": graph.file("cleaned", shard, RECORDS),
            "signals": measurements(graph, shard),
            "domain": graph.recipe.sources[shard.source].domain,
            "policy": policy_for(graph, shard.source),
        }
        return Task(shard.name, judge_shard, arguments)

    yield graph.per_shard(task)


def policy_for(graph: Graph, source_name: str) -> Policy:
    recipe, source = graph.recipe, graph.recipe.sources[source_name]
    return Policy(
        targets=recipe.languages,
        min_share=0 if source.domain == "code" else recipe.language.min_share,
        rules=recipe.rules,
        source_rules=source.rules,
        raw_web=source.level == "raw" and source.domain in (None, "web"),
    )


def judge_shard(
    out: Output, *, records: Stored, signals: list[Stored], domain: str | None, policy: Policy
) -> Stats:
    table = side_by_side(
        records.table(["problem", "raw_bytes", "looks_like_code"]),
        *(file.table() for file in signals),
    )
    unreadable, empty = table["problem"].is_valid(), pc.equal(table["lines"], 0)
    domains = (
        constant(domain, len(table))
        if domain
        else whole(pc.if_else(table["looks_like_code"], "code", "web"))
    )
    columns = judge(table, domains, ~numbers(pc.or_(unreadable, empty)), policy)
    by_rule = columns["drop_reason"]
    fates = pa.StructArray.from_arrays([whole(unreadable), whole(empty), by_rule.is_valid()], "abc")
    columns["drop_stage"] = pc.case_when(fates, "raw", "cleaned", "filtered")
    columns["drop_reason"] = pc.case_when(fates, "unreadable", "empty", by_rule)
    verdicts = pa.table({"domain": domains, **columns})
    out.write_table(VERDICTS, verdicts)
    # Apart from the reasons, so that dedup reruns only if the survivors change.
    out.write_table(SURVIVORS, {"survives": columns["drop_stage"].is_null()})
    failures = columns["failed_rules"].flatten().value_counts().to_pylist()
    return {
        "groups": tally(side_by_side(table, verdicts), records.rows),
        "failed_rules": {found["values"]: found["counts"] for found in failures},
    }
