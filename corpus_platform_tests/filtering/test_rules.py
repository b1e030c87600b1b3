import pytest

from corpus_platform import CorpusError
from corpus_platform_tests.filtering.measuring import MARKS_PLUGIN
from corpus_platform_tests.prose import bilingual, chinese, english
from corpus_platform_tests.workspace import ran

TRADITIONAL = (
    "這座島嶼的東部緊鄰深海，溫暖的海流從南方帶來了魚群。每年春天，"
    "村裡的人都會舉行儀式，宣告捕魚的季節已經開始。"
)
CLASSICAL = (
    "山中有老者，日汲于泉，未尝厌也。或问其故，笑而不答。久之，"
    "乃曰：水之为物，取之不竭，而人自倦耳。闻者皆以为然，遂相与筑亭于其侧。"
)


def test_chinese_of_every_kind_is_kept_by_default(workspace):
    rows = workspace.curate([chinese(0, 12), TRADITIONAL, CLASSICAL, english(0)])
    assert [row["failed_rules"] for row in rows] == [[]] * 4


def test_a_document_records_every_rule_that_it_fails_and_the_first_value(workspace):
    _, row = workspace.curate([english(0), "哈" * 20])
    assert (row["drop_stage"], row["drop_reason"]) == ("filtered", "chars")
    assert (row["drop_value"], row["drop_bound"]) == (20, 50)
    assert {"chars", "repeated_fragment_ratio", "stop_words"} <= set(row["failed_rules"])


def test_bounds_are_inclusive_and_null_passes(workspace):
    rules = {"defaults": False, "digit_ratio": {"max": "30%"}, "mean_word_length": {"min": 99}}
    rows = workspace.curate(["一二三四五六七123", "一二三四五六1234"], rules=rules)
    assert [row["kept"] for row in rows] == [True, False]


def test_source_beats_domain_beats_language_beats_all(workspace):
    for seed, name in enumerate("abc"):
        workspace.write(f"{name}.jsonl", bilingual(2, start=2 * seed))
    workspace.configure(
        sources={
            "a": {"path": "a.jsonl", "domain": "news"},
            "b": {"path": "b.jsonl", "domain": "books"},
            "c": {"path": "c.jsonl", "domain": "books", "rules": {"chars": False}},
        },
        rules={
            "chars": {"min": 1000},
            "languages": {"zh": {"chars": {"min": 2000}}},
            "domains": {"books": {"chars": {"min": 3000}}},
        },
    )
    workspace.build()
    assert [row["drop_bound"] for row in workspace.ledger("drop_bound")] == [
        1000,
        2000,
        3000,
        3000,
        None,
        None,
    ]


def test_giving_one_end_keeps_the_others_default(workspace):
    rows = workspace.curate([chinese(0), chinese(1, 1), english(0)], rules={"chars": {"max": 300}})
    assert [row["drop_bound"] for row in rows] == [None, 50, 300]


def test_a_plugin_is_cached_apart_and_follows_its_source_and_its_files(workspace):
    workspace.write("mine.py", MARKS_PLUGIN)
    workspace.write("words.txt", "!")
    recipe = {
        "signals": [{"use": "mine:Marks", "words": "words.txt"}],
        "rules": {"marks": {"max": 1}},
    }
    rows = workspace.curate([english(0) + "!!", english(1)], **recipe)
    assert [(row["marks"], row["drop_reason"]) for row in rows] == [(2, "marks"), (0, None)]
    for name, content in (("words.txt", "?"), ("mine.py", MARKS_PLUGIN + "# edited")):
        workspace.write(name, content)
        assert ran(workspace.build())["signals"] == 1
    assert all(row["kept"] for row in workspace.ledger("kept"))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("class Marks", "class Other", "has no class `Marks`"),
        ("import Path", "import Paht", "failed to import"),
        ('"marks"', '"chars"', "`chars`, which is a column already"),
        ("pc.count_substring(", "(lambda *_: [1, 2])(", "gave 2 values"),
        ('batch["text"]', 'batch["txet"]', "failed: KeyError"),
    ],
)
def test_a_broken_plugin_is_named(workspace, old, new, cause):
    workspace.write("mine.py", MARKS_PLUGIN.replace(old, new))
    with pytest.raises(CorpusError, match=f"line \\d+: .*mine:Marks.*{cause}"):
        workspace.curate([english(0)], signals=[{"use": "mine:Marks", "words": "mine.py"}])
