"""Awkward inputs that must come right through every stage, not only the one that meets them."""

import random

import pyarrow.parquet as pq
import pytest

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform_tests.prose import bilingual, chinese, english
from corpus_platform_tests.sources.files import page, response, texts_of, warc_record
from corpus_platform_tests.tokenizing.models import model_of
from corpus_platform_tests.workspace import (
    SMALL_TOKENIZER,
    UNFILTERED,
    failed_checks,
    packed_rows,
    ran,
    released_documents,
    unpack,
)

PARAGRAPH = (
    "他推开门说：“雨停了！”院子里积了很深的水。孩子们还在睡觉吗？她摇了摇头。大家于是一起出发了。"
)


def decoded(release):
    """Each packed document's text. Its last id must be its only special one."""
    model, texts = model_of(release), []
    for *ids, last in unpack(packed_rows(release)).values():
        assert last == release.config["eos_id"]
        assert not any(model.is_control(n) or model.is_unknown(n) for n in set(ids))
        texts.append(model.decode(ids))
    return sorted(texts)


def test_wet_headers_may_come_in_any_order(workspace):
    head, body = warc_record("conversion", "正文。".encode()).split(b"\r\n\r\n", 1)
    version, *headers = head.split(b"\r\n")
    record = b"\r\n".join([version, *reversed(headers)]) + b"\r\n\r\n" + body
    assert texts_of(workspace, "a.wet", record * 2) == ["正文。"] * 2


def test_a_page_that_cannot_be_decoded_is_counted(workspace):
    broken = response(random.Random(0).randbytes(2000), "Content-Encoding: gzip")
    workspace.write("data/a.warc", broken + response(page(english(0)).encode()))
    workspace.configure()
    funnel = workspace.build().report["funnel"]
    assert (funnel["documents_in"], funnel["documents_out"]) == (2, 1)


def test_irregular_records_give_one_schema_in_every_shard(workspace):
    metas = [{"n": 1}] * 2000 + [{"n": "x", "extra": [1]}, None]
    records = [{"text": f"文本{n}", "meta": meta} for n, meta in enumerate(metas)]
    records[-1]["url"] = "https://example.com/"
    workspace.write("data/a.jsonl", records)
    workspace.configure(
        sources={"data": {"path": "data", "shard_bytes": "8K"}},
        tokenizer=SMALL_TOKENIZER,
        pack={"shard_tokens": "4K"},
        **UNFILTERED,
    )
    release = workspace.build()
    schemas = [pq.read_schema(path) for path in release.path.glob("parquet/train/*")]
    assert len(schemas) > 1 == len(set(map(str, schemas)))
    documents = released_documents(release)
    assert (len(documents), len({tuple(document) for document in documents})) == (2002, 1)


def test_text_survives_cleaning_and_a_tokenizer_trained_on_it(workspace):
    unchanged = [
        "你好，世界！面积是10²米（约）……",
        "def f(x):\n    if x:\n\t\treturn 1\n\n        pass\n𠮷🙂",
        "模型用 <|endoftext|> 分隔文档，<s>删除线</s>。",
    ]
    escaped = [r'{"text":"甲\ud83d乙"}', r'{"text":"丙\ud83d\ude00丁"}', r'{"text":"戊\u0000己"}']
    workspace.write("data/escaped.jsonl", "\n".join(escaped))
    workspace.curate(unchanged, tokenizer=SMALL_TOKENIZER, **UNFILTERED)
    assert decoded(workspace.build()) == sorted([*unchanged, "甲\ufffd乙", "丙😀丁", "戊己"])


@pytest.mark.parametrize("algorithm", ["bpe", "unigram"])
def test_a_space_survives_a_tokenizer_that_hardly_saw_one(workspace, algorithm):
    texts = ["河流 river", *map(chinese, range(150))]
    tokenizer = SMALL_TOKENIZER | {"algorithm": algorithm}
    workspace.curate(texts, tokenizer=tokenizer, dedup=False, **UNFILTERED)
    assert decoded(workspace.build()) == sorted(texts)


def test_pathological_text_passes_through_every_stage(workspace):
    texts = ["🙂" * 2000 + "a", "a." * 500_000, "<" * 10**6, "1" * 200_000, *bilingual(2)]
    workspace.write("quiz.jsonl", [{"question": english("quiz", 1)}])
    workspace.curate(
        texts,
        tokenizer=SMALL_TOKENIZER | {"sample_bytes": "50K"},
        benchmarks={"quiz": "quiz.jsonl"},
        **UNFILTERED,
    )
    release = workspace.build()
    assert decoded(release) == sorted(texts)
    assert {"digit_run", "repeat_run"} <= failed_checks(release)


def test_short_chinese_lines_stay_in_their_document(workspace):
    text = "\n".join([chinese(0), "今天下雨。", "會議改到下週", chinese(1)])
    [row] = workspace.curate([text])
    assert (row["kept"], row["text"]) == (True, text)


def test_articles_that_share_a_footer_both_stay(workspace):
    footer = english("footer", 12)
    rows = workspace.curate([f"{english(n)}\n{footer}" for n in range(2)])
    assert [row["kept"] for row in rows] == [True, True]
    assert rows[1]["text"] == english(1)


def test_reports_that_differ_only_in_their_figures_both_stay(workspace):
    def report(seed):
        figure = random.Random(seed).randrange
        return " ".join(f"In week {n} the mill sold {figure(9999)} sacks." for n in range(30))

    rows = workspace.curate([report(0), report(1)], **UNFILTERED)
    assert [row["text"] for row in rows if row["kept"]] == [report(0), report(1)]


def test_fifty_documents_of_one_paragraph_leave_one(workspace):
    workspace.curate([PARAGRAPH] * 50, **UNFILTERED)
    release = workspace.build()
    assert [document["text"] for document in released_documents(release)] == [PARAGRAPH]
    assert release.report["duplicates"]["largest"][0]["size"] == 50


def test_a_trial_run_and_a_retry_leave_no_state_for_dedup(workspace):
    texts = bilingual(100)
    workspace.curate(texts[:10])
    corpus_platform.preview(workspace.recipe, ["dedup.threshold=0.8"])
    assert all(row["kept"] for row in workspace.curate(texts))
    for receipt in workspace.folder.glob(".corpus/stages/duplicates/*/receipt.json"):
        receipt.unlink()
    release = workspace.build()
    assert "duplicates" in ran(release)
    assert release.report["funnel"]["documents_out"] == 100


@pytest.mark.parametrize("survivors", [0, 1, 3])
def test_success_with_few_documents_means_that_every_export_exists(workspace, survivors):
    exports = ["jsonl", "parquet", "megatron", "nanotron"]
    workspace.write("data/a.jsonl", ["short", *bilingual(survivors)])
    workspace.configure(tokenizer=SMALL_TOKENIZER, export=exports)
    if not survivors:
        with pytest.raises(CorpusError, match="`chars` in stage `filtered`"):
            workspace.build(workers=8)
        return
    release = workspace.build(workers=8)
    assert len(unpack(packed_rows(release))) == survivors
    for export in exports:
        names = release.config["paths"][export]["train"]
        assert names and all((release.path / name).stat().st_size for name in names)


def test_a_plugin_that_fails_on_one_document_stops_the_build(workspace):
    workspace.write(
        "mine.py",
        "from corpus_platform import Signal\n"
        "class Share(Signal):\n"
        "    def measure(self, batch):\n"
        "        return {'share': [1 / (len(t) - 5) for t in batch['text'].to_pylist()]}\n",
    )
    with pytest.raises(CorpusError, match="mine:Share failed: ZeroDivisionError"):
        workspace.curate([english(0), "short"], signals="mine:Share")


def test_every_repeated_sentence_can_be_cut(workspace):
    texts = [f"{chinese(n)}今天下雨了。{chinese(-n - 1)}" for n in range(2)]
    assert [row["text"] for row in workspace.curate(texts)] == texts
    rows = workspace.curate(texts, dedup={"passages": {"span_words": 1}})
    assert [row["text"] for row in rows] == [texts[0], chinese(1) + chinese(-2)]


@pytest.mark.parametrize("algorithm", ["bpe", "unigram"])
def test_rare_symbols_can_have_a_token_other_than_unk(workspace, algorithm):
    own = {"algorithm": algorithm, "byte_fallback": False, "rare_token": "<rare>"}
    rows = workspace.curate(["鱻", *bilingual(90)], tokenizer=SMALL_TOKENIZER | own, **UNFILTERED)
    release = workspace.build()
    model, ids = model_of(release), unpack(packed_rows(release))
    assert model.id_to_piece(ids[rows[0]["id"]]) == ["<rare>", "</s>"]
    assert model.is_control(model.piece_to_id("<unk>"))


def test_another_language_gets_a_release_of_its_own_without_a_second_reading(workspace):
    japanese = "今日は朝から雨が降っていたので、私たちは家で本を読んで過ごしました。" * 2
    workspace.curate([japanese, *bilingual(2)], rules=False)
    release = workspace.build({"name": "japanese", "languages": "ja"})
    assert [document["text"] for document in released_documents(release)] == [japanese]
    assert not {"raw", "cleaned", "signals"} & set(ran(release))
