import pytest

from corpus_platform_tests.prose import bilingual, english

HEALTH_CHECKS = {
    "digit_run",
    "repeat_run",
    "short_pieces",
    "odd_tokens",
    "padding",
    "token_coverage",
    "batch_repeats",
}
NOTICE = "All rights to this text remain with the people who first wrote it down for us."
CLEAN = bilingual(700)


def failed(workspace, texts, **recipe):
    settings = {"tokenizer": {"vocab_size": 700}, "pack": {"seq_len": 512}} | recipe
    workspace.rows = workspace.curate(texts, rules=False, dedup=False, languages="any", **settings)
    return {
        c["check"]: c["message"] for c in workspace.build().checks if c["check"] in HEALTH_CHECKS
    }


def test_a_clean_corpus_is_quiet(workspace):
    assert failed(workspace, CLEAN) == {}


@pytest.mark.parametrize(
    ("check", "planted"),
    [("digit_run", "1234567890" * 1000), ("repeat_run", "哈" * 9000)],
    ids=["digits", "character"],
)
def test_a_long_run_is_named_with_its_document(workspace, check, planted):
    found = failed(workspace, [planted, *CLEAN[:20]], pack={"seq_len": 2048})
    assert workspace.rows[0]["id"] in found[check]


@pytest.mark.parametrize(
    ("check", "texts", "recipe"),
    [
        ("short_pieces", [f"ok {n}" for n in range(3000)], {"pack": {"seq_len": 64}}),
        ("padding", [english(n, 6) for n in range(200)], {"pack": {"seq_len": 170}}),
        ("batch_repeats", [f"{text}\n{NOTICE}" for text in CLEAN], {}),
        ("odd_tokens", CLEAN + [chr(0x5000 + n) * 3 + chr(0x6000 + n) for n in range(4000)], {}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_planted_fault_fails_its_check(workspace, check, texts, recipe):
    assert check in failed(workspace, texts, **recipe)


def test_a_vocabulary_made_for_other_text_is_mostly_unused(workspace):
    failed(workspace, CLEAN)
    assert "token_coverage" in failed(workspace, [f"{n * 7919:09d} " * 30 for n in range(300)])
