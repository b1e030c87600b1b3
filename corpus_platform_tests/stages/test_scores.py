import json

import pytest

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform_tests.prose import bilingual, chinese, english
from corpus_platform_tests.spam import chinese_spam, english_spam, shuffled
from corpus_platform_tests.workspace import failed_checks, ran

SOURCES = {
    "good": {"path": "good.jsonl", "domain": "books", "level": "curated"},
    "crawl": {"path": "crawl.jsonl", "domain": "web"},
}
BY_PERPLEXITY = {"reference": "good", "classifier": False}


def build(workspace, crawl, good=None, **quality):
    workspace.write("good.jsonl", good or bilingual(200))
    workspace.write("crawl.jsonl", crawl)
    workspace.configure(sources=SOURCES, rules=False, dedup=False, quality=quality)
    return workspace.build()


def dropped(workspace, overrides=()):
    rows = workspace.ledger("source_id, drop_reason", overrides)
    return {int(row["source_id"]): row["drop_reason"] for row in rows if row["drop_reason"]}


def test_nothing_is_scored_or_cut_until_the_recipe_gives_something_to_learn_from(workspace):
    release = build(workspace, [*bilingual(40, 500), shuffled(english(0))])
    assert not {"models", "scores", "cutoffs"} & set(ran(release))
    assert {tuple(row.values()) for row in workspace.ledger("kept, perplexity")} == {(True, None)}


def test_the_worst_of_each_language_go_and_changing_a_cut_rescores_nothing(workspace):
    crawl = [*bilingual(190, 500), *map(shuffled, bilingual(10, 900))]
    release = build(workspace, crawl, [*bilingual(200), shuffled(english(0))], **BY_PERPLEXITY)
    assert dropped(workspace) == dict.fromkeys(range(190, 200), "perplexity")
    assert release.report["quality"]["perplexity"]["zh"]["documents"] == 100
    [row] = workspace.query("select * from documents where source = 'crawl' and source_id = '199'")
    assert row["drop_value"] == pytest.approx(row["perplexity"])
    assert (row["drop_bound"], row["failed_rules"]) == (
        pytest.approx(row["perplexity_cut"]),
        ["perplexity"],
    )
    for change, count in [
        ({"quality.perplexity.worst": "20%"}, 40),
        ({"quality.perplexity.max": {"zh": 1e9}}, 5),
        ({"quality.exempt": ["web"]}, 0),
        ({"sources.crawl.rules.chars.min": 300}, 105),
    ]:
        assert not {"signals", "models", "scores"} & set(ran(workspace.build(change)))
        assert len(dropped(workspace, change)) == count


def test_an_absolute_cut_on_the_wrong_scale_fails_a_check(workspace):
    crawl = [chinese(n) for n in range(500, 600)] + [shuffled(chinese(n)) for n in range(100)]
    with pytest.raises(corpus_platform.BlockedError, match="most of them to `perplexity`") as error:
        build(workspace, crawl, **BY_PERPLEXITY, perplexity={"max": {"zh": 1.5}})
    assert "perplexity_cut" in failed_checks(error.value.release)


def test_a_language_with_only_stray_reference_text_is_named_and_left_uncut(workspace):
    good = [*map(english, range(200)), *map(chinese, range(900, 906))]
    release = build(workspace, [chinese(n) for n in range(40)], good, **BY_PERPLEXITY)
    assert ("no_language_model" in failed_checks(release), dropped(workspace)) == (True, {})


def test_a_new_file_scores_only_itself_until_retraining(workspace):
    build(workspace, bilingual(20, 500), **BY_PERPLEXITY)
    before = workspace.ledger("perplexity")[:20]
    workspace.write("good.jsonl", bilingual(300))
    again = ran(workspace.build())
    assert ("models" in again, again["scores"], workspace.ledger("perplexity")[:20]) == (
        False,
        1,
        before,
    )
    assert ran(workspace.build(retrain=True))["scores"] == 2
    assert workspace.ledger("perplexity")[:20] != before


def test_what_fails_both_goes_and_a_dispute_is_kept(workspace):
    labelled = [
        (write(seed), label)
        for seed in range(2000, 2060)
        for write, label in ((chinese, "Good"), (chinese_spam, 0))
    ]
    workspace.write("labelled.jsonl", [{"text": text, " Label": label} for text, label in labelled])
    crawl = [*map(chinese, range(500, 537)), *map(chinese_spam, range(3)), english_spam(0)]
    release = build(
        workspace,
        crawl,
        reference="good",
        perplexity={"worst": 0.05},
        classifier={"files": "labelled.jsonl"},
    )
    figures = release.report["quality"]["models"]["quality_classifier"]["languages"]
    assert figures["zh"]["examples"] == {"files": 120}
    assert min(figures["zh"]["precision"], figures["zh"]["recall"]) > 0.95
    rows = workspace.ledger("kept, failed_rules, disputed_by")[37:41]
    assert sorted(tuple(map(str, row.values())) for row in rows) == [
        *[("False", "['perplexity', 'quality_score']", "None")] * 2,
        ("True", "[]", "None"),
        ("True", "[]", "quality_score"),
    ]
    strict = {"quality.disputed": "drop"}
    assert "scores" not in ran(workspace.build(strict))
    assert sorted(dropped(workspace, strict).values()) == ["perplexity"] * 2 + ["quality_score"]


@pytest.mark.parametrize(
    "alone", [{"perplexity": False}, {"perplexity": {"worst": 0}, "disputed": "drop"}]
)
def test_without_labels_a_classifier_cuts_only_the_worst_and_favours_no_example(workspace, alone):
    crawl = [*map(english, range(500, 557)), *map(english_spam, range(3))]
    release = build(workspace, crawl, [english(n) for n in range(60)], reference="good", **alone)
    assert len(dropped(workspace)) == 3
    # The crawl is the same kind of text as the reference, and each was trained on.
    crawl_score, good_score = workspace.query(
        "select median(quality_score) m from documents group by source order by source"
    )
    assert crawl_score["m"] == pytest.approx(good_score["m"], abs=0.15)
    assert "weak_classifier" not in failed_checks(release)


@pytest.mark.parametrize(
    ("quality", "cause"),
    [
        ({"reference": "goood"}, "line \\d+.*Did you mean `good`"),
        ({"classifier": {"files": "odd.jsonl"}}, "odd.jsonl, record 2: a label is good or bad"),
        ({"classifier": {"files": "good.jsonl"}}, "0 good and 0 bad.*label_field"),
        ({"classifier": {"good": "none/*.jsonl"}}, "quality.classifier.good"),
        ({"classifier": {"model": "good.jsonl"}}, "is not a fastText model"),
        ({"domains": {"custom": {"x": {"keywords": "!"}}}}, "`!` holds no word"),
    ],
)
def test_a_mistake_is_named(workspace, quality, cause):
    workspace.write("odd.jsonl", [{"text": "a", "label": 1}, {"text": "b", "label": "so-so"}])
    workspace.write("good.jsonl", bilingual(2))
    workspace.configure(sources={"good": "good.jsonl"}, quality=quality)
    with pytest.raises(CorpusError, match=cause):
        workspace.build()


def test_empty_and_unreadable_records_and_empty_files_pass_through_every_scorer(workspace):
    workspace.write("more/empty.jsonl", "")
    workspace.write("more/odd.jsonl", json.dumps({"text": " "}) + "\n{broken\n")
    workspace.write("good.jsonl", bilingual(60))
    quality = {"reference": ["good", "more"]}
    workspace.configure(sources={"good": SOURCES["good"], "more": "more"}, quality=quality)
    workspace.build()
    rows = workspace.ledger("drop_reason, perplexity")[60:]
    assert [tuple(row.values()) for row in rows] == [("empty", None), ("unreadable", None)]


def test_a_block_list_holds_without_rules_and_against_a_label(workspace):
    records = [{"text": english(n), "url": f"https://{n}.example/"} for n in range(2)]
    first, _ = workspace.curate(records, rules=False, block={"domains": ["0.example"]})
    workspace.write("recipe.labels.jsonl", [{"id": first["id"], "label": "good"}])
    workspace.build()
    assert [row["kept"] for row in workspace.ledger("kept")] == [False, True]


def test_another_store_trains_the_pinned_models_again_to_the_same_bytes(workspace, tmp_path):
    first = build(workspace, [english(n) for n in range(500, 530)], reference="good")
    assert {pin["name"] for pin in first.pins} == {"language_model", "quality_classifier"}
    assert workspace.build(store=tmp_path / "other").version == first.version
