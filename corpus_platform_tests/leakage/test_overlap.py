import json
import random
import re
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform.leakage.index import Index
from corpus_platform.leakage.items import ITEMS
from corpus_platform.leakage.letters import Grams, Letters, gram_hashes
from corpus_platform_tests.prose import bilingual, chinese, english
from corpus_platform_tests.workspace import ran

ZH = "某商店把进价八十元的外套加价四成出售，售价是多少元？"
EN = (
    "A baker sells 1,200 rolls on Monday and doesn't bake on Tuesday. If he earns $3 for each "
    "roll, and gives a tenth of it to his apprentice, how much is left to him?"
)
LAW = "国家保护公民的合法收入、储蓄、房屋和其他合法财产的所有权，任何组织或者个人不得侵占"


def matches(items, *texts):
    rows = [
        {"benchmark": "b", "item": str(n), "question": question, "choices": choices, "answer": ""}
        for n, (question, *choices) in enumerate(items)
    ]
    hits = Index(pa.Table.from_pylist(rows, ITEMS)).find(pa.array(texts, pa.large_string()))
    return [(hit["row"], int(hit["item"]), hit["match"]) for hit in hits.to_pylist()]


@given(st.lists(st.text("aAｂb1 ,.中國\n"), min_size=1, max_size=4), st.integers(1, 5))
def test_n_grams_are_found_wherever_the_letters_have_them(texts, size):
    letters = Letters.of(pa.array(texts, pa.large_string()))
    plain = [
        re.sub(r"\W", "", text).lower().replace("ｂ", "b").replace("國", "国") for text in texts
    ]
    assert letters.data.tobytes() == Letters.of(pa.array(["".join(plain)])).data.tobytes()
    assert np.diff(letters.offsets).tolist() == [len(text.encode()) for text in plain]
    data, bounds = letters.data.tobytes(), letters.offsets.tolist()
    starts = [at for a, b in pairwise(bounds) for at in range(a, b - size + 1)]
    wanted = {data[at : at + size] for at in starts[::3]}
    grams = Grams(gram_hashes(letters.data, np.array(starts[::3], np.int64), size), size)
    assert grams.find(letters)[1].tolist() == [
        at for at in starts if data[at : at + size] in wanted
    ]


@given(st.sampled_from([ZH, EN]), st.integers())
def test_case_spacing_and_punctuation_do_not_matter(item, seed):
    rng = random.Random(seed)
    chars = (rng.choice([c, c.upper()]) for c in item if c.isalnum())
    pasted = "".join(char + rng.choice(["", "", " ", "，", "-\n"]) for char in chars)
    assert matches([[item]], english(0), english(1) + pasted + chinese(2)) == [(1, 0, "item")]


@pytest.mark.parametrize("layout", ["{0} {1} {2} {3} {4}", "{0}\nA. {1}\nB. {2}\nC. {3}\nD. {4}"])
@pytest.mark.parametrize(
    "item",
    [
        ["水的沸点是", "九十度", "一百度", "零度", "十度"],
        ["2 + 3 x 4 - 1 = ?", "13", "19", "15", "11.5"],
    ],
)
def test_a_short_item_matches_only_whole(item, layout):
    texts = [chinese(0) + part + chinese(1) for part in (item[0] + item[2], layout.format(*item))]
    assert matches([item], *texts) == [(1, 0, "item")]


def test_a_long_question_leaks_without_its_choices_and_by_one_sentence():
    sentence = EN[EN.index("If") :]
    found = matches(
        [[EN, "one hundred dollars", "nothing whatever"]], EN, f"{english(0)} {sentence}", EN[:40]
    )
    assert found == [(0, 0, "question"), (1, 0, "sentence")]


def test_a_law_that_an_item_quotes_is_no_leak():
    items = [
        [f"宪法规定：“{LAW}。”这表明", "财产权受保护", "人人平等"],
        ["下列关于财产的说法正确的是", LAW, "以上都不对"],
    ]
    assert matches(items, f"第十三条 {LAW}。{chinese(0)}") == []
    assert matches(items, "".join(items[0])) == [(0, 0, "item")]


def test_a_statement_that_the_choices_complete_leaks_only_with_them():
    item = [LAW.removesuffix("侵占"), "侵占", "转让", "继承", "出租"]
    assert matches([item], f"第十三条 {LAW}。", " ".join(item)) == [(1, 0, "item")]


def test_stock_phrases_do_not_count():
    stock = "Read the following passage with care and then choose the one answer that fits best."
    items = [[f"{stock} {english(n, 1)}"] for n in range(10)]
    assert matches(items, f"{stock} {english(99)}", items[3][0]) == [(1, 3, "item")]


def test_a_part_of_a_long_text_is_found():
    text = english(0, 400)
    assert {row for row, _, _ in matches([[text]], english(1), text[9000:9600])} == {1}


@pytest.fixture
def leaky(workspace):
    pasted = ZH.replace("，", " ").replace("？", "!")
    texts = [
        chinese(0) + pasted + chinese(1),
        f"{english(0)} {EN.upper()} {english(1)}",
        *bilingual(4, 2),
    ]
    workspace.write("data/a.jsonl", texts)
    items = [
        ZH,
        EN,
        "Who?",
        "Which river flows through the seven old cities of the northern plain?",
    ]
    workspace.write("quiz.jsonl", [{"question": item} for item in items])
    workspace.configure(benchmarks={"quiz": "quiz.jsonl"}, rules=False)
    return workspace


def test_documents_that_hold_an_item_are_dropped_and_reported(leaky):
    found, rows = leaky.build().report["benchmarks"]["quiz"], leaky.ledger()
    assert [(row["drop_reason"], row["benchmark_item"]) for row in rows[:3]] == [
        ("benchmark", "quiz.jsonl:1"),
        ("benchmark", "quiz.jsonl:2"),
        (None, None),
    ]
    assert [found[key] for key in ("items", "indexed", "too_short", "found")] == [4, 3, 1, 2]
    assert [hit["id"] for hit in found["hits"]] == [row["id"] for row in rows[:2]]
    assert not {"benchmarks", "overlap"} & set(ran(leaky.build({"dedup.threshold": 0.9})))


def test_an_item_can_be_cut_out_instead(leaky):
    leaky.configure(benchmarks={"quiz": {"path": "quiz.jsonl", "action": "cut"}}, rules=False)
    release = leaky.build()
    texts = [row["text"] for row in leaky.ledger()[:2]]
    assert texts == [f"{chinese(0)}!{chinese(1)}", f"{english(0)} ? {english(1)}"]
    assert corpus_platform.leaks(release, leaky.folder / "quiz.jsonl")["found"] == 0


def test_a_clean_copy_outlives_the_one_that_leaks(leaky):
    rows = leaky.curate(
        [f"{english(7, 20)} {EN}", english(7, 20)], benchmarks={"quiz": "quiz.jsonl"}
    )
    assert [row["drop_reason"] for row in rows[-2:]] == ["benchmark", None]


def test_items_are_masked_as_documents_are(workspace):
    item = "Write to maria.gonzalez@fastmail.com and ask which of the trains is late today."
    workspace.write("quiz.txt", item)
    rows = workspace.curate([f"{english(0)} {item}", english(1)], benchmarks={"quiz": "quiz.txt"})
    assert "fastmail" not in rows[0]["text"]
    assert rows[0]["drop_reason"] == "benchmark"


@pytest.mark.parametrize(
    ("path", "message"),
    [("evals/*.csv", "matches no data file"), ("short.txt", "none of its 1 items")],
)
def test_a_benchmark_that_checks_nothing_stops_the_build(leaky, path, message):
    leaky.write("short.txt", "Who?")
    with pytest.raises(CorpusError, match=message):
        leaky.build({"benchmarks.quiz": path})


def test_leaks_fails_on_a_release_that_holds_an_item(leaky):
    assert leaky.run("leaks", leaky.build().path, "quiz.jsonl").returncode == 0
    leaky.configure(rules=False)
    result = leaky.run("leaks", leaky.build().version, "quiz.jsonl", "--json")
    assert (result.returncode, json.loads(result.stdout)["found"]) == (3, 2)
