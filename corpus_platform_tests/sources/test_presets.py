import json

import pytest

from corpus_platform import CorpusError
from corpus_platform.recipe.project import load_project
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.sources.files import rows_of
from corpus_platform_tests.workspace import ROOT

TEXTS = bilingual(4)


def test_the_piles_subsets_become_domains_and_books3_stays_out(workspace):
    names = ["Github", "PubMed Abstracts", "Wikipedia (en)", "Books3"]
    records = [{"text": t, "meta": {"pile_set_name": n}} for t, n in zip(TEXTS, names, strict=True)]
    workspace.write("data/val.jsonl", records)
    rows = workspace.curate(records, sources={"pile": {"path": "data", "preset": "The Pile"}})
    assert [row["declared_domain"] for row in rows] == ["code", "medical", "encyclopedia", "books"]
    assert [row["raw_drop"] for row in rows] == [None, None, None, "subset"]
    assert json.loads(rows[0]["metadata"]) == {"meta": {"pile_set_name": "Github"}}
    with pytest.raises(CorpusError, match=r"unknown subset `gitub`\. Did you mean `Github`"):
        workspace.build({"sources.pile.subsets": "gitub"})


def test_redpajamas_subsets_are_known_by_field_or_by_shape(workspace):
    records = [
        {"text": "a", "meta": {"source": "arxiv", "timestamp": 1512465451000}},
        {"text": "b", "source": "cc/2019-30/en_head_0000.json.gz/line1", "pred_label": "x"},
        {"text": "c", "meta": {"title": "T", "url": "https://en.wikipedia.org/wiki/T"}},
    ]
    rows = rows_of(workspace, "a.jsonl", records, preset="RedPajama-1T", subsets=["arxiv"])
    assert [row["declared_domain"] for row in rows] == ["papers", "web", "encyclopedia"]
    assert [row["text"] for row in rows] == ["a", "", ""]
    assert rows[0]["date"] == "2017-12-05T09:17:31Z"


def test_fineweb2_leaves_out_its_test_and_removed_files(workspace):
    for name in ("cmn_Hani/train", "cmn_Hani/test", "cmn_Hani_removed/train"):
        workspace.write(f"data/{name}/0.jsonl", [TEXTS[0], {"text": TEXTS[1], "split": "test"}])
    workspace.configure(sources={"zh": {"path": "data/**/*.jsonl", "preset": "fineweb-2"}})
    workspace.build()
    assert [(row["file"], row["raw_drop"]) for row in workspace.ledger()] == [
        ("cmn_Hani/train/0.jsonl", None),
        ("cmn_Hani/train/0.jsonl", "held_out_split"),
    ]


def test_a_time_window_includes_both_ends(workspace):
    dates = ["2022-12-31T23:59:59Z", "2023/1/1", "2023年6月30日", "July 1, 2023", "2023", None]
    records = [{"text": "a", "date": date} for date in dates]
    rows = rows_of(workspace, "a.jsonl", records, since=2023, until="2023-06")
    expected = ["time_window", None, None, "time_window", None, "undated"]
    assert [row["raw_drop"] for row in rows] == expected


def test_an_ambiguous_date_stops_only_a_window(workspace):
    records = [{"text": "a", "date": "01/02/2024"}]
    assert rows_of(workspace, "a.jsonl", records)[0]["date"] == "01/02/2024"
    with pytest.raises(CorpusError, match="01/02/2024 can be read in two ways"):
        rows_of(workspace, "a.jsonl", records, since="2024")
    assert rows_of(workspace, "a.jsonl", records, date_order="dmy")[0]["date"] == "2024-02-01"


def test_skypile_is_dated_by_its_file_names(workspace):
    [row] = rows_of(workspace, "2020-40_zh_head_0000.jsonl", ["正文"], preset="skypile")
    assert row["date"] == "2020-09-28"


@pytest.mark.parametrize("name", ["llama", "bilingual"])
def test_the_example_recipes_are_valid(name):
    recipe = load_project(ROOT / "examples" / name).recipe
    assert set(recipe.mix.weights) == {source.domain for source in recipe.sources.values()}
