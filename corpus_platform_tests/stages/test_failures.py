"""Crashes, Ctrl-C, kills and damage, on the local engine."""

import json
import subprocess
import sys

import pytest

import corpus_platform
from corpus_platform.stages.runner import Observer
from corpus_platform_tests.damage import rot
from corpus_platform_tests.mishaps import PLUGINS, Watched
from corpus_platform_tests.processes import are_gone, wait_for
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.workspace import ROOT, data_files, ran


def fragile(workspace, order, at=22):
    texts = bilingual(30)
    texts[at] += f" {order}"
    workspace.write("data/a.jsonl", texts)
    workspace.write("mishaps.py", PLUGINS)
    workspace.configure(signals=["mishaps:Fragile"])


@pytest.mark.slow
@pytest.mark.parametrize(("order", "at", "cause"), [("SEGFAULT", 22, 11), ("SIGKILL", 0, 9)])
def test_the_document_that_crashes_a_worker_is_named(workspace, order, at, cause):
    fragile(workspace, order, at)
    done = workspace.run("build", "recipe.yaml", "--workers", 1)
    workspace.configure()
    workspace.build()
    culprit = workspace.ledger()[at]
    assert order in culprit["text"]
    assert done.returncode == 1
    assert f"document {culprit['id']}, which is record {at + 1} of a.jsonl" in done.stderr
    assert f"signal {cause})" in done.stderr


@pytest.mark.slow
def test_the_record_that_crashes_a_reader_is_named_and_python_survives(workspace):
    workspace.write("data/a.txt", "one\ntwo\n")
    workspace.write("data/b.txt", "one\ntwo\nSIGKILL\nfour\n")
    workspace.write("mishaps.py", PLUGINS)
    workspace.configure(sources={"data": {"path": "data", "reader": "mishaps:Lines"}})
    with pytest.raises(corpus_platform.CorpusError, match=r"reading record 3 of b\.txt"):
        workspace.build()


@pytest.mark.slow
def test_no_document_is_blamed_for_what_crashes_on_all(workspace):
    fragile(workspace, "")
    workspace.write("data/a.jsonl", [f"{text} SIGKILL" for text in bilingual(4)])
    assert "No single document" in workspace.run("build", "recipe.yaml").stderr


@pytest.mark.slow
def test_ctrl_c_ends_a_task_in_compiled_code_and_what_it_started(workspace):
    fragile(workspace, "HELPER HANG")
    build = Watched(workspace, "--workers", 1)
    workers = build.once_it_hangs()
    said = build.interrupt()
    assert build.process.returncode == 130
    assert "Finished work is kept" in said
    assert "Traceback" not in said
    assert len(workers) >= 2
    assert are_gone(workers)


@pytest.mark.slow
def test_a_worker_in_compiled_code_does_not_outlive_a_killed_driver(workspace):
    fragile(workspace, "HANG")
    build = Watched(workspace)
    workers = build.once_it_hangs()
    build.process.kill()
    build.process.communicate(timeout=30)
    assert workers
    assert wait_for(lambda: are_gone(workers), 10)


@pytest.mark.slow
def test_builds_killed_at_random_moments_resume():
    script = ROOT / "benchmarks" / "failures.py"
    command = [sys.executable, script, "kills", "--trials", "4", "--megabytes", "3"]
    found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert found["same_release"] == found["drivers_killed"] + found["workers_killed"] == 4
    assert found["finished_tasks_redone"] == found["processes_left"] == 0


def test_many_damaged_files_are_remade_in_a_few_walks(workspace):
    class Walks(Observer):
        count = 0

        def round_started(self, stage, tasks):
            self.count += stage.name == "cleaned"

    workspace.write("data/a.jsonl", bilingual(12))
    workspace.configure(sources={"data": {"path": "data", "shard_bytes": 1}}, quality=False)
    first = workspace.build()
    expected, stages = data_files(first), workspace.folder / ".corpus" / "stages"
    texts = list(stages.glob("cleaned/*/text.*"))
    for path in texts:
        rot(path)
    for path in stages.glob("signals/*/receipt.json"):
        path.unlink()
    again = workspace.build(observer=(walks := Walks()))
    assert ran(again)["cleaned"] == len(texts) >= 12
    assert walks.count == 3
    assert data_files(again) == expected


def test_an_unknown_engine_is_refused(workspace):
    workspace.write("data/a.jsonl", bilingual(2))
    workspace.configure()
    with pytest.raises(corpus_platform.CorpusError, match="Did you mean `ray`"):
        workspace.build(engine="rey")
