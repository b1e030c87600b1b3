from corpus_platform.insight.comparing import since_last_smoke
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.workspace import SMALL_TOKENIZER, ran


def test_a_smoke_build_runs_a_fixed_sample_pins_nothing_and_compares_with_the_last(
    workspace, monkeypatch
):
    monkeypatch.setattr("corpus_platform.stages.smoke.MIN_DOCUMENTS", 10)
    monkeypatch.setattr("corpus_platform.stages.smoke.MIN_PER_SOURCE", 40)
    for file in range(8):
        workspace.write(f"data/{file}.jsonl", bilingual(100, start=100 * file))
    workspace.configure(tokenizer=SMALL_TOKENIZER, mix={"tokens": "1B"})
    first = workspace.build(smoke=True)
    assert 15 < first.report["funnel"]["documents_in"] < 50
    assert ran(first)["cleaned"] == 4
    assert since_last_smoke(first) is None
    second = workspace.build({"rules.chars.min": 200}, smoke=True)
    assert "cleaned" not in ran(second)
    assert [move["cause"] for move in since_last_smoke(second)["documents"]] == [
        "dropped for chars"
    ]
    assert not workspace.recipe.with_suffix(".lock").exists()
    assert not (workspace.folder / ".corpus/releases/recipe").exists()
