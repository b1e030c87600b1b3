import os
import shutil
import socket

import pytest
from hypothesis import HealthCheck, settings

from corpus_platform_tests.workspace import Workspace

PATIENCE_MS = 90_000

# A request that misses a test's own S3 server is refused here, and never goes to AWS.
_DEAD_END = socket.socket()
_DEAD_END.bind(("127.0.0.1", 0))

os.environ.update(
    AWS_EC2_METADATA_DISABLED="true",
    AWS_ENDPOINT_URL=f"http://127.0.0.1:{_DEAD_END.getsockname()[1]}",
    DAGSTER_DISABLE_TELEMETRY="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    RAY_USAGE_STATS_ENABLED="0",
)
for name in ("CORPUS_DEBUG", "DAGSTER_HOME"):
    os.environ.pop(name, None)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    from corpus_platform_tests.s3_server import S3Server

    with S3Server(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch, tmp_path_factory):
    """The URL of an empty folder on the server, which the environment now points at."""
    for name, value in s3_server.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    return s3_server.new_folder()


@pytest.fixture
def page():
    """In headless Chromium, which reaches loopback alone."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )
        page = browser.new_page(viewport={"width": 1600, "height": 1000})
        page.set_default_timeout(PATIENCE_MS)
        yield page
