import json
import random

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform import CorpusError
from corpus_platform.core.hashing import GOLDEN, scramble
from corpus_platform.dedup.simhash import SimHash, simhash
from corpus_platform.text.units import split_units, unit_hashes
from corpus_platform_tests.prose import bilingual, english, unique_words
from corpus_platform_tests.workspace import UNFILTERED, ran, released_documents


@given(st.integers(1, 600), st.integers(1, 6))
def test_simhash_is_the_majority_of_its_shingles_bits(count, shingle):
    text = " ".join(unique_words(count, count))
    windows = np.lib.stride_tricks.sliding_window_view(unit_hashes(text), min(shingle, count))
    values = np.zeros(len(windows), np.uint64)
    for column in windows.T:
        values = values * GOLDEN + column
    values = scramble(values).tolist()
    expected = sum(
        (2 * sum(v >> bit & 1 for v in values) > len(values)) << bit for bit in range(64)
    )
    assert simhash(split_units(pa.array([text])), shingle).tolist() == [expected]


@given(st.integers(0, 2**64 - 1), st.sets(st.integers(0, 63), max_size=6))
def test_prints_within_the_distance_share_a_key(value, flipped):
    matcher = SimHash(len(flipped))
    prints = np.array([value, value ^ sum(1 << bit for bit in flipped)], np.uint64)
    keys = matcher.keys(matcher.values(pa.table({"simhash": prints})))
    assert (keys[:, 0] == keys[:, 1]).any()


def test_simhash_removes_only_nearly_identical_text(workspace):
    text = english(0, 300)
    texts = [text, text.upper() + " Fin.", text[: len(text) * 3 // 4], english(1, 300)]
    settings = {"method": "simhash", "passages": False}
    rows = workspace.curate(texts, dedup=settings, **UNFILTERED)
    assert [row["drop_reason"] for row in rows] == [None, "near_duplicate", None, None]
    assert rows[1]["similarity"] >= 61 / 64


def test_the_plan_states_the_recall_that_explicit_bands_really_give(workspace):
    texts = []
    for seed in range(200):
        base = unique_words(seed, 184)
        texts += [" ".join(base), " ".join(base[:164] + unique_words(-seed - 1, 20))]
    settings = {"bands": 8, "rows": 16, "passages": False, "audit": False}
    rows = workspace.curate(texts, dedup=settings, **UNFILTERED)
    recall = json.loads(workspace.run("plan", "recipe.yaml", "--json").stdout)["dedup"]["recall"]
    [stated] = (row["removed"] for row in recall if row["jaccard"] == 0.8)
    assert stated == pytest.approx(0.21, abs=0.02)
    assert sum(not row["kept"] for row in rows) / 200 == pytest.approx(stated, abs=0.08)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bands": 8}, "both `bands` and `rows`"),
        ({"bands": 450, "rows": 20}, "dedup.bands"),
        ({"bands": 20, "rows": 20}, "need 400 values"),
        ({"priority": ["dta"]}, "Did you mean `data`"),
        ({"against": "nowhere"}, "dedup.against: `nowhere` is not a release"),
    ],
)
def test_impossible_settings_are_refused(workspace, settings, message):
    with pytest.raises(CorpusError, match=message):
        workspace.curate(bilingual(2), dedup=settings)


def test_traditional_matches_simplified_on_request(workspace):
    texts = [
        "這個圖書館的藏書來自許多國家，學生們經常在這裡閱讀",
        "这个图书馆的藏书来自许多国家，学生们经常在这里阅读",
    ]
    assert all(row["kept"] for row in workspace.curate(texts, **UNFILTERED))
    rows = workspace.curate(texts, dedup={"fold_traditional": True}, **UNFILTERED)
    assert [(row["kept"], row["text"]) for row in rows] == [(True, texts[0]), (False, texts[1])]


@pytest.mark.parametrize(
    ("settings", "survivor"),
    [
        ({}, "a"),
        ({"priority": ["d", "b"]}, "d"),
        ({"keep": "newest"}, "b"),
        ({"keep": "oldest"}, "c"),
    ],
)
def test_the_survivor_is_a_setting(workspace, settings, survivor):
    for name, date in {
        "a": None,
        "b": "2024-03-01",
        "c": "2019",
        "d": "2024-02-28T10:00:00Z",
    }.items():
        workspace.write(f"{name}.jsonl", [{"text": english(0), "date": date}])
    workspace.configure(sources={name: f"{name}.jsonl" for name in "abcd"}, dedup=settings)
    workspace.build()
    assert workspace.query("select source from documents where kept") == [{"source": survivor}]


def test_the_copy_with_the_best_quality_score_survives(workspace):
    def spam(seed, count):
        return " ".join(
            random.Random(seed).choices(
                ["casino", "bonus", "click", "your", "the", "money"], k=count
            )
        )

    workspace.write("good.jsonl", [english(n) for n in range(1, 100)])
    workspace.write("bad.jsonl", [spam(n, 60) for n in range(1, 100)])
    workspace.write("web.jsonl", [f"{english(0, 12)} {spam(0, 25)}", english(0, 12)])
    classifier = {"good": "good.jsonl", "bad": "bad.jsonl", "min_score": 0}
    workspace.configure(
        sources={"web": "web.jsonl"},
        quality={"classifier": classifier},
        dedup={"keep": "quality"},
        rules=False,
    )
    workspace.build()
    spammed, clean = workspace.query("from documents where source = 'web' order by record limit 2")
    assert spammed["quality_score"] < clean["quality_score"]
    assert spammed["duplicate_of"] == clean["id"]


def test_the_report_gives_the_largest_clusters_and_what_sources_share(workspace):
    one, two, three = bilingual(3)
    for name, texts in {"a": [one, two], "b": [one, one, two], "c": [one, three]}.items():
        workspace.write(f"{name}.jsonl", texts)
    workspace.configure(sources={name: f"{name}.jsonl" for name in "abc"})
    found, rows = workspace.build().report["duplicates"], workspace.ledger()
    assert [row["cluster_size"] for row in rows] == [4, 2, 4, 4, 2, 4, 1]
    assert found["largest"][0] == {"id": rows[0]["id"], "source": "a", "size": 4}
    shared = {"".join(pair["sources"]): pair["clusters"] for pair in found["source_overlap"]}
    assert shared == {"ab": 2, "ac": 1, "bc": 1}


def test_new_shards_alone_are_fingerprinted_and_no_document_matches_itself(workspace):
    workspace.curate(bilingual(100))
    workspace.write("data/second.jsonl", bilingual(5, start=98))
    assert ran(workspace.build())["signals"] == 1
    changes = {"dedup.threshold": 0.8, "dedup.passages.min_pages": 3, "dedup.keep": "newest"}
    release = workspace.build(changes)
    assert "signals" not in ran(release)
    assert release.report["funnel"]["documents_out"] == 103


def test_what_an_earlier_release_holds_is_removed(workspace):
    old = workspace.curate(bilingual(4), name="base")
    version = workspace.build().version
    texts = [old[0]["text"], old[1]["text"] + "完。", f"{english(8)}\n{old[2]['text']}", english(9)]
    workspace.write("new.jsonl", texts)
    workspace.configure(sources={"new": "new.jsonl"}, dedup={"against": version})
    release = workspace.build()
    assert {doc["text"] for doc in released_documents(release)} == {english(8), english(9)}
    copies = [(row["drop_reason"], row["duplicate_of"]) for row in workspace.ledger()[:2]]
    assert copies == [("earlier_release", row["id"]) for row in old[:2]]


@pytest.mark.parametrize("dedup", [{}, False])
def test_a_takedown_reaches_every_copy_even_of_a_filtered_document(workspace, dedup):
    one, two = english(0, 12), english(1, 12)
    texts = [one, one + " Again.", one, two + " Lorem ipsum.", two, english(2)]
    workspace.write("gone.txt", "data:1\ndata:3\n")
    rows = workspace.curate(texts, takedown="gone.txt", dedup=dedup)
    assert [row["drop_reason"] for row in rows] == ["takedown"] * 5 + [None]
