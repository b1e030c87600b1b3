"""A build from the command line, as a run in the instance that DAGSTER_HOME names."""

import uuid
from collections.abc import Iterator

import dagster as dg

from corpus_platform.core.errors import CorpusError
from corpus_platform.engines.engine import Engine
from corpus_platform.orchestration import execution
from corpus_platform.orchestration.liveness import alive
from corpus_platform.stages.building import BuiltRelease
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.runner import Observer

JOB = "command_line_build"
# The command prints its own progress and errors.
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def build(graph: Graph, engine: Engine, observer: Observer) -> BuiltRelease:
    """Returns a blocked release too."""
    built: list[BuiltRelease | None] = []

    @dg.op(out={})
    def build_what_is_stale(context: dg.OpExecutionContext) -> Iterator[execution.Event]:
        with execution.reporting(context.instance):
            built.append((yield from execution.build(context.instance, graph, engine, observer)))

    job, run_id = dg.job(name=JOB)(lambda: build_what_is_stale()), str(uuid.uuid4())
    with _open_instance() as instance, alive(instance, run_id):
        try:
            job.execute_in_process(_QUIET, instance, run_id=run_id)
        except dg.Failure as failure:
            raise failure.__cause__ or failure from None
        except dg.DagsterExecutionInterruptedError:
            raise KeyboardInterrupt from None
    if not built or not built[0]:
        raise CorpusError("The run was stopped. Finished work is kept, so building again resumes.")
    return built[0]


def _open_instance() -> dg.DagsterInstance:
    try:
        return dg.DagsterInstance.get()
    except dg.DagsterError as error:
        raise CorpusError(
            f"Cannot use DAGSTER_HOME: {error} Unset it to build without Dagster."
        ) from error
