import gzip
import json

import pytest

from corpus_platform import CorpusError
from corpus_platform.core.files import place_of, write_atomically
from corpus_platform.sources import remote
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.sources.web_server import web_server
from corpus_platform_tests.workspace import files_holding, jsonl, ran

TEXTS = bilingual(30)


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(remote, "BACKOFF_SECONDS", 0)
    with web_server({"/a.jsonl": jsonl(TEXTS)}) as running:
        yield running


def build(workspace, path, **source):
    workspace.configure(
        sources={"data": {"path": path, **source}}, rules=False, dedup=False, quality=False
    )
    return workspace.build()


def texts(workspace):
    return [row["text"] for row in workspace.ledger("text")]


@pytest.mark.parametrize("validates", [True, False])
def test_a_url_is_read_again_only_when_it_changes(workspace, site, validates):
    site.validates = validates
    build(workspace, f"{site.url}/a.jsonl")
    assert not ran(workspace.build())
    site.pages["/a.jsonl"] = jsonl(TEXTS).replace(b"e", b"a")
    assert ran(workspace.build())["raw"] == 1
    assert texts(workspace) == [text.replace("e", "a") for text in TEXTS]


@pytest.mark.parametrize("validates", [True, False])
def test_dropped_connections_and_rate_limits_lose_nothing(workspace, site, validates):
    site.validates, site.faults = validates, [429, None, 0.3, 503, 429, 0.5, 0.0]
    build(workspace, f"{site.url}/a.jsonl")
    assert texts(workspace) == TEXTS
    assert any("Range" in headers for _, headers in site.seen)


@pytest.mark.parametrize(("fault", "cause"), [(0.0, "broke 6 times"), (429, "429 6 times")])
def test_a_transfer_that_keeps_failing_is_never_complete(workspace, site, fault, cause):
    site.faults = [None, 0.5] + [fault] * 20
    with pytest.raises(CorpusError, match=cause):
        build(workspace, f"{site.url}/a.jsonl", on_damage="salvage")
    site.faults = []
    assert ran(workspace.build())["raw"] == 1
    assert texts(workspace) == TEXTS


def test_the_ledger_opens_without_the_server(workspace, site):
    build(workspace, f"{site.url}/a.jsonl")
    site.pages.clear()
    assert texts(workspace) == TEXTS
    with pytest.raises(CorpusError, match="404"):
        workspace.build()


def test_a_signature_in_a_url_is_neither_shown_nor_stored(workspace, site):
    url = site.url.replace("://", "://me:hunter2@")
    with pytest.raises(CorpusError, match=rf"{site.url}/gone.jsonl: the server answered 404"):
        build(workspace, f"{url}/gone.jsonl?signature=hunter2")
    build(workspace, f"{url}/a.jsonl?signature=hunter2")
    assert files_holding(workspace.folder / ".corpus", "hunter2") == []


def test_a_list_of_paths_names_the_files_of_a_crawl(workspace, site):
    site.pages["/crawl/wet.paths.gz"] = gzip.compress(b"a.jsonl\nb.jsonl\n")
    build(workspace, f"{site.url}/crawl/wet.paths.gz", max_files=1)
    assert texts(workspace) == TEXTS


@pytest.mark.parametrize("path", ["", "/en", "/en/*.jsonl", "/**/*-train.*", "/en/a-train.jsonl"])
def test_a_data_set_on_the_hub(workspace, site, monkeypatch, path):
    monkeypatch.setenv("HF_ENDPOINT", site.url)
    monkeypatch.setenv("HF_TOKEN", "hf_test")
    content, api = jsonl(TEXTS), "/api/datasets/owner/set"
    readme, train, test = (
        {"type": "file", "path": name, "size": len(content), "oid": name}
        for name in ("README.md", "en/a-train.jsonl", "en/a-test.jsonl")
    )
    more = {"Link": f'<{site.url}/more>; rel="next"'}
    site.pages |= {
        f"{api}/revision/v1": json.dumps({"sha": "c0"}),
        f"{api}/tree/c0?recursive=false": json.dumps([readme, {"type": "directory", "path": "en"}]),
        f"{api}/tree/c0?recursive=true": json.dumps([readme, train, test]),
        f"{api}/tree/c0/en": (200, json.dumps([test]).encode(), more),
        "/more": json.dumps([train]),
        "/datasets/owner/set/resolve/c0/en/a-train.jsonl": (302, b"", {"Location": "/a.jsonl"}),
    }
    build(workspace, f"hf://datasets/owner/set@v1{path}", skip_splits="test")
    assert texts(workspace) == TEXTS
    assert site.seen[0][1]["Authorization"] == "Bearer hf_test"


@pytest.mark.remote
def test_a_bucket_is_read_by_several_workers(workspace, s3):
    folder, many = place_of(s3), bilingual(3000)
    parts = {"news/a.jsonl": many[:1500], "news/sub/b.jsonl": many[1500:], "newsy/c.jsonl": TEXTS}
    for key, own in parts.items():
        write_atomically(folder / key, jsonl(own))
    workspace.configure(sources={"data": f"{s3}/news"}, rules=False, dedup=False, quality=False)
    built = workspace.run("build", "recipe.yaml", "--workers", 2)
    assert built.returncode == 0, built.stderr
    assert texts(workspace) == many
    write_atomically(folder / "news/a.jsonl", jsonl(TEXTS))
    assert workspace.build().tasks["raw"] == {"ran": 1, "cached": 1}
    with pytest.raises(CorpusError, match=r"s3://absent/x: .*NoSuchBucket"):
        build(workspace, "s3://absent/x")
