"""Telling Dagster what the store holds. An event takes milliseconds, so only news is told."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import dagster as dg

from corpus_platform.orchestration import metadata
from corpus_platform.orchestration.catalog import RELEASE, Asset
from corpus_platform.orchestration.partitions import Partition
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.release import release_of

_VERSION = "dagster/data_version"


def by_asset(found: list[Partition]) -> dict[Asset, list[Partition]]:
    assets = defaultdict(list)
    for partition in found:
        assets[partition.asset].append(partition)
    return assets


def unrecorded(instance: dg.DagsterInstance, found: list[Partition]) -> Iterator[Partition]:
    """The built partitions that Dagster shows as missing, failed or made from something else."""
    for asset, own in by_asset([p for p in found if p.is_built]).items():
        versions = _recorded_versions(instance, asset)
        yield from (p for p in own if versions.get(p.key) != p.version)


def _recorded_versions(instance: dg.DagsterInstance, asset: Asset) -> dict[str | None, str | None]:
    record = next(iter(instance.get_asset_records([asset.key])), None)
    if not record or not (last := record.asset_entry.last_materialization):
        return {}
    if not asset.partitions_name:
        assert last.asset_materialization
        return {None: (last.asset_materialization.tags or {}).get(_VERSION)}
    log = instance.event_log_storage
    tags = log.get_latest_tags_by_partition(
        asset.key, dg.DagsterEventType.ASSET_MATERIALIZATION, [_VERSION]
    )
    # A run that failed marks all that it planned as failed, whatever the store holds.
    attempts = log.get_latest_asset_partition_materialization_attempts_without_materializations(
        asset.key
    )
    return {key: own[_VERSION] for key, own in tags.items() if key not in attempts}


def materializations(
    instance: dg.DagsterInstance,
    graph: Graph,
    found: list[Partition],
    is_asked_for: Callable[[Partition], bool],
) -> Iterator[dg.AssetMaterialization]:
    """For one stage's partitions. A run must report those that it was asked for, news or not."""
    news = {(p.asset, p.key) for p in unrecorded(instance, found)}
    for asset, own in by_asset(found).items():
        told = [p for p in own if (asset, p.key) in news or (p.is_built and is_asked_for(p))]
        drop_rates = set().union(*map(metadata.drop_rates, own)) if told else set()
        for partition in told:
            facts = metadata.describe(graph, partition, drop_rates)
            if asset == RELEASE:
                facts = metadata.of_release(graph, release_of(graph))
            # The UI takes an asset's own facts from its latest event.
            if partition is told[-1]:
                facts |= metadata.of_asset(partition)
            yield dg.AssetMaterialization(
                asset.key,
                partition=partition.key,
                metadata=facts,
                tags={_VERSION: partition.version},
            )
