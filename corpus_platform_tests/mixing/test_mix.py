"""The mix through a whole build."""

from collections import Counter, defaultdict

import pyarrow.parquet as pq
import pytest

from corpus_platform import CorpusError
from corpus_platform.stages import tokenizer
from corpus_platform_tests.prose import chinese, english
from corpus_platform_tests.tokenizing.models import model_of
from corpus_platform_tests.workspace import (
    SMALL_TOKENIZER,
    packed_rows,
    ran,
    released_documents,
    unpack,
)


@pytest.fixture
def corpus(workspace):
    workspace.write("news.jsonl", [english(n, 2 + n % 7) for n in range(200)])
    workspace.write("books.jsonl", [chinese(n, 100) for n in range(3)])
    workspace.configure(
        sources={name: {"path": f"{name}.jsonl", "domain": name} for name in ("news", "books")},
        tokenizer=SMALL_TOKENIZER,
        rules=False,
        dedup=False,
        pack={"seq_len": 256},
    )
    return workspace


def test_weights_are_met_in_tokens_and_the_ledger_has_every_draw(corpus):
    corpus.build()
    order = {"mix": {"tokens": "12K", "weights": {"news": 0.5, "books": 0.5}}}
    release = corpus.build(order)
    assert set(ran(release)) == {"mix", "packed", "health", "release"}
    ledger = corpus.query("select * from documents where uses > 0", order)
    for domain, account in release.config["mix"].items():
        drawn = sum(row["drawn_tokens"] for row in ledger if row["domain"] == domain)
        assert drawn == account["delivered"] == account["ordered"] == 6000
    documents = released_documents(release)
    assert Counter(d["id"] for d in documents) == {row["id"]: row["uses"] for row in ledger}
    [cut] = (row for row in ledger if row["drawn_tokens"] < row["uses"] * row["tokens"])
    lead = min((d["text"] for d in documents if d["id"] == cut["id"]), key=len)
    assert cut["text"].startswith(lead)
    assert sum(len(row["input_ids"]) for row in packed_rows(release)) == 12_000
    assert len(lead) < len(cut["text"])
    assert released_documents(corpus.build(order | {"seed": 1})) != documents


@pytest.mark.parametrize("strategy", ["best_fit", "concatenate"])
def test_phases_have_their_own_files_and_lengths_and_lose_nothing(corpus, strategy):
    phases = [{"name": "short", "share": "20%", "seq_len": 32}, {"name": "long"}]
    order = {"mix.phases": phases, "pack.strategy": strategy}
    release = corpus.build(order)
    for phase, seq_len in zip(release.config["phases"], (32, 256), strict=True):
        [path] = phase["paths"]["parquet"]
        rows = pq.read_table(release.path / path)["input_ids"].to_pylist()
        assert max(map(len, rows)) == phase["seq_len"] == seq_len
        assert sum(map(len, rows)) == phase["tokens"]
        assert release.report["mix"]["phases"][phase["name"]]["size"] == phase["tokens"]
    ledger = corpus.query("select id, text, phases from documents", order)
    texts, joined = {row["id"]: row["text"] for row in ledger}, defaultdict(str)
    decode = model_of(release).decode
    assert {name: decode(ids) for name, ids in unpack(packed_rows(release)).items()} == texts
    for document in released_documents(release):
        joined[document["id"]] += document["text"]
    assert joined == texts
    assert {tuple(row["phases"]) for row in ledger} == {("short",), ("long",), ("short", "long")}


def test_no_row_holds_a_document_twice(corpus):
    rows = packed_rows(corpus.build({"mix.epochs.domains.news": 3}))
    assert all(len(set(row["doc_ids"])) == len(row["doc_ids"]) for row in rows)


def test_a_mix_that_whole_documents_cannot_meet_and_a_preset_that_lacks_domains_warn(corpus):
    release = corpus.build({"mix": {"tokens": 9000, "preset": "llama"}, "pack.seq_len": 4096})
    messages = {check["check"]: check["message"] for check in release.checks}
    assert "`books` 0.00% for 5.20%" in messages["mix_missed"]
    assert "`code`, `encyclopedia`, `papers`, `dialogue`" in messages["preset_incomplete"]


def test_the_tokenizers_sample_is_weighted_like_the_mix(corpus):
    order = {"mix.languages": {"zh": 0.7, "en": 0.3}, "tokenizer.sample_bytes": "40K"}
    trained_on = corpus.build(order).report["tokenizer"]["trained_on_bytes"]
    assert trained_on["zh"] / sum(trained_on.values()) == pytest.approx(0.7, abs=0.08)


def test_a_sample_from_a_few_of_the_shards_has_the_same_weights(corpus, monkeypatch):
    monkeypatch.setattr(tokenizer, "_MIN_SHARDS", 2)
    order = {"mix.languages": {"zh": 0.7, "en": 0.3}, "tokenizer.sample_bytes": "40K"}
    release = corpus.build(order | {"sources.news.shard_bytes": 12_000})
    trained_on = release.report["tokenizer"]["trained_on_bytes"]
    assert ran(release)["tokenizer"] < ran(release)["tokens"] - 3
    assert trained_on["en"] == pytest.approx(12_000, rel=0.2)


@pytest.mark.parametrize(
    ("mix", "cause"),
    [
        ({"tokens": 1, "model_size": "7B"}, "not both"),
        ({"overtraining": 2}, "needs `model_size`"),
        ({"temperature": 0.5, "weights": {"news": 1}}, "nothing to decide"),
        ({"phases": [{"name": "a"}, {"name": "b"}]}, "all phases but one"),
        ({"prefer": "quality"}, "no document has a quality score"),
    ],
)
def test_a_senseless_order_is_refused(corpus, mix, cause):
    with pytest.raises(CorpusError, match=cause):
        corpus.build({"mix": mix})


def test_a_held_out_split_is_exported_once_whatever_the_mix(corpus):
    order = {
        "holdout": {"share": 0.1},
        "mix.epochs.domains.news": 2,
        "export": ["jsonl", "parquet", "megatron", "nanotron"],
    }
    release = corpus.build(order)
    held = corpus.query("select id, text, uses from documents where split = 'validation'", order)
    texts = {row["id"]: row["text"] for row in held}
    assert {row["uses"] for row in held} == {0}
    assert sorted(d["id"] for d in released_documents(release, "validation")) == sorted(texts)
    rows, decode = packed_rows(release, "validation"), model_of(release).decode
    assert {name: decode(ids) for name, ids in unpack(rows).items()} == texts
    assert not texts.keys() & unpack(packed_rows(release)).keys()
    size = release.config["held_out"]["validation"]["size"]
    for name in ("megatron/validation-00000.bin", "nanotron/validation/00000.ds"):
        assert (release.path / name).stat().st_size == 2 * size
    assert sum(len(row["input_ids"]) for row in rows) == size


def test_synthetic_files_are_capped_and_their_terms_are_released(corpus):
    release = corpus.build({"sources.news.synthetic": True})
    assert 0.09 < release.config["mix"]["news"]["delivered_share"] <= 0.1
    assert {"licenses.json", "ATTRIBUTION.md"} <= release.config["files"].keys()


def test_quality_scores_reach_the_export_and_can_steer_the_mix(corpus):
    corpus.write("junk.jsonl", [f"buy cheap {n} pills now click {n * n} here" for n in range(200)])
    scored = {
        "sources.junk": {"path": "junk.jsonl", "domain": "news"},
        "quality.reference": ["news"],
    }
    release = corpus.build(scored | {"mix.top_quality": 0.5})
    sql = "select id, quality_score, uses from documents where kept and domain = 'news'"
    ledger = corpus.query(sql, scored | {"mix.top_quality": 0.5})
    used = {row["id"]: row["quality_score"] for row in ledger if row["uses"]}
    exported = {d["id"]: d["quality_score"] for d in released_documents(release)}
    assert {name: exported[name] for name in used} == pytest.approx(used)
    assert min(used.values()) >= max(row["quality_score"] for row in ledger if not row["uses"])
