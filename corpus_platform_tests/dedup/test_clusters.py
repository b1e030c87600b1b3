import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.core.arrays import byte_matrix
from corpus_platform.dedup.clusters import KEPT, find_copies
from corpus_platform.dedup.fingerprints import Fingerprinting
from corpus_platform.dedup.links import groups
from corpus_platform.dedup.settings import DedupSettings
from corpus_platform.text.units import split_units
from corpus_platform_tests.prose import bilingual, chinese, english, unique_words
from corpus_platform_tests.workspace import UNFILTERED


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30))))
def test_a_group_is_all_that_links_connect(pairs):
    reach = {n: {n} for pair in pairs for n in pair}
    for one, other in pairs:
        joined = reach[one] | reach[other]
        reach.update(dict.fromkeys(joined, joined))
    documents, roots = groups([(np.array([a]), np.array([b])) for a, b in pairs], 31)
    assert dict(zip(documents, roots, strict=True)) == {n: min(own) for n, own in reach.items()}


@given(st.sets(st.integers(0, 60), min_size=1, max_size=30), st.randoms(use_true_random=True))
def test_each_copy_names_the_nearest_kept_document_that_shares_a_band(starts, rng):
    stream, settings = unique_words(0, 120), DedupSettings()
    texts = pa.array([" ".join(stream[start : start + 60]) for start in starts], pa.large_string())
    prints, _ = Fingerprinting.of(settings).take(split_units(texts))
    places = rng.sample(range(len(texts)), len(texts))
    prints = prints.append_column("standing", [[0] * len(texts)]).append_column("place", [places])
    found = find_copies([prints[:9], prints[9:]], settings.matcher)["survivor"].to_pylist()
    sketches, kept = byte_matrix(prints["sketch"]), []
    for row in np.argsort(places):
        agree = {other: sketches[row] == sketches[other] for other in kept}
        bins = {n: own.sum() for n, own in agree.items() if own[:252].reshape(-1, 7).all(1).any()}
        if max(bins.values(), default=0) < settings.matcher.needed:
            assert found[row] == KEPT
            kept.append(row)
        else:
            assert bins[found[row]] == max(bins.values())


def test_texts_shorter_than_a_shingle_do_not_collide(workspace):
    rows = workspace.curate(["春眠", "秋思", "春眠", "tea", "rice", "!!", "??"], **UNFILTERED)
    assert [row["kept"] for row in rows] == [True, True, False, True, True, True, True]
    assert (rows[2]["drop_reason"], rows[2]["duplicate_of"]) == ("exact_duplicate", rows[0]["id"])


def test_a_chinese_copy_with_other_commas_and_a_credit_goes(workspace):
    article = chinese(0, 26)
    copy = article.replace("，", ",").replace("的", "之", 3) + "（来源：某报）"
    original, removed, again = workspace.curate([article, copy, copy], **UNFILTERED)
    for row in (removed, again):
        assert (row["drop_stage"], row["drop_reason"]) == ("duplicates", "near_duplicate")
        assert row["duplicate_of"] == original["id"]
        assert 0.85 < row["similarity"] < 1


def test_pairs_at_0_8_go_and_pairs_at_0_5_stay(workspace):
    texts = []
    for seed in range(400):
        base, shared = unique_words(seed, 184), 164 if seed < 200 else 124
        texts += [" ".join(base), " ".join(base[:shared] + unique_words(-seed - 1, 184 - shared))]
    kept = [row["kept"] for row in workspace.curate(texts, **UNFILTERED)]
    assert kept == [True, False] * 200 + [True, True] * 200


def test_a_chain_does_not_collapse(workspace):
    stream = unique_words(0, 600)
    rows = workspace.curate(
        [" ".join(stream[10 * n : 10 * n + 200]) for n in range(30)], **UNFILTERED
    )
    place = {row["id"]: n for n, row in enumerate(rows) if row["kept"]}
    assert len(place) >= 6
    assert all(
        0 < n - place[row["duplicate_of"]] <= 4 for n, row in enumerate(rows) if not row["kept"]
    )


def test_a_huge_cluster_leaves_one_and_spares_the_rest(workspace):
    page = english("error")
    workspace.write(
        "data/a.jsonl", [f"{page} Request {n}." for n in range(50_000)] + bilingual(1000)
    )
    workspace.configure(**UNFILTERED)
    report = workspace.build().report
    assert report["funnel"]["documents_out"] == 1001
    assert report["duplicates"]["largest"][0]["size"] == 50_000


def test_the_survivor_is_from_the_best_level_then_source_then_file(workspace):
    first, second, third = bilingual(3)
    workspace.write("z/2.jsonl", [first, second, third])
    workspace.write("z/1.jsonl", [third])
    workspace.write("a.jsonl", [first, second])
    workspace.write("c.jsonl", [first])
    for files in (["z/1.jsonl", "z/2.jsonl"], ["z/2.jsonl", "z/1.jsonl"]):
        workspace.configure(
            sources={"z": files, "a": "a.jsonl", "c": {"path": "c.jsonl", "level": "curated"}}
        )
        workspace.build()
        kept = workspace.query("select text, file from documents where kept")
        assert {row["text"]: row["file"] for row in kept} == {
            first: "c.jsonl",
            second: "2.jsonl",
            third: "1.jsonl",
        }


def test_a_filtered_copy_does_not_take_its_cluster_with_it(workspace):
    text = english(0)
    rows = workspace.curate([text + " Lorem ipsum.", text])
    assert [row["drop_reason"] for row in rows] == ["lorem_ipsum", None]


def test_a_later_batch_changes_no_earlier_survivor(workspace):
    texts = bilingual(8)
    before = workspace.curate([*texts, "short", texts[0]])
    workspace.write("data/second.jsonl", [texts[1]])
    workspace.build()
    *after, late = workspace.ledger()
    assert [row["kept"] for row in after] == [row["kept"] for row in before]
    assert late["duplicate_of"] == before[1]["id"]


def test_a_document_that_a_benchmark_hollows_out_is_no_survivor(workspace):
    item = english("item", 10)
    workspace.write("items.txt", item)
    longer = " ".join([item, *unique_words(0, 14)])
    benchmarks = {"quiz": {"path": "items.txt", "action": "cut"}}
    rows = workspace.curate([item, longer, longer], benchmarks=benchmarks, **UNFILTERED)
    assert [row["drop_reason"] for row in rows] == ["benchmark", None, "exact_duplicate"]
