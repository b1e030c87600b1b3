import signal

import psutil
import pytest

import corpus_platform
from corpus_platform_tests.orchestration.serving import Ui
from corpus_platform_tests.processes import kill_tree, wait_for
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.servers import free_port


@pytest.mark.dagster
def test_the_ui_of_a_background_job_can_be_terminated(workspace, monkeypatch):
    workspace.write("data/a.jsonl", bilingual(2))
    workspace.configure(orchestration={"automatic": False})
    monkeypatch.setenv("DAGSTER_HOME", str(home := workspace.folder / "home"))
    port, handler = free_port(), signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        process = corpus_platform.ui(workspace.recipe, port=port)
    finally:
        signal.signal(signal.SIGINT, handler)
    try:
        wait_for(Ui(port, home).assets)
        family = psutil.Process(process.pid).children()
        process.terminate()
        process.wait(60)
        assert not psutil.wait_procs(family, 30)[1]
    finally:
        kill_tree(process.pid)
