import hashlib
import json
import os
import shutil
import signal
import subprocess
import time

import datasets
import pytest

import corpus_platform
from corpus_platform import BlockedError, CorpusError
from corpus_platform.core.errors import InputError
from corpus_platform.stages.runner import Observer
from corpus_platform_tests.prose import bilingual, chinese, english
from corpus_platform_tests.tokenizing.models import model_of
from corpus_platform_tests.workspace import (
    CORPUS,
    SMALL_TOKENIZER,
    data_files,
    packed_rows,
    ran,
    released_documents,
    unpack,
)


@pytest.fixture
def corpus(workspace):
    workspace.write("data/a.jsonl", [*bilingual(20), "short", english("long", 200)])
    workspace.write("data/b.jsonl", [*bilingual(20, start=19), chinese("brief", 3)])
    workspace.configure(
        sources={"data": {"path": "data", "domain": "news"}},
        tokenizer=SMALL_TOKENIZER,
        pack={"seq_len": 128},
    )
    return workspace


@pytest.mark.parametrize("shard_tokens", [1_000_000, 3000, 500])
def test_packed_rows_decode_to_the_released_documents(corpus, shard_tokens):
    release = corpus.build({"pack.shard_tokens": shard_tokens})
    model = model_of(release)
    texts = {document["id"]: document["text"] for document in released_documents(release)}
    rows = packed_rows(release)
    documents = unpack(rows)
    assert {name: model.decode(ids[:-1]) for name, ids in documents.items()} == texts
    assert {ids[-1] for ids in documents.values()} == {release.config["eos_id"]}
    assert max(len(row["input_ids"]) for row in rows) == 128
    assert sum(len(row["input_ids"]) for row in rows) == release.config["counts"]["tokens"]
    kept = corpus.query("select id, text from documents where kept")
    assert {row["id"]: row["text"] for row in kept} == texts


def test_datasets_loads_both_exports_even_when_a_field_is_rare(corpus, tmp_path):
    corpus.write(
        "data/c.jsonl", [{"text": english("dated"), "date": "2005", "url": "https://example.com"}]
    )
    release = corpus.build({"pack.shard_tokens": 500})
    documents, rows = (
        datasets.load_dataset(
            str(release.path / export), split="train", cache_dir=tmp_path / "cache"
        )
        for export in ("jsonl", "parquet")
    )
    assert list(documents) == released_documents(release)
    assert list(rows) == packed_rows(release)


def test_datasets_loads_a_book_of_over_a_megabyte(workspace, tmp_path):
    workspace.curate([english("book", 15_000)], rules=False, dedup=False)
    files = str(workspace.build().path / "jsonl/train/*")
    [book] = datasets.load_dataset(
        "json", data_files=files, split="train", cache_dir=tmp_path / "cache"
    )
    assert len(book["text"]) > 1_100_000


def test_the_manifest_lists_every_file_with_its_checksum(corpus):
    release = corpus.build()
    files = {p for p in release.path.rglob("*") if p.is_file() and p.name != "dataset_config.json"}
    assert {name: facts["sha256"] for name, facts in release.config["files"].items()} == {
        str(path.relative_to(release.path)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in files
    }
    assert release.config["pad_id"] != release.config["eos_id"]
    assert (release.path.parent / "current").read_text().strip() == release.version


def test_the_books_balance(corpus):
    funnel = corpus.build().report["funnel"]
    assert funnel["documents_in"] == len(corpus.ledger("id")) == 43
    assert {drop["reason"]: drop["documents"] for drop in funnel["dropped"]} == {
        "chars": 1,
        "exact_duplicate": 1,
    }
    assert funnel["documents_out"] == 41
    dropped = sum(drop["bytes"] for drop in funnel["dropped"])
    assert funnel["bytes_in"] == dropped + funnel["bytes_cleaned_away"] + funnel["bytes_out"]


def test_a_second_build_does_nothing(corpus):
    first, second = corpus.build(), corpus.build()
    assert (ran(second), second.version) == ({}, first.version)


def test_a_threshold_change_measures_nothing_again(corpus):
    first = corpus.build()
    second = corpus.build({"rules.chars.min": 100})
    assert not {"raw", "cleaned", "signals", "tokenizer"} & set(ran(second))
    assert ran(second)["tokens"] == 1
    assert second.report["funnel"]["documents_out"] == 40
    assert ran(corpus.build()) == {}
    assert corpus.build().version == first.version != second.version


def test_reused_tokens_equal_fresh_ones(corpus, tmp_path):
    corpus.build(store=tmp_path / "fresh")
    shutil.copytree(tmp_path / "fresh", tmp_path / "reused")
    shutil.rmtree(tmp_path / "reused/stages/tokens")
    corpus.build({"rules.chars.min": 200}, store=tmp_path / "reused")
    fresh, reused = (corpus.build(store=tmp_path / name) for name in ("fresh", "reused"))
    assert ran(reused)["tokens"] == 2
    assert data_files(reused) == data_files(fresh)


def test_a_change_that_alters_no_verdict_stops_early(corpus):
    corpus.build()
    assert ran(corpus.build({"rules.chars.max": 10**7})) == {"filtered": 2, "release": 2}
    assert ran(corpus.build({"sources.data.license": "MIT"})) == {"release": 2}
    assert set(ran(corpus.build({"mix.tokens": 2000}))) == {"mix", "packed", "health", "release"}


def test_an_edit_that_keeps_name_size_and_time_is_noticed(corpus, monkeypatch):
    monkeypatch.setattr("corpus_platform.core.resources._SETTLED_NS", 0)
    corpus.build()
    path = corpus.folder / "data/a.jsonl"
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"short", b"shirt"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ran(corpus.build())["raw"] == 1
    assert corpus.query("select text from documents where not kept and chars = 5") == [
        {"text": "shirt"}
    ]


@pytest.mark.parametrize("settled_ns", [0, 10**12])
def test_an_edit_between_planning_and_reading_stops_the_build(corpus, monkeypatch, settled_ns):
    monkeypatch.setattr("corpus_platform.core.resources._SETTLED_NS", settled_ns)
    path = corpus.folder / "data/a.jsonl"

    class Editing(Observer):
        def round_started(self, stage, tasks):
            path.write_bytes(path.read_bytes().replace(b"short", b"shorter"))

    with pytest.raises(InputError, match="changed while it was read"):
        corpus.build(observer=Editing())


def test_moving_the_corpus_changes_nothing(corpus, tmp_path_factory):
    version = corpus.build().version
    moved = shutil.copytree(corpus.folder, tmp_path_factory.mktemp("moved") / "corpus")
    release = corpus_platform.build(moved / "recipe.yaml")
    assert (ran(release), release.version) == ({}, version)


def test_a_deleted_release_is_published_again(corpus):
    first = corpus.build()
    files = data_files(first)
    shutil.rmtree(first.path / "jsonl")
    assert data_files(corpus.build()) == files


@pytest.mark.parametrize("tokenizer", [False, {}])
def test_losing_everything_names_the_stage_and_leaves_the_ledger(workspace, tokenizer):
    with pytest.raises(
        CorpusError, match="all 2 records were dropped: 2 to `chars` in stage `filtered`"
    ):
        workspace.curate(["tea", "rice"], tokenizer=tokenizer)
    assert workspace.ledger("kept, uses") == [{"kept": False, "uses": None}] * 2


def test_a_lost_source_blocks_the_release(corpus):
    good = corpus.build()
    corpus.write("junk.jsonl", [f"junk {number}" for number in range(200)])
    with pytest.raises(BlockedError, match="`junk` lost 200 of 200") as blocked:
        corpus.build({"sources.junk": "junk.jsonl"})
    assert blocked.value.release.is_whole()
    assert (good.path.parent / "current").read_text().strip() == good.version
    assert corpus.run("build", "recipe.yaml", "--set", "sources.junk=junk.jsonl").returncode == 3


def test_a_source_in_another_language_does_not_block(corpus):
    corpus.write("ja.jsonl", [f"これは{number}番目の文章です。" * 5 for number in range(200)])
    assert not corpus.build({"sources.ja": "ja.jsonl"}).blocked


@pytest.fixture
def large(workspace):
    """Enough for the workers to start."""
    for file in range(6):
        workspace.write(f"data/{file}.jsonl", bilingual(700, start=690 * file))
    workspace.configure(
        tokenizer=SMALL_TOKENIZER | {"sample_bytes": "200K"}, pack={"shard_tokens": "50K"}
    )
    return workspace


def test_any_number_of_workers_gives_the_same_bytes(large, tmp_path):
    alone = large.build(store=tmp_path / "one", lock=tmp_path / "one.lock")
    spawned = large.build(workers=2, store=tmp_path / "two", lock=tmp_path / "two.lock")
    forked = json.loads(large.run("build", "recipe.yaml", "--workers", 7, "--json").stdout)
    assert data_files(alone) == data_files(spawned)
    assert alone.version == spawned.version == forked["version"]


def test_a_killed_build_resumes_to_the_same_release(large, tmp_path):
    expected = large.build(store=tmp_path / "clean", lock=tmp_path / "clean.lock")
    command = [CORPUS, "build", large.recipe, "--workers", "4"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as process:
        while not any(large.folder.glob(".corpus/stages/signals/*/receipt.json")):
            assert process.poll() is None
            time.sleep(0.005)
        os.killpg(process.pid, signal.SIGKILL)
    resumed = large.build()
    assert resumed.version == expected.version
    assert "cleaned" not in ran(resumed)
    assert "release" in ran(resumed)


@pytest.mark.parametrize("quality", [False, {}])
def test_code_is_known_as_code_when_cleaning_is_off(workspace, quality):
    code = "".join(f"int f{n}() {{\r\n    return {n};\r\n}}\r\n" for n in range(30))
    [row] = workspace.curate([code], cleaning=False, quality=quality)
    assert (row["kept"], row["domain"], row["text"]) == (True, "code", code)
