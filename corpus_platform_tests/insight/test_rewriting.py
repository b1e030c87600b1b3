import json

import pytest

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform_tests.chat_server import chat_server
from corpus_platform_tests.prose import bilingual, english


@pytest.fixture
def corpus(workspace):
    texts = [f"{english(n)} Write to li{n}@example.com." for n in range(12)]
    workspace.curate([*texts, *bilingual(4, start=21), "short"], holdout={"documents": 2})
    workspace.output = workspace.folder / "made/rewrites.jsonl"
    return workspace


def rewritten(request):
    return english(request["messages"][-1]["content"])


def records(corpus):
    return [json.loads(line) for line in corpus.output.read_text().splitlines()]


def test_masked_training_text_is_rewritten_into_a_synthetic_source(corpus):
    chosen = corpus.query("select id, text from documents where split = 'train' and pii_count > 0")
    with chat_server(rewritten) as (url, seen):
        options = "-o", corpus.output, "--url", url, "--model", "m", "--where", "pii_count > 0"
        result = json.loads(corpus.run("rewrite", "recipe.yaml", *options, "--json").stdout)
    sent = [request["messages"][-1]["content"] for request in seen]
    assert sorted(sent) == sorted(row["text"] for row in chosen)
    assert all("<EMAIL>" in text for text in sent) and result["new"] == len(chosen) < 12
    added = {"sources.made": {"path": "made", "synthetic": True}, "holdout": False}
    corpus.build(added)
    made = corpus.query("select source_id, text from documents where synthetic and kept", added)
    assert {row["source_id"]: row["text"] for row in made} == {
        row["id"]: english(row["text"]) for row in chosen
    }


def test_a_second_run_asks_only_for_what_a_failure_left(corpus):
    script = iter([None, None, (400, "")])

    def answer(request):
        return next(script, None) or rewritten(request)

    with chat_server(answer) as (url, seen):
        options = {"url": url, "model": "m", "documents": 9, "concurrency": 1}
        with pytest.raises(CorpusError, match=r"(?s)400.*so far are saved"):
            corpus_platform.rewrite(corpus.recipe, corpus.output, **options)
        assert len(records(corpus)) == len(seen) - 1
        assert corpus_platform.rewrite(corpus.recipe, corpus.output, **options)["documents"] == 9
    assert len({record["id"] for record in records(corpus)}) == 9 == len(seen) - 1


def test_half_an_answer_is_left_empty_and_another_file_is_not_added_to(corpus):
    half = {"choices": [{"message": {"content": "It began"}, "finish_reason": "length"}]}
    with chat_server(lambda _: (200, json.dumps(half))) as (url, _):
        options = {"url": url, "model": "m", "documents": 1}
        assert corpus_platform.rewrite(corpus.recipe, corpus.output, **options)["cut_short"] == 1
        with pytest.raises(CorpusError, match="line 1: not a whole line that `corpus rewrite`"):
            corpus_platform.rewrite(corpus.recipe, corpus.folder / "data/records.jsonl", **options)
    assert [record["text"] for record in records(corpus)] == [""]


def test_a_takedown_by_id_reaches_the_rewrite(corpus):
    with chat_server(rewritten) as (url, _):
        corpus_platform.rewrite(corpus.recipe, corpus.output, url=url, model="m", documents=3)
    original = records(corpus)[0]["id"]
    added = {"sources.made": {"path": "made", "synthetic": True}, "takedown": [original.upper()]}
    corpus.build(added)
    gone = corpus.query("select id, source_id from documents where drop_reason = 'takedown'", added)
    assert len(gone) == 2 and all(original in row.values() for row in gone)


def test_taking_down_a_copy_by_its_own_id_reaches_the_rewrite_of_its_survivor(workspace):
    workspace.curate([english(0), english(0), english(1)])
    with chat_server(rewritten) as (url, _):
        corpus_platform.rewrite(workspace.recipe, workspace.folder / "b.jsonl", url=url, model="m")
    added = {"sources.made": {"path": "b.jsonl", "synthetic": True}, "takedown": ["data:1"]}
    workspace.build(added)
    kept = workspace.query("select text from documents where kept", added)
    assert {row["text"] for row in kept} == {english(1), english(english(1))}
