from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform.engines.processes import ProcessPool
from corpus_platform.insight import previewing
from corpus_platform.insight.previewing import sweep_values
from corpus_platform.stages.graph import Graph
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


def test_a_preview_follows_promoted_copies_admitted_copies_and_stubs(workspace):
    shared = english("shared")
    texts = [
        *(english(0), english(0) + " And more."),
        *(english(1) + " And much more than that.", english(1)),
        *(shared + "\n" + english(2) + " " + english(3), shared + "\nA short end."),
    ]
    source = {"path": "data", "domain": "news"}
    workspace.curate(texts, sources={"data": source})
    reasons = set()
    for bounds in ({"min": len(texts[0]) + 1}, {"max": len(texts[3])}, {"max": len(texts[4]) - 1}):
        for old, new in (({"min": 50}, bounds), (bounds, {"min": 50})):
            workspace.configure(sources={"data": source}, rules={"chars": old})
            workspace.build()
            before, change = kept(workspace), {"rules.chars": new}
            found = corpus_platform.preview(workspace.recipe, change)
            workspace.build(change)
            after = kept(workspace, change)
            assert found["lost"]["documents"] == len(before.keys() - after.keys())
            assert found["gained"]["documents"] == len(after.keys() - before.keys())
            reasons |= {*found["lost"]["by_reason"], *found["gained"]["by_reason"]}
    assert reasons == {"chars", "near_duplicate", "stub"}


def test_a_change_whose_build_failed_can_be_previewed(built):
    change = {"rules.chars.min": 10_000}
    with pytest.raises(CorpusError, match="Nothing to release"):
        built.build(change)
    assert corpus_platform.preview(built.recipe, change)["kept_after"] == 0


def test_documents_that_only_change_their_shard_have_not_moved(built):
    found = corpus_platform.preview(built.recipe, {"sources.data.shard_bytes": 2000})
    assert (found["changed"], found["would_rerun"]["raw"]["stale"]) == (0, 1)


def test_an_edited_recipe_is_compared_with_the_last_build(built):
    expected = corpus_platform.preview(built.recipe, ["rules.chars.min=80"])
    built.write("recipe.yaml", built.recipe.read_text() + "rules: {chars: {min: 80}}")
    assert corpus_platform.preview(built.recipe) == expected | {"against": "the last build"}
    assert expected["changed"] > 0


def test_on_a_large_corpus_text_is_read_again_only_on_request(built, monkeypatch):
    monkeypatch.setattr("corpus_platform.insight.previewing.MAX_MEASURED_DOCUMENTS", 5)
    lenient = ["dedup.threshold=1", "dedup.passages.stub_words=1"]
    assert corpus_platform.preview(built.recipe, lenient)["changed"] == 1
    change = ["cleaning.sentences.min_chars=25"]
    with pytest.raises(CorpusError, match="reruns `cleaned`"):
        corpus_platform.preview(built.recipe, change)
    assert corpus_platform.preview(built.recipe, change, force=True)["changed"] > 0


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


@pytest.mark.parametrize("text", ["k=10%,20%,30%", "k = 0.1， 0.2，0.3", "k=10%:0.3:3"])
def test_a_sweep_takes_values_as_people_type_them(text):
    assert sweep_values(text) == ("k", [0.1, 0.2, 0.3])


@pytest.mark.parametrize("text", ["k", "=1", "k=1:", "k=1:2:0", "k=1:2:1e9", "k=1:2:3:4", "k=a"])
def test_a_sweep_without_a_range_is_refused(text):
    with pytest.raises(CorpusError, match="expected KEY="):
        sweep_values(text)


RULES = st.fixed_dictionaries(
    {},
    optional={
        "rules.chars.min": st.sampled_from([0, 60, 120]),
        "rules.words.max": st.sampled_from([30, 70]),
        "rules.languages.zh.chars.max": st.sampled_from([70, 110]),
        "languages": st.sampled_from(["zh", "any"]),
        "block.words": st.just(["more"]),
    },
)


@settings(max_examples=8)
@given(old=RULES, new=RULES)
def test_skipping_unchanged_rules_changes_no_preview(built, monkeypatch, old, new):
    with suppress(CorpusError):
        built.build(old)
    graphs = (Graph.open(built.recipe, change) for change in (old, new))
    arguments = previewing.baseline(next(graphs))[0], next(graphs), ProcessPool(1)
    found = previewing.preview(*arguments, force=True, examples=5)
    with monkeypatch.context() as patch:
        patch.setattr("corpus_platform.stages.filtered._judged", lambda *_: None)
        assert found == previewing.preview(*arguments, force=True, examples=5)
