"""The assets of a recipe, drawn from the stage table."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import dagster as dg

from corpus_platform.recipe.model import Recipe
from corpus_platform.recipe.source import Source
from corpus_platform.sources.remote import without_secrets
from corpus_platform.stages.table import STAGES, Scope, Stage

PLACES = {stage.name: place for place, stage in enumerate(STAGES)}
# Corpus-wide stages that feed the sources' own. In a group apart, they tangle the page less.
_MODELS = {name for stage in STAGES if stage.scope is Scope.SOURCE_SHARD for name in stage.upstream}
# More are folded into one box, so that the lineage page opens at a size that can be read.
_SOURCES_ON_A_SCREEN = 10


@dataclass(frozen=True)
class Asset:
    """A stage, or one source's part of it."""

    stage: Stage
    source: str | None = None

    @property
    def key(self) -> dg.AssetKey:
        return dg.AssetKey([self.source, self.stage.name] if self.source else [self.stage.name])

    @property
    def partitions_name(self) -> str | None:
        return {
            Scope.SOURCE_SHARD: f"shards of {self.source}",
            Scope.SHARD: "shards",
            Scope.OUTPUT_SHARD: "output shards",
        }.get(self.stage.scope)


RELEASE = Asset(STAGES[-1])


@dataclass(frozen=True)
class Catalog:
    """All that Dagster's definitions take from a recipe. When it changes, they are reloaded."""

    sources: dict[str, dict[str, str]]
    """What is shown of each."""
    automatic: bool = True

    @classmethod
    def of(cls, recipe: Recipe) -> Catalog:
        sources = {name: _facts(source) for name, source in recipe.sources.items()}
        return cls(sources, recipe.orchestration.automatic)

    def assets_of(self, stage: Stage) -> list[Asset]:
        if stage.scope is Scope.SOURCE_SHARD:
            return [Asset(stage, source) for source in self.sources]
        return [Asset(stage)]

    @property
    def assets(self) -> list[Asset]:
        return [asset for stage in STAGES for asset in self.assets_of(stage)]

    def specs(self) -> Iterator[dg.AssetSpec]:
        for asset in self.assets:
            stage, name = asset.stage, asset.partitions_name
            metadata: dict[str, Any] = dict(self.sources[asset.source]) if asset.source else {}
            if stage.sections:
                metadata["recipe sections"] = ", ".join(stage.sections)
            yield dg.AssetSpec(
                asset.key,
                deps=[_dependency(asset, upstream) for upstream in self._upstream(asset)],
                description=stage.description,
                group_name=self._group(asset),
                kinds={"python", "json" if asset == RELEASE else "parquet"},
                metadata=metadata,
                partitions_def=dg.DynamicPartitionsDefinition(name=name) if name else None,
                skippable=True,
            )

    def _upstream(self, asset: Asset) -> Iterator[Asset]:
        for stage in (STAGES[PLACES[name]] for name in asset.stage.upstream):
            if asset.source and stage.scope is Scope.SOURCE_SHARD:
                yield Asset(stage, asset.source)
            else:
                yield from self.assets_of(stage)

    def _group(self, asset: Asset) -> str:
        if not asset.source:
            return "models" if asset.stage.name in _MODELS else "corpus"
        # Dagster's group names are ASCII. The assets inside keep the source's own name.
        name = re.sub(r"[.\-]", "_", asset.source)
        is_taken = name in ("models", "corpus") or (name != asset.source and name in self.sources)
        if is_taken or not name.isascii():
            name = f"source_{list(self.sources).index(asset.source) + 1}"
        return f"sources/{name}" if len(self.sources) > _SOURCES_ON_A_SCREEN else name


def _dependency(asset: Asset, upstream: Asset) -> dg.AssetDep:
    """Between two lists of partitions, Dagster would look for the same names in both."""
    names = {asset.partitions_name, upstream.partitions_name}
    is_across = len(names) == 2 and None not in names
    return dg.AssetDep(
        upstream.key, partition_mapping=dg.AllPartitionMapping() if is_across else None
    )


def _facts(source: Source) -> dict[str, str]:
    return {
        "licence": str(source.license or "not stated"),
        "origin": ", ".join(map(without_secrets, source.path or ())) or "generated",
        "level": source.level,
        "domain": source.domain or "detected",
    }
