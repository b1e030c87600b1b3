"""What Dagster loads: the recipe that CORPUS_RECIPE names, or else the demo."""

import dagster as dg

from corpus_platform.core.errors import CorpusError
from corpus_platform.orchestration import alerts, jobs, rebuilding
from corpus_platform.orchestration.catalog import Catalog
from corpus_platform.orchestration.environment import Options
from corpus_platform.orchestration.resources import EngineResource, S3Settings
from corpus_platform.recipe.project import load_project


@dg.definitions
def defs() -> dg.Definitions:
    options = Options.from_environment()
    try:
        catalog = Catalog.of(load_project(options.recipe, options.overrides).recipe)
    except CorpusError:
        # The sensor shows the error, and loads the sources once it is mended.
        catalog = Catalog({})
    return dg.Definitions(
        assets=[jobs.assets(catalog)],
        jobs=[jobs.build, jobs.catch_up],
        sensors=[rebuilding.sensor(catalog), alerts.sensor(catalog)],
        resources={
            "engine": EngineResource(engine=options.engine or "local", workers=options.workers),
            "s3": S3Settings(),
        },
        executor=dg.in_process_executor,
    )
