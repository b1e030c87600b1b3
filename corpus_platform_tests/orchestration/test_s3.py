"""Dagster's runs on a store in S3."""

import os

import pytest

import corpus_platform
from corpus_platform.core.files import files_under, place_of
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.servers import free_port

pytestmark = pytest.mark.remote


def test_a_run_follows_the_s3_resource_and_its_logs_go_to_the_store(workspace, s3, monkeypatch):
    import dagster as dg

    from corpus_platform.orchestration.definitions import defs
    from corpus_platform.orchestration.environment import Options
    from corpus_platform.orchestration.server import Server

    workspace.write("data/a.jsonl", [*bilingual(6), "Hi."])
    workspace.configure()
    server = Server.prepare(Options(workspace.recipe, store=s3, workers=1), free_port())
    assert server.home.is_relative_to(workspace.folder)
    for name in ("CORPUS_RECIPE", "CORPUS_STORE", "CORPUS_WORKERS", "DAGSTER_HOME"):
        monkeypatch.setenv(name, server.environment[name])
    with dg.DagsterInstance.get() as instance, monkeypatch.context() as changes:
        _ = instance.compute_log_manager
        config = {"aws_secret_access_key": os.environ["AWS_SECRET_ACCESS_KEY"]}
        changes.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
        job = defs().resolve_job_def("build")
        result = job.execute_in_process({"resources": {"s3": {"config": config}}}, instance)
    release = corpus_platform.release(workspace.recipe, store=s3)
    told = result.get_asset_materialization_events()[-1].materialization.metadata
    assert told["folder"].value == str(release.path) == f"{s3}/releases/recipe/{release.version}"
    logs = place_of(s3) / "dagster/recipe"
    [name] = (name for name in files_under(logs) if name.endswith(".err"))
    assert b"cleaned: running 1 tasks" in (logs / name).read_bytes()
