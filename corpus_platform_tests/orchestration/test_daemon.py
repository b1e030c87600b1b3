"""`corpus ui` with its daemon, left alone while files change around it."""

import os
import subprocess

import pytest

from corpus_platform_tests.orchestration.serving import serve, webhook
from corpus_platform_tests.processes import kill_tree, wait_for
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.workspace import (
    CORPUS,
    DEMO,
    SMALL_TOKENIZER,
    copy_examples,
    data_files,
    ran,
)

pytestmark = pytest.mark.dagster

# Waits on a shard while a file named `hold` exists, so that a run can be caught half way.
# It runs in a worker, and names the run by that worker's parent.
GATE = """
import os, time
from pathlib import Path
import pyarrow.compute as pc
from corpus_platform import Signal

class Gate(Signal):
    round: int

    def measure(self, batch):
        folder = Path(__file__).parent
        while len(batch) == 20 and (folder / "hold").exists():
            (folder / f"held-{os.getppid()}").touch()
            time.sleep(0.1)
        return {"gate": pc.utf8_length(batch["text"])}
"""


def receipts(workspace):
    found = (workspace.folder / ".corpus/stages").glob("*/*/receipt.json")
    return {path: path.stat().st_mtime_ns for path in found}


def test_edits_and_new_files_are_built_and_a_junk_shard_alerts_once(workspace):
    copy_examples(DEMO, workspace.folder)
    first = workspace.build()
    text = workspace.recipe.read_text()
    home = workspace.folder / "home"
    with webhook() as hook, serve(workspace.recipe, home, CORPUS_ALERT_URLS=hook.url) as ui:
        ui.wait_until_it_says("Up to date")
        assert [run["jobName"] for run in ui.runs()] == ["catch_up"]
        assert ui.check("crawl/filtered", "filter_rates") == "SUCCEEDED"

        before = receipts(workspace)
        workspace.write("recipe.yaml", text.replace("{min: 50}", "{min: 150}"))
        wait_for(lambda: first.shelf.current().version != first.version)
        rerun = {path.parts[-3] for path, _ in receipts(workspace).items() - before.items()}
        assert "filtered" in rerun
        assert rerun.isdisjoint({"raw", "cleaned", "signals", "scores", "tokenizer"})
        assert not ran(workspace.build())

        for n in range(3):
            workspace.write(f"new/good-{n}.jsonl", bilingual(30, 30 * n))
        workspace.write("new/junk.jsonl", [f"Buy this now {n}" for n in range(40)])
        new = "sources:\n  新闻: {path: new, domain: web}\n"
        workspace.write("recipe.yaml", text.replace("sources:\n", new))
        wait_for(lambda: "junk.jsonl" in ui.assets().get("新闻/filtered", ()))
        wait_for(lambda: any("junk.jsonl" in message for message in hook.messages))
        ui.wait_until_it_says("all sent", "alerts")
        [alert] = [message for message in hook.messages if "junk.jsonl" in message]
        assert "`chars`" in alert
        assert f"{ui.url}/runs/{ui.runs()[0]['runId']}" in alert
        assert ui.check("新闻/filtered", "filter_rates") == "FAILED"
    files = (path for path in workspace.folder.rglob("*") if path.is_file())
    assert not [path for path in files if b"s3cret" in path.read_bytes()]


def test_builds_at_once_and_killed_runs_leave_a_right_store_and_a_working_sensor(workspace):
    def edit(number):
        workspace.write("hold", "")
        workspace.configure(signals=[{"use": "gate:Gate", "round": number}], seed=number)

    def held():
        return {int(path.name[5:]) for path in workspace.folder.glob("held-*")}

    def start_build():
        command = [CORPUS, "build", workspace.recipe, "--workers", "1"]
        process = subprocess.Popen(command, env=os.environ | {"DAGSTER_HOME": str(ui.home)})
        wait_for(lambda: process.pid in held())
        return process

    def assert_sensor_finishes_right(number):
        (workspace.folder / "hold").unlink()
        ui.wait_until_it_says("Up to date")
        release = workspace.build()
        assert not ran(release)
        assert not release.faults()
        assert data_files(release) == data_files(workspace.build(store=workspace.folder / number))

    workspace.write("gate.py", GATE)
    for n in range(3):
        workspace.write(f"data/{n}.jsonl", bilingual(20, 20 * n))
    edit(1)
    with serve(workspace.recipe, workspace.folder / "home") as ui:
        wait_for(held)
        both = start_build()
        assert [run["status"] for run in ui.runs()] == ["STARTED", "STARTED"]
        assert_sensor_finishes_right("first")
        assert both.wait() == 0

        earlier = held()
        edit(2)
        [run] = wait_for(lambda: held() - earlier)
        killed = start_build()
        for pid in (run, killed.pid):
            kill_tree(pid)
        killed.wait()
        assert_sensor_finishes_right("second")
        statuses = [run["status"] for run in ui.runs()]
        assert statuses == ["SUCCESS", "FAILURE", "FAILURE", "SUCCESS", "SUCCESS"]


def test_a_backfill_of_everything_builds_a_release_from_nothing(workspace):
    for n, name in enumerate(["a/1", "a/2", "b/1"]):
        workspace.write(f"{name}.jsonl", bilingual(20, 20 * n))
    manual = {"automatic": False}
    workspace.configure(
        sources={"a": "a", "b": "b"}, tokenizer=SMALL_TOKENIZER, orchestration=manual
    )
    launch = """mutation($assets: [AssetKeyInput!]) {launchPartitionBackfill(backfillParams:
        {assetSelection: $assets, allPartitions: true}) {__typename ... on Error {message}}}"""

    with serve(workspace.recipe, workspace.folder / "home") as ui:
        ui.wait_until_it_says("Automatic rebuilds are off")
        launched = ui.ask(launch, assets=[{"path": name.split("/")} for name in ui.assets()])
        assert launched["launchPartitionBackfill"] == {"__typename": "LaunchBackfillSuccess"}
        assert ui.backfill_status() == "COMPLETED_SUCCESS"
        assert len(ui.runs()) <= 4
    assert not ran(workspace.build())


def test_a_taken_port_and_an_invalid_recipe_are_refused(workspace):
    workspace.write("data/a.jsonl", bilingual(2))
    workspace.configure()
    with webhook() as taken:
        refused = workspace.run("ui", "recipe.yaml", "--port", taken.server_port)
    assert (refused.returncode, "--port" in refused.stderr) == (1, True)
    workspace.configure(orchestration={"automatc": False})
    assert "Did you mean `automatic`" in workspace.run("ui", "recipe.yaml").stderr
