"""A shard's domains and its verdicts under the rules, which several stages need."""

import functools
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from corpus_platform.core.arrays import Column, constant, numbers, whole
from corpus_platform.core.hashing import digest_value
from corpus_platform.filtering.blocklists import block_bounds
from corpus_platform.filtering.rules import Checks, Policy
from corpus_platform.stages.graph import Graph, Shard
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.signals import measurements
from corpus_platform.store.stored import Stored, side_by_side

DETECTED, DOMAIN_SUFFIX = "domains.parquet", "+domain"
_FACTS = ("problem", "looks_like_code", "language", "bytes", "lines")
OPTIONAL_COLUMNS = ("raw_drop", "cleaned_drop", "declared_domain")


def policy_for(graph: Graph, source_name: str) -> Policy:
    recipe, source = graph.recipe, graph.recipe.sources[source_name]
    return Policy(
        targets=recipe.languages,
        min_share=recipe.language.min_share,
        rules=recipe.rules,
        source_rules=source.rules,
        raw_web=source.level == "raw" and source.domain in (None, "web"),
        block_rules=block_bounds(recipe.block),
    )


def detects_domains(graph: Graph, shard: Shard) -> bool:
    quality = graph.recipe.quality
    return bool(quality and quality.domains and not graph.recipe.sources[shard.source].domain)


@dataclass(frozen=True)
class Judged:
    """A shard's verdicts in another build, and the digests of its rules then."""

    verdicts: Stored
    digests: dict[str, str]

    def failure_among(self, rules: list[str]) -> pa.Array:
        """For each document, one of these rules that it failed, or null."""
        failed = whole(self.verdicts.column("failed_rules"))
        own = np.flatnonzero(numbers(pc.is_in(failed.flatten(), pa.array(rules))))
        places = np.full(len(failed), -1)
        places[numbers(failed.value_parent_indices())[own]] = own
        return failed.flatten().take(pa.array(places, mask=places < 0))


@dataclass(frozen=True)
class Screening:
    records: Stored
    signals: list[Stored]
    domain: str | None
    detected: Stored | None
    policy: Policy

    @classmethod
    def of(cls, graph: Graph, shard: Shard) -> Screening:
        is_detected = detects_domains(graph, shard)
        return cls(
            graph.file("cleaned", shard, RECORDS),
            measurements(graph, shard),
            graph.recipe.sources[shard.source].domain,
            graph.file("scores", shard.name + DOMAIN_SUFFIX, DETECTED) if is_detected else None,
            policy_for(graph, shard.source),
        )

    def table(self) -> pa.Table:
        """`language` and `domain` as dictionaries, `bytes`, and the columns of a verdict."""
        return self.judge()[0]

    def judge(self, *more: str, before: Judged | None = None) -> tuple[pa.Table, dict[str, str]]:
        """That table with `more` columns, and for each rule a digest of all that decides it.

        Rules that were the same `before` are not applied again. Then just the fates are exact,
        and the reasons of the documents that passed every rule before.
        """
        files = [file.parquet() for file in (self.records, *self.signals)]
        read = functools.partial(_columns, files)
        table = read([*_FACTS, *OPTIONAL_COLUMNS, *more])
        languages, domains = whole(table["language"]).dictionary_encode(), self._domains(table)
        checks, early = Checks(self.policy, languages, domains), early_drops(table)
        inputs = [file and file.digest for file in (self.records, self.detected, *self.signals)]
        digests = {rule: digest_value([inputs, own])[:16] for rule, own in checks.terms().items()}
        settled = [rule for rule in digests if before and before.digests.get(rule) == digests[rule]]
        columns = checks.judge(read, numbers(early["drop_stage"].is_null()), settled)
        if before and settled:
            columns["drop_reason"] = _first(columns["drop_reason"], before.failure_among(settled))
        stage = _first(early["drop_stage"], _where(columns["drop_reason"].is_valid(), "filtered"))
        reason = _first(early["drop_reason"], columns["drop_reason"])
        columns |= {"language": languages, "domain": domains}
        columns |= {"drop_stage": stage, "drop_reason": reason}
        return side_by_side(table, pa.table(columns)), digests

    def _domains(self, table: pa.Table) -> pa.Array:
        if self.domain:
            return pa.DictionaryArray.from_arrays(np.zeros(len(table), np.int32), [self.domain])
        found = (
            self.detected.column("domain")
            if self.detected
            else pc.if_else(table["looks_like_code"], "code", "web")
        )
        if "declared_domain" in table.column_names:
            found = pc.coalesce(table["declared_domain"], found)
        return whole(found).dictionary_encode()


def _columns(files: list[pq.ParquetFile], names: list[str]) -> pa.Table:
    """Those of the columns that the files have."""
    held = (sorted({*names} & {*file.schema_arrow.names}) for file in files)
    return side_by_side(
        *(file.read(own, use_threads=False) for file, own in zip(files, held, strict=True) if own)
    )


def early_drops(table: pa.Table) -> dict[str, pa.Array]:
    """The stage and the reason of what reading and cleaning dropped."""

    def given(name: str) -> pa.Array:
        return whole(table[name]) if name in table.column_names else constant(None, len(table))

    raw = _first(given("raw_drop"), _where(table["problem"].is_valid(), "unreadable"))
    cleaned = _first(given("cleaned_drop"), _where(pc.equal(table["lines"], 0), "empty"))
    return {
        "drop_stage": _first(_where(raw.is_valid(), "raw"), _where(cleaned.is_valid(), "cleaned")),
        "drop_reason": _first(raw, cleaned),
    }


def _where(condition: Column, name: str) -> pa.Array:
    """The name where the condition holds, and null elsewhere."""
    chosen = whole(condition)
    return pc.if_else(chosen, name, None) if chosen.true_count else constant(None, len(chosen))


def _first(one: pa.Array, other: pa.Array) -> pa.Array:
    """Most shards have no early drops, and then there is nothing to merge."""
    if len(one) in (one.null_count, other.null_count):
        return other if one.null_count == len(one) else one
    return pc.coalesce(one, other)
