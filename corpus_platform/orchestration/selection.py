"""What a run from the UI was asked for, and the tasks that this takes."""

from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field

import dagster as dg
from dagster._core.definitions.partitions.context import partition_loading_context

from corpus_platform.core.errors import CorpusError
from corpus_platform.orchestration.catalog import PLACES, Asset, Catalog
from corpus_platform.orchestration.partitions import Partition, key_of, shard_of
from corpus_platform.stages.graph import Graph, Shard
from corpus_platform.stages.runner import Runner
from corpus_platform.stages.table import STAGES, Scope, Stage

_BACKFILL_TAG = "dagster/backfill"
# Shards by name, or None for all of a stage.
_Need = set[str] | None


@dataclass
class Selection:
    assets: dict[Asset, set[str] | None]
    """Each one's partitions, or None for all."""
    built: set[str]
    """Stages with nothing left to do. What lies upstream is not needed for their sake."""
    _shards: list[Shard] | None = None
    _names: set[str] = field(default_factory=set)
    _needs: dict[str, _Need] = field(default_factory=dict)

    @classmethod
    def of(cls, context: dg.AssetExecutionContext, catalog: Catalog, graph: Graph) -> Selection:
        is_partial = context.has_partition_key or context.has_partition_key_range
        keys = set(context.partition_keys) if is_partial else None
        asked = dict.fromkeys(context.selected_asset_keys, keys) | _whole_backfill(context)
        assets = {asset: asked[asset.key] for asset in catalog.assets if asset.key in asked}
        plan, built = Runner(graph.fresh()), set()
        with suppress(CorpusError):
            for stage in plan.stages():
                if all(outcome.is_done for outcome in plan.outcomes[stage.name].values()):
                    built.add(stage.name)
        return cls(assets, built)

    def holds(self, partition: Partition) -> bool:
        if partition.asset not in self.assets:
            return False
        keys = self.assets[partition.asset]
        return keys is None or partition.key is None or partition.key in keys

    def is_within(self, stages: Container[str]) -> bool:
        return all(asset.stage.name in stages for asset in self.assets)

    def wants(self, graph: Graph, stage: Stage, part: str) -> bool:
        """The selected tasks, and those upstream that they cannot run without."""
        # Reading a large file splits it, which replaces the list of shards.
        if self._shards is not graph.shards:
            self._shards, self._names = graph.shards, {shard.name for shard in graph.shards}
            self._needs = self._find_needs(graph.shards)
        need = self._needs.get(stage.name, set())
        if not need:
            return need is None
        return (shard := shard_of(part, self._names)) is None or shard in need

    def _find_needs(self, shards: list[Shard]) -> dict[str, _Need]:
        needs: dict[str, _Need] = {}

        def add(stage: Stage, names: _Need) -> None:
            known = needs.get(stage.name, set())
            per_shard = stage.scope in (Scope.SOURCE_SHARD, Scope.SHARD)
            is_all = not per_shard or known is None or names is None
            needs[stage.name] = None if is_all else {*(known or ()), *(names or ())}

        for asset, asked in self.assets.items():
            keys = {
                shard.name: key_of(asset.stage, shard)
                for shard in shards
                if asset.source in (None, shard.source)
            }
            add(asset.stage, {n for n, key in keys.items() if asked is None or key in asked})
            # One task reads all parts of a file, so it is needed for any of them.
            files = {key.rpartition("#")[0] for key in asked or ()}
            if reads := {name for name, key in keys.items() if key in files}:
                add(STAGES[0], reads)
        for stage in reversed(STAGES):
            is_idle = stage.scope is Scope.CORPUS and stage.name in self.built
            for name in stage.upstream if stage.name in needs and not is_idle else ():
                add(STAGES[PLACES[name]], needs[stage.name])
        return needs


def _whole_backfill(context: dg.AssetExecutionContext) -> dict[dg.AssetKey, set[str] | None]:
    """A backfill's first run takes all of it. Dagster would wait 30 s at each step of lineage."""
    instance, name = context.instance, context.run.tags.get(_BACKFILL_TAG)
    if not name or not (backfill := instance.get_backfill(name)):
        return {}
    first = instance.get_runs(dg.RunsFilter(tags={_BACKFILL_TAG: name}), limit=1, ascending=True)
    if first[0].run_id != context.run.run_id or not backfill.asset_backfill_data:
        return {}
    target = backfill.asset_backfill_data.target_subset
    asked: dict[dg.AssetKey, set[str] | None] = dict.fromkeys(target.non_partitioned_asset_keys)
    with partition_loading_context(dynamic_partitions_store=instance):
        subsets = target.partitions_subsets_by_asset_key.items()
        return asked | {key: set(subset.get_partition_keys()) for key, subset in subsets}
