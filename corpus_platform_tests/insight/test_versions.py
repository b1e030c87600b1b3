import json
import shutil
import threading

import pytest

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform.stages.runner import Observer
from corpus_platform_tests.prose import bilingual, chinese, english
from corpus_platform_tests.workspace import files_holding, ran, released_documents


@pytest.fixture
def two(workspace):
    workspace.write("data/a.jsonl", [*bilingual(4), chinese("brief", 3)])
    workspace.configure()
    workspace.first = workspace.build()
    workspace.write("data/b.jsonl", bilingual(2, start=4))
    workspace.configure(rules={"chars": {"min": 100}})
    workspace.second = workspace.build()
    return workspace


def test_a_diff_gives_recipe_changes_figures_and_causes(two):
    found = json.loads(two.run("diff", two.first.version[:6], "current", "--json").stdout)
    assert found["recipe"] == [{"key": "rules.chars", "before": None, "after": {"min": 100}}]
    assert {"key": "documents_out", "before": 5, "after": 6} in found["figures"]
    assert [(m["direction"], m["documents"], m["cause"]) for m in found["documents"]] == [
        ("came", 2, "new in the input"),
        ("went", 1, "dropped for chars"),
    ]
    assert "no longer dropped for chars" in two.run("diff", two.second.path, two.first.path).stdout


def test_a_copied_release_is_compared_by_its_figures(two, tmp_path):
    copy = shutil.copytree(two.first, tmp_path / "elsewhere")
    found = corpus_platform.diff(copy, two.second.path)
    assert found["figures"] and found["documents"] is None


def test_rollback_moves_current(two):
    def current():
        return [row["current"] for row in corpus_platform.releases(two.recipe)]

    assert current() == [True, False]
    assert corpus_platform.rollback(two.recipe).version == two.first.version
    assert current() == [False, True]
    assert "current" in two.run("releases", "recipe.yaml").stdout
    with pytest.raises(CorpusError, match="no release before"):
        corpus_platform.rollback(two.recipe)


def test_verify_names_each_altered_missing_and_added_file(two):
    assert two.run("verify", "recipe.yaml").returncode == 0
    [name] = two.second.config["paths"]["jsonl"]["train"]
    (two.second.path / name).write_bytes((two.second.path / name).read_bytes()[::-1])
    (two.second.path / "README.md").rename(two.second.path / "notes.md")
    faults = corpus_platform.verify(two.second.path)["faults"]
    assert faults == {
        name: "its checksum differs",
        "README.md": "missing",
        "notes.md": "not in the manifest",
    }
    assert two.run("verify", "recipe.yaml").returncode == 1


def test_gc_says_first_and_keeps_what_is_needed(two):
    assert corpus_platform.gc(two.recipe, delete=True)["bytes"] == 0
    planned = corpus_platform.gc(two.recipe, keep=1)
    assert planned["releases"] == [str(two.first.path)]
    assert two.first.path.exists()
    assert corpus_platform.gc(two.recipe, keep=1, delete=True)["bytes"] == planned["bytes"] > 0
    assert not two.first.path.exists()
    assert ran(two.build()) == {}
    assert not corpus_platform.verify(two.recipe)["faults"]


def test_gc_spares_another_recipe_in_the_store(two):
    other = {"name": "other", "rules.chars.min": 7}
    two.build(other)
    corpus_platform.gc(two.recipe, keep=0, delete=True)
    assert ran(two.build(other)) == {}


def test_gc_waits_for_a_running_build(two):
    collector = threading.Thread(
        target=corpus_platform.gc, args=[two.recipe], kwargs={"delete": True}
    )

    class StartsGc(Observer):
        def round_started(self, stage, tasks):
            if stage.name == "curated":
                collector.start()
                collector.join(0.3)
                assert collector.is_alive()

    release = two.build({"rules.chars.min": 200}, observer=StartsGc())
    collector.join()
    assert ran(two.build({"rules.chars.min": 200})) == {}
    assert not release.faults()


def test_a_purge_leaves_the_text_nowhere_in_the_store(workspace):
    secret, copy = english("secret"), english("secret") + " Copied."
    records = [{"text": secret, "url": "https://example.com/gone", "note": "private note"}, copy]
    workspace.curate([*records, *bilingual(4)])
    workspace.configure(takedown=["https://example.com/gone"])
    before = released_documents(workspace.build())

    def traces():
        return files_holding(workspace.folder / ".corpus", secret[:60], "private note")

    assert corpus_platform.gc(workspace.recipe, purge=True)["purged"] == 2
    assert traces()
    corpus_platform.gc(workspace.recipe, purge=True, delete=True)
    assert not traces()
    after = workspace.build()
    assert (ran(after), released_documents(after)) == ({}, before)
    assert [row["drop_reason"] for row in workspace.ledger()[:2]] == ["takedown"] * 2
