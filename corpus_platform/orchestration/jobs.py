"""The runs that Dagster can start: a selection of assets, a whole build, and catching up."""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from corpus_platform.core.hashing import digest_value
from corpus_platform.orchestration import asset_checks, execution
from corpus_platform.orchestration.catalog import Catalog
from corpus_platform.orchestration.environment import Options
from corpus_platform.orchestration.execution import Event, RunLog, reporting
from corpus_platform.orchestration.liveness import alive
from corpus_platform.orchestration.resources import EngineResource, S3Settings
from corpus_platform.orchestration.selection import Selection
from corpus_platform.stages import building
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.smoke import smoke_graph

# On a run of selected assets: the recipe that it built.
RECIPE_TAG = "corpus/recipe"


def recipe_digest(graph: Graph) -> str:
    return digest_value(graph.recipe.model_dump(mode="json"))[:12]


def assets(catalog: Catalog) -> dg.AssetsDefinition:
    """One step for all assets, since a step that is asked for no output skips those after it.

    `multi_asset` would name the outputs after the keys, which rules out a source named in Chinese.
    """
    specs = {f"asset_{n}": spec for n, spec in enumerate(catalog.specs())}
    checks = {f"check_{n}": spec for n, spec in enumerate(asset_checks.specs(catalog))}

    @dg.op(out={name: dg.Out(dg.Nothing, is_required=False) for name in (*specs, *checks)})
    def stages(
        context: dg.AssetExecutionContext, engine: EngineResource, s3: S3Settings
    ) -> Iterator[Any]:
        """Builds the selected partitions, and what they need."""
        options, instance = Options.from_environment(), context.instance
        with alive(instance, context.run.run_id), reporting(context.instance), s3.applied():
            graph = options.open()
            pool = engine.open(graph.store)
            instance.add_run_tags(context.run.run_id, {RECIPE_TAG: recipe_digest(graph)})
            selection = Selection.of(context, catalog, graph)
            yield from execution.build(instance, graph, pool, RunLog(context.log), selection)

    return dg.AssetsDefinition(
        node_def=stages,
        specs=list(specs.values()),
        keys_by_output_name={name: spec.key for name, spec in specs.items()},
        check_specs_by_output_name=checks,
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )


@dg.op(out={})
def build_what_is_stale(
    context: dg.OpExecutionContext, engine: EngineResource, s3: S3Settings
) -> Iterator[Event]:
    options, log = Options.from_environment(), RunLog(context.log)
    with alive(context.instance, context.run_id), reporting(context.instance), s3.applied():
        graph = options.open()
        if graph.recipe.orchestration.smoke_first:
            context.log.info("Building the smoke sample first.")
            building.build(smoke_graph(graph), engine.open(graph.store), log)
        yield from execution.build(context.instance, graph, engine.open(graph.store), log)


@dg.op(out={})
def read_the_store(context: dg.OpExecutionContext, s3: S3Settings) -> Iterator[Event]:
    with alive(context.instance, context.run_id), reporting(context.instance), s3.applied():
        yield from execution.catch_up(context.instance, Options.from_environment().open())


@dg.job(executor_def=dg.in_process_executor)
def build() -> None:
    """Builds everything that is stale and publishes a release, as `corpus build` does."""
    build_what_is_stale()


@dg.job(executor_def=dg.in_process_executor)
def catch_up() -> None:
    """Shows what was built outside Dagster. It builds nothing."""
    read_the_store()
