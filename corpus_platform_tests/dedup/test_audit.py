import pytest

from corpus_platform.dedup.audit import interval
from corpus_platform_tests.prose import bilingual, english
from corpus_platform_tests.workspace import failed_checks


def audit(workspace, texts, **recipe):
    workspace.write("data/a.jsonl", texts[::2])
    workspace.write("data/b.jsonl", texts[1::2])
    workspace.configure(rules=False, **recipe)
    release = workspace.build()
    return release.report["audit"], failed_checks(release)


def with_copies(count):
    texts = bilingual(4 * count)
    return texts + [f"{text} Reposted." for text in texts[:count]]


def test_the_audit_finds_planted_copies_only_when_dedup_is_off(workspace):
    found, failed = audit(workspace, with_copies(40), dedup=False)
    assert (found["rate"], found["confirmed_by_datasketch"]) == (0.2, 40)
    assert "duplicate_rate" in failed
    found, failed = audit(workspace, with_copies(40))
    assert (found["rate"], found["documents"]) == (0, 160)
    assert "duplicate_rate" not in failed


def test_a_sample_is_matched_against_everything_and_exposes_poor_bands(workspace):
    texts = [english(n, 10) for n in range(800)]
    texts += [f"{text} {english(-n - 1, 3)}" for n, text in enumerate(texts[:200])]
    settings = {"bands": 2, "rows": 64, "passages": False, "audit": {"sample": 200}}
    found, failed = audit(workspace, texts, dedup=settings)
    assert found["sampled"] == 200
    assert 0.1 < found["interval"][0] < 0.2 < found["interval"][1] < 0.3
    assert {"duplicate_rate", "dedup_recall"} <= failed


def test_a_huge_cluster_counts_all_but_one(workspace):
    found, _ = audit(workspace, [f"{english(0)} {n}" for n in range(300)], dedup=False)
    assert found["duplicates"] == 299


def test_the_audit_can_be_turned_off(workspace):
    assert audit(workspace, bilingual(2), dedup={"audit": False})[0] is None


def test_the_interval_is_wilsons():
    assert interval(0, 2000, 10**6) == pytest.approx((0, 0.00192), abs=1e-5)
    assert interval(20, 100, 10**6) == pytest.approx((0.1334, 0.2888), abs=1e-4)
