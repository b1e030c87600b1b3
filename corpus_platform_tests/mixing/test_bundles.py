"""The mix as it runs on a large corpus: with limits so low that every step has many partitions."""

from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.core.hashing import lottery
from corpus_platform.mixing.bundles import open_bundles
from corpus_platform.stages import drawing, exchange, hands, ordering
from corpus_platform_tests.prose import chinese, english
from corpus_platform_tests.tokenizing.models import byte_level_tokenizer
from corpus_platform_tests.workspace import packed_rows, ran, released_documents


@given(
    st.lists(st.lists(st.integers(1, 50), min_size=1, max_size=6), min_size=1, max_size=5),
    st.lists(st.integers(0, 400), min_size=15, max_size=15),
)
def test_bundles_give_what_they_owe_and_use_their_documents_evenly(bundles, amounts):
    counts, sizes = np.array([len(own) for own in bundles]), np.concatenate(bundles)
    owed, owners = (
        np.reshape(amounts, (3, 5))[:, : len(counts)],
        np.repeat(range(len(counts)), counts),
    )
    orders = [(np.flatnonzero(own), own[own > 0]) for own in owed]
    luck = lottery(np.arange(len(sizes), dtype=np.uint64), 0, "test")
    drawn = [own.per_document(len(sizes)) for own in open_bundles(counts, sizes, luck, orders, 0)]
    assert [np.bincount(owners, own).tolist() for own in drawn] == owed.tolist()
    passes = np.ceil(sum(drawn) / sizes)
    assert all(np.ptp(passes[owners == n]) <= 1 for n in range(len(counts)))
    assert (passes <= np.ceil(owed.sum(axis=0) / np.bincount(owners, sizes))[owners]).all()


@pytest.fixture
def corpus(workspace, monkeypatch):
    for module, name, value in (
        (drawing, "SECTION_DOCUMENTS", 400),
        (drawing, "MAX_BUNDLES", 150),
        (ordering, "PILE_PIECES", 1500),
        (hands, "HAND_BYTES", 250_000),
        (exchange, "FAN", 3),
    ):
        monkeypatch.setattr(module, name, value)
    workspace.write("news.jsonl", [english(n, 1 + n % 5) for n in range(1200)])
    workspace.write("law.jsonl", [chinese(n, 1 + n % 7) for n in range(600)])
    workspace.write("books.jsonl", [chinese(n, 200) for n in range(3)])
    byte_level_tokenizer(workspace.folder / "bytes.json", 0)
    workspace.configure(
        sources={
            name: {"path": f"{name}.jsonl", "domain": name, "shard_bytes": 120_000}
            for name in ("news", "law", "books")
        },
        tokenizer={"from": "bytes.json"},
        rules=False,
        dedup=False,
        pack={"seq_len": 512, "shard_tokens": 40_000},
    )
    return workspace


def test_shares_caps_and_the_shuffle_hold_across_partitions(corpus):
    weights = {"news": 0.3, "law": 0.6, "books": 0.1}
    order = {"mix": {"tokens": "700K", "weights": weights}, "holdout": {"share": 0.02}}
    release = corpus.build(order)
    assert ran(release)["mix"] > 25
    ledger = {row["id"]: row for row in corpus.query("select * from documents", order)}
    rows, delivered, places = packed_rows(release), Counter(), defaultdict(list)
    halves = Counter()
    for n, row in enumerate(rows):
        pieces = zip(row["doc_ids"], row["doc_offsets"], row["seq_lengths"], strict=True)
        for name, offset, length in pieces:
            assert length == ledger[name]["tokens"] or ledger[name]["tokens"] > 512
            delivered[name] += length
            halves[2 * n // len(rows), ledger[name]["domain"]] += length
            places[name, offset].append(n)
    assert delivered == {name: row["drawn_tokens"] for name, row in ledger.items() if row["uses"]}
    for domain, share in weights.items():
        tokens = halves[0, domain] + halves[1, domain]
        assert tokens == release.config["mix"][domain]["delivered"]
        assert tokens / delivered.total() == pytest.approx(share, abs=0.001)
        assert 2 * halves[0, domain] / delivered.total() == pytest.approx(share, abs=0.03)
        uses = [
            r["uses"] for r in ledger.values() if (r["domain"], r["split"]) == (domain, "train")
        ]
        assert min(uses) + 1 >= max(uses) == release.config["mix"][domain]["most_uses"]
    assert np.median([gap for own in places.values() for gap in np.diff(own)]) > len(rows) / 4
    uses = Counter(document["id"] for document in released_documents(release))
    assert uses == {name: row["uses"] for name, row in ledger.items() if row["uses"]}
    held = [document["id"] for document in released_documents(release, "validation")]
    assert sorted(held) == sorted(n for n, row in ledger.items() if row["split"] == "validation")
    assert release.report["health"]["tokens"] == delivered.total()


def test_phases_across_partitions_use_every_token_once_and_keep_their_long_share(corpus):
    phases = [{"name": "short", "seq_len": 64}, {"name": "long", "share": 0.2}]
    release = corpus.build(order := {"mix.phases": phases})
    texts, joined = corpus.query("select id, text from documents", order), defaultdict(str)
    for document in released_documents(release):
        joined[document["id"]] += document["text"]
    assert joined == {row["id"]: row["text"] for row in texts}
    order = {"mix": {"tokens": "100K", "long_documents": {"share": 0.9, "min_tokens": 300}}}
    release = corpus.build(order)
    sql = "select sum(drawn_tokens) as n from documents where tokens >= 300"
    share = int(corpus.query(sql, order)[0]["n"]) / release.report["mix"]["size"]
    assert share == pytest.approx(0.9, abs=0.001)
    assert share == pytest.approx(release.report["mix"]["long_documents"]["delivered_share"], 1e-5)
