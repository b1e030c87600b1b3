import json
import shutil
from collections import defaultdict

import pytest

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform.stages import hands, ordering, packed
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


def test_every_piece_is_found_across_shards_lots_and_repeats(workspace, monkeypatch):
    monkeypatch.setattr(packed, "ROW_GROUP_TOKENS", 256)
    monkeypatch.setattr(hands, "HAND_BYTES", 10_000)
    monkeypatch.setattr(ordering, "PILE_PIECES", 300)
    for part in range(3):
        workspace.write(f"data/{part}.jsonl", [english(f"{part} {n}") for n in range(12)])
    pack = {"seq_len": 64, "shard_tokens": 1000}
    mix = {"tokens": 12_000, "max_epochs": 5}
    workspace.configure(tokenizer=SMALL_TOKENIZER, pack=pack, mix=mix, holdout={"documents": 3})
    release = workspace.build()
    assert len(release.config["paths"]["parquet"]["train"]) > 5
    expected = defaultdict(list)
    for split in release.config["paths"]["parquet"]:
        for number, row in enumerate(packed_rows(release, split)):
            for identity, offset in zip(row["doc_ids"], row["doc_offsets"], strict=True):
                expected[identity].append((split, number, offset))
    found = {
        story["id"]: [(own["split"], own["row"], own["doc_offset"]) for own in story["pieces"]]
        for part in range(3)
        for story in corpus_platform.explain(workspace.recipe, f"{part}.jsonl")
    }
    assert found == expected


def test_the_last_build_answers_until_the_recipe_changes(built):
    before = corpus_platform.explain(built.recipe, "records.jsonl")
    new = built.write("data/new.jsonl", [english("new")])
    assert corpus_platform.explain(built.recipe, "records.jsonl") == before
    with pytest.raises(CorpusError, match="not built"):
        corpus_platform.explain(built.recipe, "new.jsonl")
    new.unlink()
    tighter = {"rules.chars.min": 51}
    with pytest.raises(CorpusError, match="not built"):
        corpus_platform.explain(built.recipe, "6", overrides=tighter)
    built.build(tighter)
    assert corpus_platform.explain(built.recipe, "6", overrides=tighter)[0]["drop_bound"] == 51
    assert corpus_platform.explain(built.recipe, "records.jsonl") == before


def test_a_copied_store_answers_from_its_own_files(built, tmp_path_factory):
    copy = shutil.copytree(built.folder / ".corpus", tmp_path_factory.mktemp("copy") / "store")
    built.build(store=copy)
    shutil.copytree(built.folder / ".corpus" / "catalogs", copy / "catalogs", dirs_exist_ok=True)
    assert corpus_platform.explain(built.recipe, "0", store=copy)[0]["release"].startswith(
        str(copy)
    )
