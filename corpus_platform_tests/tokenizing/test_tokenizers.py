import json

import pytest
import sentencepiece
import tokenizers
from transformers import AutoTokenizer

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform_tests.prose import bilingual, chinese, english
from corpus_platform_tests.tokenizing.models import byte_level_tokenizer, model_of
from corpus_platform_tests.workspace import (
    SMALL_TOKENIZER,
    VERBATIM,
    failed_checks,
    packed_rows,
    released_documents,
    unpack,
)

AWKWARD = [
    "你好，世界！面积是10²米（约）……",
    "def f(x):\n    if x:\n\t\treturn 1\n\n        pass\n𠮷🙂",
    "模型用 <|endoftext|> 分隔文档，<s>删除线</s>。<pad><unk><0x41><|pad|></s> [INST]",
    "▁ a bar ▁▂▃ chart▁\ufdd0",
]
TEXTS = AWKWARD + bilingual(30)


def encoded(workspace, tokenizer, texts=TEXTS):
    workspace.write("data/a.jsonl", list(texts))
    workspace.configure(tokenizer=tokenizer, **VERBATIM)
    release = workspace.build()
    ids = unpack(packed_rows(release))
    return release, {
        document["text"]: ids[document["id"]] for document in released_documents(release)
    }


CHAT = {"special_tokens": ["<|endoftext|>", "[INST]"], "digits": "whole"}


@pytest.mark.parametrize("kind", [{}, CHAT, CHAT | {"algorithm": "unigram"}, 0, 65_278, 70_000])
def test_every_text_decodes_exactly_and_auto_tokenizer_gives_our_ids(workspace, kind):
    if isinstance(kind, int):
        byte_level_tokenizer(workspace.folder / "mine.json", kind)
    release, documents = encoded(
        workspace, {"from": "mine.json"} if isinstance(kind, int) else SMALL_TOKENIZER | kind
    )
    loaded = AutoTokenizer.from_pretrained(release.path / "tokenizer")
    assert (loaded.eos_token_id, loaded.pad_token_id) == (
        release.config["eos_id"],
        release.config["pad_id"],
    )
    assert loaded.eos_token_id != loaded.pad_token_id
    for text, (*ids, last) in documents.items():
        assert loaded.encode(text) == ids
        assert loaded.decode(ids) == text
        assert last == loaded.eos_token_id
        assert not set(ids) & set(loaded.all_special_ids)


def test_a_trained_model_gives_sentencepieces_ids_and_decodes_with_it(workspace):
    release, documents = encoded(workspace, SMALL_TOKENIZER)
    model = model_of(release)
    for text, ids in documents.items():
        assert model.decode(ids[:-1]) == text
        assert "▁" in text or model.encode(text) == ids[:-1]


def test_long_chinese_lines_are_trained_on(workspace):
    texts = [chinese(n, 90) for n in range(50)] + [english(n, 1) for n in range(50)]
    release, _ = encoded(workspace, SMALL_TOKENIZER, texts)
    trained_on = release.report["tokenizer"]["trained_on_bytes"]
    assert trained_on["zh"] == pytest.approx(len("".join(texts[:50]).encode()), rel=0.01)


def test_a_vocabulary_smaller_than_the_alphabet_falls_back_to_bytes(workspace):
    text = "".join(map(chr, range(0x4E00, 0x5E00)))
    release, documents = encoded(workspace, {"vocab_size": 500}, [text, english(0)])
    assert release.config["vocab_size"] <= 500
    assert (
        AutoTokenizer.from_pretrained(release.path / "tokenizer").decode(documents[text][:-1])
        == text
    )


def test_a_release_lends_its_tokenizer(workspace):
    release, documents = encoded(workspace, SMALL_TOKENIZER)
    for origin in (
        release.version,
        str(release.path),
        str(release.path / "tokenizer/tokenizer.model"),
    ):
        assert encoded(workspace, {"from": origin})[1] == documents


def test_an_outside_unigram_model_is_used_as_it_is_and_flagged_as_lossy(workspace):
    prefix = str(workspace.folder / "outside")
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(bilingual(60)), model_prefix=prefix, vocab_size=300, minloglevel=2
    )
    release, documents = encoded(workspace, {"from": "outside.model"})
    model = sentencepiece.SentencePieceProcessor(f"{prefix}.model")
    assert all(model.encode(text, add_eos=True) == ids for text, ids in documents.items())
    assert "lossy_tokenizer" in failed_checks(release)


@pytest.mark.parametrize(
    ("tokenizer", "cause"),
    [
        ({"from": "gone.json"}, "no such file"),
        ({"from": "recipe.yaml"}, "is not a tokenizer"),
        ({"from": "mine.json", "eos_token": "<end>"}, "no token `<end>`"),
    ],
)
def test_a_bad_tokenizer_is_named(workspace, tokenizer, cause):
    byte_level_tokenizer(workspace.folder / "mine.json")
    with pytest.raises(CorpusError, match=f"tokenizer.from: .*{cause}"):
        encoded(workspace, tokenizer)


def test_an_outside_unigram_json_does_not_take_text_for_its_end_token(workspace):
    pieces = [("<unk>", 0.0), ("</s>", 0.0), *((char, -5.0) for char in "</s>ab")]
    pieces.append(("<|endoftext|>", -99.0))
    outside = tokenizers.Tokenizer(tokenizers.models.Unigram(pieces, 0))
    outside.add_special_tokens(["</s>"])
    outside.save(str(workspace.folder / "mine.json"))
    release, documents = encoded(workspace, {"from": "mine.json"}, ["a</s>b"])
    assert documents == {"a</s>b": [6, 2, 3, 4, 5, 7, 1]}
    loaded = AutoTokenizer.from_pretrained(release.path / "tokenizer")
    assert loaded.encode("a</s>b") == [6, 2, 3, 4, 5, 7]


@pytest.mark.parametrize(("digits", "pieces"), [("split", list("1000")), ("whole", ["1000"])])
def test_the_digit_rule(workspace, digits, pieces):
    texts = [f"{text}共1000人" for text in bilingual(30)]
    release, _ = encoded(workspace, SMALL_TOKENIZER | {"digits": digits}, texts)
    assert model_of(release).encode("1000", out_type=str) == pieces


def test_special_tokens_get_ids_of_their_own(workspace):
    release, _ = encoded(workspace, SMALL_TOKENIZER | CHAT)
    loaded = AutoTokenizer.from_pretrained(release.path / "tokenizer")
    assert loaded.convert_tokens_to_ids(CHAT["special_tokens"]) == [4, 5]


def test_without_byte_fallback_a_rare_symbol_is_one_token(workspace):
    texts = [f"{text}\n\t." for text in bilingual(90)] + ["鱻"]
    release, documents = encoded(workspace, SMALL_TOKENIZER | {"byte_fallback": False}, texts)
    assert documents["鱻"] == [model_of(release).unk_id(), release.config["eos_id"]]
    assert model_of(release).decode(documents[texts[0]]) == texts[0]


def english_model(workspace, algorithm):
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(english(n) for n in range(60)),
        model_prefix=str(workspace.folder / "english"),
        model_type=algorithm,
        vocab_size=340,
        byte_fallback=True,
        normalization_rule_name="identity",
        minloglevel=2,
    )
    return sentencepiece.SentencePieceProcessor(str(workspace.folder / "english.model"))


@pytest.mark.parametrize("algorithm", ["bpe", "unigram"])
def test_extending_a_model_fixes_its_fit_and_keeps_its_ids(workspace, algorithm):
    base, texts = english_model(workspace, algorithm), bilingual(80)
    before, _ = encoded(workspace, {"from": "english.model"}, texts)
    [misfit] = (check for check in before.checks if check["language"] == "zh")
    assert misfit["check"] == "tokenizer_fit"
    after, documents = encoded(workspace, {"from": "english.model", "extend": 250}, texts)
    assert not [check for check in after.checks if check["language"] == "zh"]
    model, loaded = model_of(after), AutoTokenizer.from_pretrained(after.path / "tokenizer")
    assert model.id_to_piece(list(range(340))) == base.id_to_piece(list(range(340)))
    assert len(model) - 340 == after.report["tokenizer"]["added_pieces"] <= 250
    assert documents[english(0)][:-1] == base.encode(english(0))
    for text, ids in documents.items():
        assert model.encode(text) == loaded.encode(text) == ids[:-1]
        assert model.decode(ids) == text


def test_comparing_sizes_and_an_outside_tokenizer(workspace):
    byte_level_tokenizer(workspace.folder / "bytes.json", filler=50)
    workspace.write("data/a.jsonl", bilingual(200))
    workspace.configure(**VERBATIM)
    options = ("--size", "400,0.8K", "--with", "bytes.json", "--hidden-size", 10)
    result = json.loads(workspace.run("tokenizer", "compare", ".", *options, "--json").stdout)
    assert result == corpus_platform.compare_tokenizers(
        workspace.recipe, sizes=[400, 800], others=["bytes.json"], hidden_size=10, workers=1
    )
    small, large, plain = result["tokenizers"].values()
    assert plain["languages"]["zh"] == 1 < small["languages"]["zh"] < large["languages"]["zh"]
    assert plain["character_coverage"] < small["character_coverage"] < 1
    assert plain["byte_fallback_share"] > small["byte_fallback_share"] > 0
    assert (large["character_coverage"], large["byte_fallback_share"]) == (1, 0)
    assert plain["unused_pieces"] > 50
    assert small["embedding_parameters"] == 4000
    assert not workspace.recipe.with_suffix(".lock").exists()
