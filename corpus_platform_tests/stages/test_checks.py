import ast
import random
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import corpus_platform
from corpus_platform import BlockedError, CorpusError
from corpus_platform.recipe.checks import CHECKS
from corpus_platform.recipe.model import Recipe
from corpus_platform.stages import anomalies, drift
from corpus_platform.stages.rates import Rates
from corpus_platform_tests.prose import bilingual, chinese, english

RECIPE = Recipe.model_validate({"name": "x", "sources": {"web": "a"}})


def junk(count):
    return [f"Buy this now {n}" for n in range(count)]


def books(kept, language="en", stage="filtered", **dropped):
    fates = [(None, None, kept), *((stage, rule, count) for rule, count in dropped.items())]
    return [
        {"language": language, "drop_stage": stage, "drop_reason": reason, "documents": count}
        for stage, reason, count in fates
    ]


def odd(*shards):
    named = {f"web/{n}": Rates.of(groups) for n, groups in enumerate(shards)}
    return list(anomalies.odd_shards(RECIPE, "web", named))


def test_a_junk_shard_is_named_with_its_rule_rate_and_range(workspace):
    for n in range(3):
        workspace.write(f"data/good-{n}.jsonl", bilingual(30, 30 * n))
    workspace.write("data/junk.jsonl", junk(40))
    workspace.configure()
    release = workspace.build()
    [found] = release.checks
    assert (found["check"], found["source"], found["rule"]) == ("odd_shard", "data", "chars")
    assert (found["shards"], found["rate"], found["blocking"]) == (["data/junk.jsonl"], 1, False)
    assert "100.0% of 40 documents" in found["message"]
    assert f"expected 0% to {found['expected'][1]:.0%}" in found["message"]
    with pytest.raises(BlockedError, match=r"junk\.jsonl"):
        workspace.build({"checks.block": "odd_shard"})
    assert release.shelf.current().version == release.version
    assert not workspace.build({"checks.ignore": ["odd_shard"]}).checks


def test_small_shards_do_not_cry_wolf():
    good = [books(95, chars=5)] * 5
    assert not odd(*good, books(1, chars=2))
    assert [found.shards for found in odd(*good, books(100, chars=200))] == [("web/5",)]


@given(st.floats(0, 1), st.lists(st.integers(1, 400), min_size=2, max_size=30), st.integers())
def test_shards_drawn_from_one_rate_are_not_odd(rate, sizes, seed):
    draw = random.Random(seed).random
    lost = [sum(draw() < rate for _ in range(size)) for size in sizes]
    assert not odd(*(books(size - n, chars=n) for size, n in zip(sizes, lost, strict=True)))


def test_one_rule_can_be_odd_while_the_overall_rate_is_not():
    found = odd(*[books(600, chars=400)] * 4, books(600, letter_ratio=400))
    assert {(each.rule, each.rate) for each in found} == {("chars", 0), ("letter_ratio", 0.4)}


def test_a_shard_of_copies_is_odd():
    [found] = odd(*[books(200)] * 4, books(20, stage="duplicates", exact_duplicate=180))
    assert (found.check, found.rate) == ("duplicate_rate", 0.9)


@pytest.mark.parametrize(("level", "fails"), [("raw", False), ("curated", True)])
def test_the_expected_range_follows_the_level(level, fails):
    recipe = Recipe.model_validate({"name": "x", "sources": {"web": {"path": "a", "level": level}}})
    found = anomalies.out_of_range(recipe, "web", Rates.of(books(300, chars=700)))
    assert [(each.check, each.rule) for each in found] == [("filter_rate", "chars")] * fails


def test_only_a_wanted_language_with_a_real_share_can_collapse():
    def check(language, others=2000):
        rates = Rates.of(books(others) + books(2, language, stop_words=398))
        return [(f.check, f.language) for f in anomalies.out_of_range(RECIPE, "web", rates)]

    assert check("zh") == [("language_collapse", "zh")]
    assert not check("ja")
    assert not check("zh", others=20_000)


def test_the_recipe_sets_ranges_by_source_rule_and_language(workspace):
    workspace.write("data/a.jsonl", bilingual(60) + junk(60))
    own = {"rules": {"chars": {"max": "10%"}}, "languages": {"Chinese": {"min": 0.5}}}
    workspace.configure(checks={"filter_rate": {"max": 0.9}, "sources": {"data": own}})
    found = [(c["rule"], c["language"], c["expected"]) for c in workspace.build().checks]
    assert found == [("chars", None, [0, 0.1]), (None, "zh", [0.5, 1])]


def test_a_jump_is_told_again_by_a_second_build_and_stays_out_of_the_release(workspace):
    workspace.write("data/a.jsonl", [english(n, 12 if n % 2 else 5) for n in range(200)])
    workspace.configure()
    first = workspace.build()
    stricter = {"rules.chars.min": 800}
    for _ in range(2):
        second = workspace.build(stricter)
        [found] = second.checks
        assert (found["check"], found["rule"]) == ("filter_rate_jump", "chars")
        assert first.version in found["message"]
    assert second.report["checks"] == []
    assert workspace.build(stricter, store=workspace.folder / "other").version == second.version


def test_a_language_that_leaves_the_corpus_is_noticed(workspace):
    workspace.write("data/en.jsonl", [english(n) for n in range(120)])
    gone = workspace.write("data/zh.jsonl", [chinese(n) for n in range(120)])
    workspace.configure()
    assert not workspace.build().checks
    gone.unlink()
    [found] = workspace.build().checks
    assert (found["check"], found["language"]) == ("language_collapse", "zh")


def test_perplexity_drift():
    medians = {"web": {"zh": {"web/a": 200.0, "web/b": 240.0, "web/c": 900.0}}}
    assert [found.shards for found in drift.among_shards(medians)] == [("web/c",)]
    now = drift.typical(medians)
    assert not list(drift.between_releases(now, {"web": {"zh": 200}}, "v"))
    assert len(list(drift.between_releases(now, {"web": {"zh": 100}}, "v"))) == 1


@pytest.mark.parametrize(
    ("checks", "message"),
    [
        ({"block": ["odd_shards"]}, "Did you mean `odd_shard`"),
        ({"sources": {"date": {}}}, "Did you mean `data`"),
        ({"rules": {"char": {"max": 0.1}}}, "Did you mean `chars`"),
        ({"block": "odd_shard", "ignore": "odd_shard"}, "more than one"),
        ({"filter_rate": {"max": 30}}, "checks.filter_rate.max"),
    ],
)
def test_a_mistyped_check_is_an_error(workspace, checks, message):
    workspace.configure(checks=checks)
    with pytest.raises(CorpusError, match=message):
        workspace.build()


def test_a_recipe_can_name_every_check():
    files = Path(corpus_platform.__file__).parent.glob("stages/*.py")
    names = {
        node.args[0].value
        for file in files
        for node in ast.walk(ast.parse(file.read_text()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Finding"
        if node.args and isinstance(node.args[0], ast.Constant)
    }
    assert "source_lost" in names
    assert names <= set(CHECKS)
