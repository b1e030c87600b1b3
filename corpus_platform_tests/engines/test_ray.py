"""Builds on two Ray nodes that share only S3, and on a cluster that a build starts for itself."""

import json
import os
import secrets
from collections import Counter
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest

import corpus_platform
from corpus_platform.core.resources import Resource
from corpus_platform.core.variables import variables
from corpus_platform.stages.engines import Admission, open_engine
from corpus_platform.store.store import Store
from corpus_platform_tests.cluster import ADDRESS, CLIENT_ADDRESS, HEAD, Cluster, own_network
from corpus_platform_tests.mishaps import PLUGINS, Watched
from corpus_platform_tests.processes import are_gone, wait_for
from corpus_platform_tests.prose import bilingual, english
from corpus_platform_tests.s3_server import S3Server
from corpus_platform_tests.workspace import SMALL_TOKENIZER

pytestmark = [
    pytest.mark.ray,
    pytest.mark.skipif(os.geteuid() != 0, reason="network namespaces need root"),
]

WITNESS = """
import functools, os, random
from pathlib import Path
from corpus_platform import Signal
from helpers.reading import number_in

@functools.cache
def load(path):
    return number_in(path), random.getrandbits(40)

class Witness(Signal):
    model: Path

    def measure(self, batch):
        weight, loading = load(self.model)
        seen = {"weight": weight, "loading": loading, "node": int(os.environ.get("NODE", 0))}
        return {name: [value] * len(batch) for name, value in seen.items()}
"""
HANGS_IF_DOOMED = """
import os, time
from pathlib import Path
from corpus_platform import Signal

class Slow(Signal):
    def measure(self, batch):
        if "DOOMED" in os.environ:
            Path.home().joinpath("hanging").touch()
            time.sleep(600)
        time.sleep(0.1)
        return {"slow": [0] * len(batch)}
"""


@pytest.fixture(scope="module")
def network():
    # Ray's workers would otherwise yield to all else on a busy machine.
    settings = {"RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_worker_niceness": "0"}
    with own_network(), variables(settings):
        yield


@pytest.fixture(scope="module")
def server(network, tmp_path_factory):
    with S3Server(tmp_path_factory.mktemp("s3"), HEAD) as server:
        yield server


@pytest.fixture(scope="module")
def cluster(server, tmp_path_factory):
    with Cluster(tmp_path_factory.getbasetemp(), server.environment) as cluster:
        for node in [cluster.add_node(), cluster.add_node()]:
            node.wait_until_up()
        yield cluster


@pytest.fixture
def store(server, monkeypatch, tmp_path):
    for name, value in (server.environment | {"XDG_CACHE_HOME": str(tmp_path / "cache")}).items():
        monkeypatch.setenv(name, value)
    return server.new_folder()


def on_ray(store):
    return "--engine", "ray", "--address", ADDRESS, "--store", store


def build(workspace, *options):
    done = workspace.run("build", "recipe.yaml", "--json", *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def keys_under(server, store, folder):
    prefix = f"{store.split('/', 3)[3]}/{folder}/"
    listing = server.client.list_objects_v2(Bucket="corpus", Prefix=prefix)
    return [found["Key"] for found in listing.get("Contents", ())]


def small_shards(workspace, **recipe):
    workspace.write("data/a.jsonl", bilingual(40))
    workspace.configure(sources={"data": {"path": "data", "shard_bytes": 4000}}, **recipe)


def test_local_s3_and_two_nodes_give_the_same_release(workspace, cluster, server, store):
    texts = bilingual(600)
    workspace.write("data/a.jsonl", texts[:400] + texts[:20])
    for number, text in enumerate(texts[400:]):
        workspace.write(f"tiny/{number}.txt", text)
    workspace.write("words.txt", "lantern ignored\n")
    workspace.write("evals/items.jsonl", [{"question": english(2)}])
    workspace.write("mishaps.py", PLUGINS)
    workspace.configure(
        sources={"data": {"path": "data", "shard_bytes": "100K"}, "tiny": "tiny"},
        signals=["mishaps:Fragile"],
        block={"words": "words.txt"},
        benchmarks={"items": {"path": "evals/items.jsonl"}},
        quality={"reference": ["tiny"]},
        holdout={"validation": {"documents": 10}},
        tokenizer=SMALL_TOKENIZER,
        pack={"shard_tokens": "20K"},
        export=["jsonl", "parquet", "megatron"],
    )
    local = workspace.build()
    on_s3 = workspace.build(store=server.new_folder(), lock=workspace.folder / "s3.lock")
    built = build(workspace, *on_ray(store), "--lock", "ray.lock")
    assert built["version"] == on_s3.version == local.version
    assert built["tasks"] == local.tasks
    assert not corpus_platform.verify(built["release"])["faults"]
    assert not keys_under(server, store, "shipped")

    for key in (cleaned := keys_under(server, store, "stages/cleaned")):
        if "/text." in key:
            server.client.put_object(Bucket="corpus", Key=key, Body=b"damaged")
    for key in keys_under(server, store, "stages/signals"):
        server.client.delete_object(Bucket="corpus", Key=key)
    repaired = build(workspace, *on_ray(store), "--lock", "ray.lock")
    assert repaired["tasks"]["cleaned"]["ran"] == sum("receipt" in key for key in cleaned)
    assert repaired["version"] == local.version


def test_a_plug_in_travels_with_its_files_and_loads_once_per_worker(
    workspace, cluster, store, monkeypatch
):
    """As on Kubernetes: a Dagster run, which is not on a node."""
    from corpus_platform.orchestration.definitions import defs

    workspace.write("witness.py", WITNESS)
    workspace.write("helpers/__init__.py", "")
    workspace.write("helpers/reading.py", "def number_in(path): return int(path.read_text())")
    workspace.write("model.txt", "7")
    small_shards(workspace, signals=[{"use": "witness:Witness", "model": "model.txt"}])
    for name, value in {"CORPUS_RECIPE": workspace.recipe, "CORPUS_STORE": store}.items():
        monkeypatch.setenv(name, str(value))
    resources = {"engine": {"config": {"engine": "ray", "address": CLIENT_ADDRESS}}}
    defs().resolve_job_def("build").execute_in_process({"resources": resources})
    sql = "select distinct node, loading, weight, shard from documents"
    rows = list(corpus_platform.query(workspace.recipe, sql, store=store))
    loadings = Counter((row["node"], row["loading"], row["weight"]) for row in rows)
    assert sorted((node, weight) for node, _, weight in loadings) in (
        [(1, 7)],
        [(2, 7)],
        [(1, 7), (2, 7)],
    )
    assert max(loadings.values()) > 1


def test_the_document_that_crashes_ray_workers_is_named(workspace, cluster, store):
    workspace.write("data/a.jsonl", [english(0), english(1), f"{english(2)} SEGFAULT", english(3)])
    workspace.write("mishaps.py", PLUGINS)
    workspace.configure(signals=["mishaps:Fragile"])
    assert "record 3 of a.jsonl" in workspace.run("build", "recipe.yaml", *on_ray(store)).stderr


def test_a_store_that_the_nodes_cannot_see_is_refused(workspace, cluster):
    small_shards(workspace)
    done = workspace.run("build", "recipe.yaml", "--address", ADDRESS)
    assert done.returncode == 1
    assert f"cannot see the store {workspace.folder / '.corpus'}" in done.stderr


def test_a_worker_with_other_software_is_refused(cluster, store, monkeypatch):
    own = Admission.to(Store.open(store)).software
    other = own | {"pyarrow": "1.0"}
    monkeypatch.setattr("corpus_platform.stages.engines._software", lambda: other)
    engine = open_engine(Store.open(store), address=ADDRESS)
    with pytest.raises(corpus_platform.CorpusError, match=f"pyarrow {own['pyarrow']}, not 1.0"):
        list(engine.map([os.getpid], 0))
    engine.close()


def test_a_build_outlasts_the_loss_of_a_node(workspace, cluster, store):
    workspace.write("slow.py", HANGS_IF_DOOMED)
    small_shards(workspace, signals=["slow:Slow"])
    workspace.write("data/a.jsonl", bilingual(100))
    expected = workspace.build(workers=2).version
    (node := cluster.add_node(DOOMED="1")).wait_until_up()
    running = Watched(workspace, "--json", *on_ray(store))
    wait_for(lambda: (node.home / "hanging").exists())
    node.kill()
    result, said = running.process.communicate(timeout=180)
    assert running.process.returncode == 0, said
    assert json.loads(result)["version"] == expected


def test_both_nodes_get_work_and_neither_sees_the_recipe(workspace, cluster, store):
    def answers(job):
        return set(dict(engine.map([job] * 4, 0)).values())

    small_shards(workspace)
    with closing(open_engine(Store.open(store), address=ADDRESS)) as engine:
        wait_for(lambda: answers(partial(os.getenv, "NODE")) == {"1", "2"})
        assert answers(workspace.recipe.exists) == {False}


def test_an_appended_job_is_run_and_takes_its_file_along(workspace, cluster, store):
    file, jobs, found = Resource.of(workspace.write("a.txt", "hello")), [partial(abs, -1)], {}
    with closing(open_engine(Store.open(store), address=ADDRESS)) as engine:
        for place, result in engine.map(jobs, 0):
            found[place] = result
            if not place:
                jobs += [partial(Resource.is_unchanged, file), partial(abs, -3)]
    assert found == {0: 1, 1: True, 2: 3}


def test_gpus_are_asked_for_only_where_there_are_some(cluster, store):
    def visible(gpus):
        job = partial(os.getenv, "CUDA_VISIBLE_DEVICES")
        return set(dict(engine.map([job] * 3, 0, gpus=gpus)).values())

    with closing(open_engine(Store.open(store), address=ADDRESS)) as engine:
        assert visible(1) <= {None, ""}
        (node := cluster.add_node(gpus=1)).wait_until_up()
        assert wait_for(lambda: visible(1) == {"0"})
        assert visible(0) <= {None, ""}
        node.kill()
        assert visible(1) <= {None, ""}


def test_an_own_cluster_stays_on_loopback_and_ends_with_ctrl_c(workspace, network, monkeypatch):
    monkeypatch.delenv("RAY_AUTH_TOKEN")
    monkeypatch.setenv("HOME", str(workspace.folder))
    workspace.write("data/a.jsonl", ["HANG"])
    workspace.write("mishaps.py", PLUGINS)
    workspace.configure(sources={"data": {"path": "data", "reader": "mishaps:Lines"}})
    running = Watched(workspace, "--engine", "ray", "--workers", 1)
    processes = running.once_it_hangs()
    sockets = [found for each in processes for found in each.net_connections()]
    homes = {each.environ()["HOME"] for each in processes if each.name() == "raylet"}
    assert {found.laddr.ip for found in sockets} <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert [Path(home, "ray_bootstrap_config.yaml").exists() for home in homes] == [True]
    running.interrupt()
    assert running.process.returncode == 130
    assert wait_for(lambda: are_gone(processes), 10)


def test_an_address_where_nothing_listens_is_refused(workspace, network):
    small_shards(workspace)
    with pytest.raises(corpus_platform.CorpusError, match=r"127\.0\.0\.1:1: Connection refused"):
        workspace.build(address="127.0.0.1:1")
