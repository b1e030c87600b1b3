import json

import pytest

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform_tests.prose import bilingual, english
from corpus_platform_tests.workspace import SMALL_TOKENIZER, packed_rows


@pytest.fixture
def built(workspace):
    dirty = f'<p title="li.lei@mail.cn">{english("dirty")}</p><!-- 13812345678 -->&amp;'
    records = [
        *bilingual(6),
        "short",
        english(0) + " Copied.",
        {"id": "d", "text": dirty, "url": "https://example.com/d"},
    ]
    workspace.rows = workspace.curate(records, tokenizer=SMALL_TOKENIZER, pack={"seq_len": 64})
    return workspace


def test_a_dropped_document_shows_its_record_and_each_signal_against_its_bound(built):
    [story] = corpus_platform.explain(built.recipe, built.rows[6]["id"])
    assert (story["file"], story["record"], story["drop_reason"]) == ("records.jsonl", 7, "chars")
    assert {"signal": "chars", "value": 5, "min": 50, "max": None} in story["rules"]
    assert "5 against a bound of 50" in built.run("explain", "recipe.yaml", "6").stdout


def test_a_copy_names_its_survivor(built):
    [story] = corpus_platform.explain(built.recipe, "7")
    assert (story["duplicate_of"]["record"], story["pieces"]) == (1, [])
    assert 0.9 < story["duplicate_of"]["similarity"] <= 1


def test_cleaning_is_shown_without_the_words_that_it_removed(built):
    [story] = corpus_platform.explain(built.recipe, "https://example.com/d")
    assert "html" in story["cleaning"]["changes"]
    assert story["cleaning"]["edits"][0] == {"before": "<p>", "after": ""}
    assert not any(secret in json.dumps(story) for secret in ("li.lei", "13812345678"))


def test_documents_and_packed_rows_lead_to_each_other(built):
    rows = packed_rows(built.build())
    [story] = corpus_platform.explain(built.recipe, "0")
    assert sum(piece["tokens"] for piece in story["pieces"]) == story["tokens"]
    assert all(story["id"] in rows[piece["row"]]["doc_ids"] for piece in story["pieces"])
    step = built.run("explain", "recipe.yaml", "--step", 1, "--batch-size", 2, "--json")
    pieces = json.loads(step.stdout)["pieces"]
    assert [piece["document"]["id"] for piece in pieces] == rows[2]["doc_ids"] + rows[3]["doc_ids"]
    with pytest.raises(CorpusError, match="not among"):
        corpus_platform.explain_rows(built.recipe, [len(rows)])


def test_an_unknown_document_is_an_error(built):
    with pytest.raises(CorpusError, match="No document"):
        corpus_platform.explain(built.recipe, "'; drop table documents")


@pytest.mark.parametrize("name", ["records.jsonl", "data/records.jsonl"])
def test_a_file_leads_to_its_documents(built, name):
    stories = corpus_platform.explain(built.recipe, name)
    assert [story["id"] for story in stories] == [row["id"] for row in built.rows]
    assert [story["text"] for story in stories] == [row["text"] for row in built.rows]
