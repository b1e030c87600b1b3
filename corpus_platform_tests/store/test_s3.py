import json
import os
import random
import subprocess
import sys
import threading
import time
from contextlib import closing

import pytest

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform.core import s3 as objects
from corpus_platform.core.files import (
    drafting,
    files_under,
    for_each,
    place_of,
    share,
    write_atomically,
    write_once,
)
from corpus_platform.stages.runner import Observer
from corpus_platform.store import locks
from corpus_platform.store.store import Store
from corpus_platform_tests.prose import bilingual, english
from corpus_platform_tests.relay import Relay
from corpus_platform_tests.workspace import SMALL_TOKENIZER, data_files, ran

pytestmark = pytest.mark.remote


@pytest.fixture
def corpus(workspace):
    for shard in range(3):
        workspace.write(f"data/{shard}/a.jsonl", bilingual(40, start=30 * shard))
    sources = {f"s{shard}": {"path": f"data/{shard}"} for shard in range(3)}
    workspace.configure(
        sources=sources, tokenizer=SMALL_TOKENIZER, export=["jsonl", "parquet", "megatron"]
    )
    return workspace


def unfinished_uploads(server, folder):
    found = server.client.list_multipart_uploads(Bucket="corpus").get("Uploads", [])
    return [upload for upload in found if upload["Key"].startswith(folder.key)]


def test_a_store_on_s3_gives_the_same_release_as_a_local_one(corpus, s3):
    built = corpus.run("build", "recipe.yaml", "--store", s3, "--json")
    assert built.returncode == 0, built.stderr
    assert not (corpus.folder / ".corpus").exists()
    local, remote = corpus.build(), corpus.build(store=s3)
    assert json.loads(built.stdout)["release"] == f"{s3}/releases/recipe/{local.version}"
    assert (ran(remote), data_files(remote)) == ({}, data_files(local))
    assert corpus_platform.verify(f"{s3}/releases/recipe")["faults"] == {}
    counting = "select count(*) n, sum(length(text)) size from documents where kept"
    assert list(corpus_platform.query(corpus.recipe, counting, store=s3)) == corpus.query(counting)


def test_releases_on_s3_are_compared_rolled_back_and_collected(corpus, s3):
    first = corpus.build(store=s3)
    time.sleep(1)
    stricter = {"rules.chars.min": 500}
    second = corpus.build(stricter, store=s3)
    moves = corpus_platform.diff("previous", "current", store=s3)["documents"]
    assert {move["cause"] for move in moves} == {"dropped for chars"}
    assert corpus_platform.rollback(corpus.recipe, store=s3).version == first.version
    corpus_platform.rollback(corpus.recipe, second.version, store=s3)
    before = sum(facts.size for facts in files_under(place_of(s3)).values())
    freed = corpus_platform.gc(corpus.recipe, keep=1, delete=True, store=s3, overrides=stricter)
    after = sum(facts.size for facts in files_under(place_of(s3)).values())
    assert before - after >= freed["bytes"] > 0
    assert files_under(first.path) == {}
    assert ran(corpus.build(stricter, store=s3)) == {}


def test_a_release_on_s3_lends_its_tokenizer_and_its_documents(corpus, s3):
    first = corpus.build(store=s3)
    corpus.write("data/0/b.jsonl", [english("new")])
    next_one = {"tokenizer": {"from": first.version}, "dedup": {"against": [str(first.path)]}}
    second = corpus.build(next_one, store=s3)
    assert second.config["counts"]["documents"] == 1
    assert second.config["vocab_size"] == first.config["vocab_size"]


def test_a_damaged_object_is_made_again(corpus, s3):
    expected = data_files(release := corpus.build(store=s3))
    root = place_of(s3)
    for name in files_under(root / "stages/packed"):
        if name.endswith(".parquet"):
            write_atomically(root / "stages/packed" / name, b"damaged")
    (release.path / release.config["paths"]["parquet"]["train"][0]).unlink()
    again = corpus.build(store=s3)
    assert (set(ran(again)), data_files(again)) == ({"packed", "release"}, expected)


@pytest.fixture
def network(s3, s3_server, monkeypatch):
    with closing(Relay(s3_server.port)) as relay:
        monkeypatch.setenv("AWS_ENDPOINT_URL", relay.url)
        yield relay


class Outage(Observer):
    def __init__(self, network, stage, seconds=None):
        self.network, self.stage, self.seconds = network, stage, seconds

    def round_started(self, stage, tasks):
        if stage.name == self.stage:
            self.stage, self.network.is_down = None, True
            if self.seconds:
                threading.Timer(self.seconds, setattr, [self.network, "is_down", False]).start()


def test_a_build_outlasts_a_short_outage(corpus, s3, network):
    release = corpus.build(store=s3, observer=(outage := Outage(network, "tokens", seconds=2)))
    assert outage.stage is None
    assert data_files(release) == data_files(corpus.build())


def test_a_build_resumes_after_a_long_outage(corpus, s3, network, monkeypatch):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "2")
    with pytest.raises(CorpusError, match=r"no answer from http://127.*finished work is kept"):
        corpus.build(store=s3, observer=Outage(network, "filtered"))
    network.is_down = False
    resumed = corpus.build(store=s3)
    assert not {"raw", "cleaned", "signals"} & set(ran(resumed))
    assert data_files(resumed) == data_files(corpus.build())


def test_a_transfer_that_breaks_goes_on_where_it_stopped(s3, network):
    network.limit, data = 3 << 20, random.Random(0).randbytes(10 << 20)
    write_atomically(place_of(s3) / "large", data)
    assert (place_of(s3) / "large").read_bytes() == data
    assert network.cuts >= 3


@pytest.mark.parametrize(
    ("store", "secret", "message"),
    [
        ("s3://absent/x", None, "s3://absent/x/store.json.*NoSuchBucket"),
        ("s3://corpus/x", "wrong", "AWS_SECRET_ACCESS_KEY"),
        ("s3://key:se/cret@corpus/x", None, "^An s3:// URL takes no password[^/]*$"),
        ("gs://corpus/x", None, "a folder or s3://"),
    ],
)
def test_a_store_that_cannot_be_reached_says_why(corpus, s3, monkeypatch, store, secret, message):
    if secret:
        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret)
    with pytest.raises(CorpusError, match=message):
        corpus.build(store=store)


def test_a_large_object_goes_in_parts_and_appears_only_when_whole(s3, s3_server, monkeypatch):
    monkeypatch.setattr(objects, "PART_BYTES", 5 << 20)
    folder, data = place_of(s3), random.Random(0).randbytes(12 << 20)
    with pytest.raises(ZeroDivisionError), drafting(folder / "failed") as file:
        file.write(data)
        assert len(unfinished_uploads(s3_server, folder)) == 1
        raise ZeroDivisionError
    assert (files_under(folder), unfinished_uploads(s3_server, folder)) == ({}, [])
    write_atomically(folder / "大 a+b%.bin", data)
    assert [entry["ETag"][-3:] for entry in folder.objects(folder.prefix)] == ['-3"']
    share(folder / "大 a+b%.bin", folder / "copy")
    assert (folder / "copy").read_bytes() == data
    with (folder / "copy").open() as file:
        file.seek(-9 << 20, os.SEEK_END)
        assert file.read(7) + file.read() == data[3 << 20 :]


def test_gc_frees_what_a_killed_build_left(corpus, s3, s3_server):
    release, root = corpus.build(store=s3), place_of(s3)
    s3_server.client.create_multipart_upload(Bucket="corpus", Key=f"{root.key}/stages/raw/k/text")
    left = [release.path.parent / "0123456789ab/README.md", root / "shipped/build/file"]
    for place in left:
        write_atomically(place, b"left")
    assert len(corpus_platform.releases(corpus.recipe, store=s3)) == 1
    assert corpus_platform.gc(corpus.recipe, delete=True, store=s3)["bytes"] == 8
    assert not any(place.is_file() for place in left)
    assert unfinished_uploads(s3_server, root) == []


def test_listings_are_paged(s3):
    folder, names = place_of(s3), {f"{number:04d}" for number in range(1100)}
    for_each(folder, lambda name: write_atomically(folder / name, b""), names)
    assert set(files_under(folder)) == names


def test_the_first_writer_wins(s3):
    assert [write_once(place_of(s3) / "a", data) for data in (b"1", b"2")] == [b"1", b"1"]


def test_gc_waits_for_a_living_build_but_not_for_a_killed_one(s3, monkeypatch):
    monkeypatch.setattr(locks, "LEASE_SECONDS", 3)
    script = (
        "import sys; from corpus_platform.store import locks, store; locks.LEASE_SECONDS = 3\n"
        "with store.Store.open(sys.argv[1]).in_use(): print(flush=True); sys.stdin.read()"
    )
    command, alone = [sys.executable, "-c", script, s3], threading.Event()

    def collect():
        with Store.open(s3).in_use(alone=True):
            alone.set()

    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as build:
        build.stdout.readline()
        with Store.open(s3).in_use():
            threading.Thread(target=collect, daemon=True).start()
        assert not alone.wait(5)
        build.kill()
    assert alone.wait(60)
