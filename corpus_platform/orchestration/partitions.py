"""Which tasks make up each partition, and keeping Dagster's lists of partitions up to date."""

import re
from collections import defaultdict
from collections.abc import Container
from dataclasses import dataclass, field

import dagster as dg

from corpus_platform.core.hashing import digest_value
from corpus_platform.orchestration.catalog import Asset
from corpus_platform.stages.graph import Shard
from corpus_platform.stages.runner import Runner
from corpus_platform.stages.table import Scope, Stage
from corpus_platform.store.stored import Receipt

# What Dagster refuses in a key, or reads as the syntax of a selection.
_RESERVED = re.compile(r"[\x00-\x1f%,|\[\]]|(?<=\.)\.(?=\.)")
_OUTPUT_SHARD = re.compile(r"[^/]+/\d+$")


@dataclass(frozen=True)
class Partition:
    """Or the whole of an asset that has none."""

    asset: Asset
    key: str | None
    shard: Shard | None
    receipts: dict[str, Receipt]
    """By part. There are none where the stage is switched off."""
    is_built: bool
    shared: dict[str, Receipt] = field(default_factory=dict)
    """Of the stage's tasks that belong to no partition."""

    @property
    def version(self) -> str:
        return digest_value({part: receipt.key for part, receipt in self.receipts.items()})


def key_of(stage: Stage, shard: Shard) -> str:
    name = shard.name
    if stage.scope is Scope.SOURCE_SHARD:
        name = name.removeprefix(f"{shard.source}/")
    return _RESERVED.sub(lambda found: f"%{ord(found[0]):02X}", name)


def shard_of(part: str, shards: Container[str]) -> str | None:
    """A task on one shard is named `<shard>` or `<shard>+suffix`; a file's name may hold `+`."""
    while part and part not in shards:
        part = part.rpartition("+")[0]
    return part or None


def partitions(runner: Runner, stage: Stage) -> list[Partition]:
    """Of all the stage's assets, once the runner has been through it."""
    graph, outcomes = runner.graph, runner.outcomes[stage.name]
    shards = {shard.name: shard for shard in graph.shards}

    def owner(part: str) -> str | None:
        numbered = _OUTPUT_SHARD.search(part)
        output_shard = numbered[0] if numbered else None
        if stage.scope is Scope.OUTPUT_SHARD:
            return output_shard
        return shard_of(part, shards) or (output_shard if stage.scope is Scope.CORPUS else None)

    receipts: dict[str | None, dict[str, Receipt]] = defaultdict(dict)
    for part, receipt in sorted(graph.receipts[stage.name].items()):
        receipts[owner(part)][part] = receipt
    unbuilt = {owner(part) for part, outcome in outcomes.items() if not outcome.is_done}
    if stage.scope is Scope.CORPUS:
        # Its tasks on single shards only lead up to its result, and a pinned result has none.
        return [Partition(Asset(stage), None, None, receipts[None], not unbuilt)]
    found: list[tuple[str, Asset, str, Shard | None]]
    if stage.scope is Scope.OUTPUT_SHARD:
        names = sorted(filter(None, set(map(owner, outcomes))))
        found = [(name, Asset(stage), name, None) for name in names]
    else:
        apart = stage.scope is Scope.SOURCE_SHARD
        found = [
            (name, Asset(stage, shard.source if apart else None), key_of(stage, shard), shard)
            for name, shard in shards.items()
        ]
    # A task that belongs to no partition holds up all of them.
    return [
        Partition(
            asset, key, shard, receipts[name], unbuilt.isdisjoint((name, None)), receipts[None]
        )
        for name, asset, key, shard in found
    ]


def register(instance: dg.DagsterInstance, found: list[Partition], *, remove: bool) -> None:
    """`found` are one stage's. With `remove`, the partitions that are not among them go."""
    lists: dict[str, dict[str, None]] = defaultdict(dict)
    for partition in found:
        if (name := partition.asset.partitions_name) and partition.key:
            lists[name][partition.key] = None
    for name, keys in lists.items():
        known = set(instance.get_dynamic_partitions(name))
        if new := [key for key in keys if key not in known]:
            instance.add_dynamic_partitions(name, new)
        for key in known.difference(keys) if remove else ():
            instance.delete_dynamic_partition(name, key)
