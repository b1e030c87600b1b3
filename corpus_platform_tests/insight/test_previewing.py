import pytest

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform_tests.prose import chinese, english
from corpus_platform_tests.workspace import SMALL_TOKENIZER


@pytest.fixture
def built(workspace):
    texts = [chinese(n, 1 + n % 5) for n in range(20)] + [english(0), english(0) + " And more."]
    workspace.curate(
        texts, sources={"data": {"path": "data", "domain": "news"}}, tokenizer=SMALL_TOKENIZER
    )
    return workspace


def kept(workspace, overrides=()):
    return {
        r["id"]: r["tokens"]
        for r in workspace.query("select * from documents where kept", overrides)
    }


@pytest.mark.parametrize(
    "change",
    [
        {"rules.chars.min": 80},
        {"rules.chars.min": 10},
        {"rules.chars.min": len(english(0)) + 1},
        {"dedup": False},
        {"cleaning.sentences.min_chars": 25},
        {"sources.more": "more.jsonl"},
    ],
)
def test_a_preview_equals_what_the_build_then_does_and_stores_nothing(built, change):
    built.write("more.jsonl", [english("new")])
    before, receipts = kept(built), set(built.folder.rglob("receipt.json"))
    found = corpus_platform.preview(built.recipe, change)
    assert set(built.folder.rglob("receipt.json")) == receipts
    built.build(change)
    after = kept(built, change)
    assert found["changed"] == len(before.keys() ^ after.keys()) > 0
    assert found["kept_after"] == len(after)
    assert found["lost"]["tokens"] == sum(before[name] for name in before.keys() - after.keys())
    assert {
        example["id"] for example in found["gained"]["examples"]
    } <= after.keys() - before.keys()


def test_on_a_large_corpus_only_the_filters_are_tried(built, monkeypatch):
    monkeypatch.setattr("corpus_platform.insight.previewing.MAX_EXACT_DOCUMENTS", 5)
    found = corpus_platform.preview(built.recipe, ["rules.chars.min=80"])
    exact = corpus_platform.preview(built.recipe, ["rules.chars.min=80"], exact=True)
    assert (found["exact"], exact["exact"]) == (False, True)
    assert found["lost"] == exact["lost"]
    assert list(found["lost"]["by_language"]) == ["zh"]
    for change, stage in (
        ("cleaning.markdown=true", "cleaned"),
        ("dedup.threshold=.9", "duplicates"),
    ):
        with pytest.raises(CorpusError, match=f"reruns `{stage}`"):
            corpus_platform.preview(built.recipe, [change])


def test_a_sweep_plots_a_range(built):
    points = corpus_platform.sweep(built.recipe, "rules.chars.min=0:2000:3")["points"]
    assert [(point["value"], point["kept_after"]) for point in points] == [
        (0, 21),
        (1000, 0),
        (2000, 0),
    ]
    assert "####" in built.run("preview", "recipe.yaml", "--sweep", "rules.chars.min=10,60").stdout
    assert (
        "reason chars" in built.run("preview", "recipe.yaml", "--set", "rules.chars.min=80").stdout
    )
