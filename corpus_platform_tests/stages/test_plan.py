import corpus_platform
from corpus_platform_tests.prose import bilingual


def test_a_plan_says_what_would_run_and_why(workspace):
    def reasons(**options):
        plans = corpus_platform.plan(workspace.recipe, **options)
        return {stage: plan.reasons for stage, plan in plans.items() if plan.stale}

    workspace.write("data/a.jsonl", bilingual(4))
    workspace.write("data/b.jsonl", bilingual(4, start=4))
    workspace.configure(rules={"chars": {"min": 60}})
    shards = ["data/a.jsonl", "data/b.jsonl"]
    assert reasons() == {"raw": {"not built before": shards}}
    assert not (workspace.folder / ".corpus").exists()
    workspace.build()
    assert reasons() == {}
    assert reasons(overrides=["rules.chars.min=70"]) == {
        "filtered": {"rules.chars.min: 60.0 -> 70.0": shards}
    }
    workspace.write("data/b.jsonl", bilingual(5, start=4))
    assert reasons() == {"raw": {"an input file changed": shards[1:]}}
    cleaned = corpus_platform.plan(workspace.recipe)["cleaned"]
    assert (cleaned.cached, cleaned.reasons) == (1, {"waits for raw": shards[1:]})
