"""Damaged files and full disks."""

import os
import random
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform_tests.damage import flip, rot
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.workspace import SMALL_TOKENIZER, data_files, ran


@pytest.fixture
def corpus(workspace):
    workspace.write("data/a.jsonl", bilingual(40) + bilingual(5))
    workspace.configure(tokenizer=SMALL_TOKENIZER)
    return workspace


def stored_files(workspace, pattern="**/*"):
    paths = (workspace.folder / ".corpus").glob(pattern)
    return sorted(path for path in paths if path.is_file() and path.stat().st_size)


@pytest.mark.parametrize("seed", range(3))
def test_a_build_repairs_whatever_was_altered_cut_or_deleted(corpus, seed):
    first, rng = corpus.build(), random.Random(seed)
    expected, ledger, date = data_files(first), corpus.ledger(), first.config["date"]
    time.sleep(0.02)
    for path in rng.sample(stored_files(corpus, "stages/**/*"), 12):
        rng.choice([lambda p: flip(p, rng), lambda p: os.truncate(p, 1), os.unlink])(path)
    again = corpus.build()
    assert (again.version, again.config["date"]) == (first.version, date)
    assert (data_files(again), again.faults(), corpus.ledger()) == (expected, {}, ledger)
    assert ran(corpus.build()) == {}


def test_only_the_damaged_task_runs_again(corpus):
    corpus.build()
    time.sleep(0.02)
    flip(*stored_files(corpus, "stages/cleaned/*/text.*"))
    assert ran(corpus.build()) == {"cleaned": 1}


def test_rot_that_a_question_meets_is_repaired_by_the_next_build(corpus):
    corpus.build()
    ledger = corpus.ledger()
    rot(*stored_files(corpus, "stages/cleaned/*/text.*"))
    with pytest.raises(CorpusError, match=r"damaged\. `corpus build` remakes it"):
        corpus.ledger()
    assert (ran(corpus.build()), corpus.ledger()) == ({"cleaned": 1}, ledger)


def test_a_rotten_file_is_never_published(corpus):
    expected = data_files(release := corpus.build())
    rot(release.path / release.config["paths"]["parquet"]["train"][0])
    shutil.rmtree(release.path)
    assert data_files(corpus.build()) == expected


def test_a_copied_store_redoes_no_work(corpus, tmp_path):
    corpus.build()
    copy = shutil.copytree(corpus.folder / ".corpus", tmp_path / "copy", copy_function=shutil.copy)
    assert set(ran(corpus.build(store=copy))) <= {"release"}
    assert ran(corpus.build(store=copy)) == {}


def test_a_damaged_list_of_purged_records_stops_the_build(corpus):
    corpus.configure(takedown=[corpus.curate(bilingual(4))[0]["id"]])
    corpus.build()
    corpus_platform.gc(corpus.recipe, purge=True, delete=True)
    flip(corpus.folder / ".corpus/purged.json")
    with pytest.raises(CorpusError, match=r"purged\.json is damaged"):
        corpus.build()


def test_builds_side_by_side_publish_one_whole_release(corpus):
    corpus.configure()
    with ThreadPoolExecutor(3) as pool:
        releases = list(pool.map(lambda _: corpus.build(), range(3)))
    assert [release.faults() for release in releases] == [{}] * 3
    assert len(list(releases[0].path.parent.glob("*/"))) == 1


@pytest.fixture
def disk(tmp_path):
    """A real file system, and a function that sets its size."""
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "tmpfs", folder], capture_output=True).returncode:
        pytest.skip("mounting a file system needs root")
    yield (
        folder,
        lambda size: subprocess.check_call(["mount", "-o", f"remount,size={size}", folder]),
    )
    subprocess.check_call(["umount", "--lazy", folder])


def test_a_build_resumes_each_time_that_a_full_disk_grows(corpus, disk):
    (folder, resize), expected, failures = disk, corpus.build(), 0
    for pages in range(4, 1000, 12):
        resize(pages * 4096)
        done = {path: path.stat().st_ino for path in folder.rglob("receipt.json")}
        try:
            release = corpus.build(store=folder)
            break
        except CorpusError as error:
            assert "The disk is full" in str(error)
            failures += 1
        finally:
            assert done == {path: path.stat().st_ino for path in done}
        assert not (folder / "releases/recipe/current").exists()
    assert failures >= 5
    assert (release.version, data_files(release)) == (expected.version, data_files(expected))
    assert release.faults() == {}
