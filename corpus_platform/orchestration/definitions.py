"""What Dagster loads: the recipe that CORPUS_RECIPE names, or else the demo."""

import dagster as dg

from corpus_platform.core.errors import CorpusError
from corpus_platform.orchestration import alerts, jobs, rebuilding
from corpus_platform.orchestration.catalog import Catalog
from corpus_platform.orchestration.environment import Options


@dg.definitions
def defs() -> dg.Definitions:
    try:
        catalog = Catalog.of(Options.from_environment().open().recipe)
    except CorpusError:
        # The sensor shows the error, and loads the sources once it is mended.
        catalog = Catalog({})
    return dg.Definitions(
        assets=[jobs.assets(catalog)],
        jobs=[jobs.build, jobs.catch_up],
        sensors=[rebuilding.sensor(catalog), alerts.sensor(catalog)],
        executor=dg.in_process_executor,
    )
