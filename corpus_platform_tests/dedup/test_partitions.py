import random

import pytest

import corpus_platform
from corpus_platform_tests.prose import bilingual, english
from corpus_platform_tests.workspace import ran

FOOTER = "Home | News | Contact us\n© 2024 Acme. All rights reserved."


def tangle(rng, count):
    """Copies, near copies, pasted paragraphs, footers and junk."""
    pool = bilingual(count)
    texts = ["\n".join(rng.sample(pool, rng.randint(1, 2))) for _ in range(count // 2)]
    texts += [english(-n - 1) for n in range(count // 4)]
    endings = ["", "", " Again.", " Lorem ipsum.", f"\n{FOOTER}"]
    return [
        {
            "id": n,
            "text": rng.choice(texts) + rng.choice(endings),
            "date": str(rng.randint(2015, 2025)),
        }
        for n in range(count)
    ]


@pytest.mark.parametrize("seed", range(3))
def test_results_do_not_depend_on_the_partitions(workspace, monkeypatch, tmp_path, seed):
    rng = random.Random(seed)
    records = tangle(rng, 160)
    workspace.write("old.jsonl", records[:10])
    workspace.configure(name="old", sources={"old": "old.jsonl"})
    earlier = str(workspace.build().path)
    for file in range(6):
        workspace.write(f"{'ab'[file % 2]}/{file}.jsonl", records[10 + file :: 6])
    workspace.write("a/empty.jsonl", [""])
    workspace.write("gone.txt", "a:10\nb:11\n")
    workspace.configure(
        sources={name: name for name in "ab"},
        dedup=[
            {"against": earlier, "priority": "b"},
            {"keep": "newest", "bands": 2, "rows": 64, "passages": {"min_pages": 3}},
            {"method": "simhash", "audit": {"sample": 30}},
        ][seed],
        takedown="gone.txt",
        holdout={"some": {"share": "30%"}, "late": {"since": 2024, "documents": 3}},
    )

    def results(store):
        release = workspace.build(store=store)
        rows = list(
            corpus_platform.query(workspace.recipe, "from documents order by id", store=store)
        )
        sections = [release.report[name] for name in ("duplicates", "audit", "holdout")]
        return ran(release)["duplicates"], (release.version, rows, sections)

    few, whole = results(tmp_path / "whole")
    monkeypatch.setattr("corpus_platform.stages.circuit.TASK_BYTES", rng.randint(4000, 9000))
    monkeypatch.setattr("corpus_platform.stages.pruning.BATCH_BYTES", 5000)
    monkeypatch.setattr("corpus_platform.stages.exchange.FAN", 3)
    many, divided = results(tmp_path / "divided")
    assert many > few + 30
    assert divided == whole
    rows = whole[1]
    kept = {row["id"] for row in rows if row["kept"]}
    copies = [
        row for row in rows if row["duplicate_of"] and row["drop_reason"] != "earlier_release"
    ]
    assert copies
    assert {row["duplicate_of"] for row in copies} <= kept


def test_a_rule_change_reads_no_fingerprints_again_and_spares_other_shards(workspace):
    workspace.write("data/a.jsonl", [english(0, 30), english(0, 30) + " Again.", english(1, 12)])
    workspace.write("data/b.jsonl", [english(2, 12)] * 2)
    workspace.configure()
    workspace.build()
    overrides = {"rules.chars.max": len(english(0, 30))}
    tasks = ran(workspace.build(overrides))
    assert (tasks["duplicates"], tasks["curated"]) == (2, 1)
    workspace.write("data/0.jsonl", [english(3)] * 2)
    assert ran(workspace.build(overrides))["curated"] == 1
