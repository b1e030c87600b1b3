import textwrap
from collections import Counter

import pytest

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform_tests.prose import bilingual, english
from corpus_platform_tests.workspace import failed_checks, released_documents


def fates(workspace):
    return [row["split"] or row["drop_reason"] for row in workspace.ledger()]


def test_a_draw_takes_whole_clusters_from_each_domain_and_language(workspace):
    for start, name in enumerate(("news", "books")):
        texts = bilingual(20, 100 * start)
        workspace.write(f"{name}.jsonl", texts + texts)
    sources = {name: {"path": f"{name}.jsonl", "domain": name} for name in ("news", "books")}
    workspace.configure(
        sources=sources, holdout={"validation": {"documents": 3}, "test": {"share": "20%"}}
    )
    release = workspace.build()
    held = workspace.query("from documents where split != 'train'")
    counts = Counter((row["split"], row["domain"], row["language"]) for row in held)
    assert sorted(counts.values()) == [1] * 4 + [3] * 4
    assert not {row["text"] for row in held} & {doc["text"] for doc in released_documents(release)}
    assert release.report["holdout"]["splits"]["validation"]["documents"] == 12
    workspace.write("held.jsonl", [row["text"] for row in held])
    assert corpus_platform.leaks(release, workspace.folder / "held.jsonl")["found"] == 0


def test_later_documents_are_held_out_unless_an_earlier_copy_exists(workspace):
    dated = [(0, "2024-07-01"), (0, "2023-01-01"), (1, "2024-06-01"), (2, "2024-05-31"), (3, None)]
    workspace.curate(
        [{"text": english(n), "date": day} for n, day in dated], holdout={"since": "2024/6/1"}
    )
    assert fates(workspace) == ["exact_duplicate", "train", "validation", "train", "train"]


def test_source_date_and_size_hold_together(workspace):
    def records(start, *days):
        return [{"text": english(start + n), "date": day} for n, day in enumerate(days)]

    workspace.write("a.jsonl", records(0, "2020", "2025", "2025", "2025"))
    workspace.write("b.jsonl", records(10, "2020", "2025"))
    settings = {"sources": "a", "since": 2024, "documents": 2}
    workspace.configure(
        sources={name: {"path": f"{name}.jsonl", "domain": "web"} for name in "ab"},
        holdout=settings,
    )
    workspace.build()
    old, *new, trained, late = fates(workspace)
    assert (old, sorted(new)) == ("reserved", ["reserved", "validation", "validation"])
    assert (trained, late) == ("train", "reserved")


def test_documents_that_overlap_training_are_pruned(workspace):
    sentence = "The harbour master counted every crate twice before the last ferry sailed north."
    reworded = english(0).replace(".", " too.")
    workspace.write("held.jsonl", [reworded, f"{english(5, 20)} {sentence}", english(6)])
    workspace.write("rest.jsonl", [english(0), f"{english(1)} {sentence}"])
    workspace.configure(
        sources={"held": "held.jsonl", "rest": "rest.jsonl"},
        holdout={"sources": ["held"]},
        dedup=False,
    )
    assert "holdout_pruned" in failed_checks(workspace.build())
    assert fates(workspace) == ["overlaps_training"] * 2 + ["validation", "train", "train"]


def test_a_hard_wrapped_passage_in_a_long_document_prunes_it(workspace):
    workspace.write("held.jsonl", [english(5, 60) + textwrap.fill(english(0, 3), 40), english(6)])
    workspace.write("rest.jsonl", [english(0)])
    workspace.configure(
        sources={"held": "held.jsonl", "rest": "rest.jsonl"}, holdout={"sources": "held"}
    )
    workspace.build()
    assert fates(workspace) == ["overlaps_training", "validation", "train"]


def test_pruned_documents_return_to_training_and_prune_what_they_overlap(workspace):
    # Each text shares a passage with the next, so all that are drawn return, one after another.
    chain = [f"{english(n, 2)}\n{english(-n - 1, 12)}\n{english(n + 1, 2)}" for n in range(24)]
    rows = workspace.curate(
        chain + chain[:12] + [english(n) for n in range(100, 124)],
        holdout={"share": "50%"},
        dedup={"passages": False},
        sources={"data": {"path": "data", "domain": "web"}},
    )
    assert [row["split"] for row in rows[:24]] == ["train"] * 24
    assert [row["duplicate_of"] for row in rows[24:36]] == [row["id"] for row in rows[:12]]
    counts = workspace.build().report["holdout"]["splits"]["validation"]
    assert counts["documents"] == sum(row["split"] == "validation" for row in rows) > 0
    assert counts["returned_to_training"] == 24 - counts["documents"] > 8


def test_copies_of_a_reserved_document_that_is_dropped_share_its_fate(workspace):
    leaky = f"{english(5, 20)}\n{english(0)}"
    workspace.write("held/a.jsonl", [leaky, english(6), english(7)])
    workspace.write("held/b.jsonl", [leaky, english(6), english(7)])
    workspace.write("rest.jsonl", [english(0)])
    settings = {"sources": {"held": "held", "rest": "rest.jsonl"}, "dedup": {"passages": False}}
    workspace.configure(**settings, holdout={"sources": "held"})
    workspace.build()
    assert fates(workspace)[0:6:3] == ["overlaps_training"] * 2
    workspace.write("held/a.jsonl", [english(6), english(7)])
    workspace.write("held/b.jsonl", [english(6), english(7)])
    workspace.configure(**settings, holdout={"sources": "held", "documents": 1})
    workspace.build()
    found = fates(workspace)
    assert {tuple(found[n:4:2]) for n in range(2)} == {
        ("validation", "exact_duplicate"),
        ("reserved", "reserved"),
    }
    assert sum(bool(row["duplicate_of"]) for row in workspace.ledger()) == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"since": "2024-01-01"}, "without a date never meet"),
        ({"since": "1/2/2024"}, "year first"),
        ({"sources": ["data"]}, "nothing for training"),
        ({"sources": ["dta"]}, "Did you mean `data`"),
        ({"train": {"documents": 1}}, "another name"),
    ],
)
def test_an_impossible_holdout_is_refused(workspace, settings, message):
    with pytest.raises(CorpusError, match=message):
        workspace.curate(bilingual(4), holdout=settings)
