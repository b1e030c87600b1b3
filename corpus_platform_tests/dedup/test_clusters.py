import random

from corpus_platform_tests.prose import bilingual, chinese, english

UNFILTERED = {"rules": False, "languages": "any"}


def words(seed, count):
    rng = random.Random(seed)
    return [f"w{rng.randrange(10**9)}" for _ in range(count)]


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
        base, shared = words(seed, 184), 164 if seed < 200 else 124
        texts += [" ".join(base), " ".join(base[:shared] + words(-seed - 1, 184 - shared))]
    kept = [row["kept"] for row in workspace.curate(texts, **UNFILTERED)]
    assert kept == [True, False] * 200 + [True, True] * 200


def test_a_chain_does_not_collapse(workspace):
    stream = words(0, 600)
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
    assert workspace.build().report["funnel"]["documents_out"] == 1001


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
