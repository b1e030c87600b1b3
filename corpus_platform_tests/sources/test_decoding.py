import json

import pytest

from corpus_platform_tests.prose import english
from corpus_platform_tests.sources.files import delimited, page, texts_of
from corpus_platform_tests.workspace import jsonl

CHINESE = "朱镕基今天访问了上海，随后在𠮷野家吃了午饭。市民们都很高兴。"


SAMPLES = {
    "gb18030": CHINESE,
    "big5": "會議改到下週舉行，請大家準時出席，並攜帶相關的資料。",
    "shift_jis": "今日は雨ですが、明日は晴れるでしょう。散歩に行きましょう。",
    "cp1252": "Le café était très bon, et l’été “parfait” à côté de la mer.",
    "utf-16": CHINESE,
    "utf-16-be": CHINESE + " That is all that happened today.",
    "utf-8-sig": CHINESE,
}


@pytest.mark.parametrize("encoding", SAMPLES)
@pytest.mark.parametrize("suffix", ["txt", "csv", "jsonl", "json"])
def test_text_in_any_encoding(workspace, encoding, suffix):
    text = SAMPLES[encoding]
    content = {
        "txt": text,
        "csv": delimited([["id", "text"], [1, text]]),
        "jsonl": jsonl([text]).decode(),
        "json": json.dumps([{"text": text}], ensure_ascii=False, indent=2),
    }[suffix]
    assert texts_of(workspace, f"a.{suffix}", content.encode(encoding)) == [text]


def test_a_gb2312_label_means_gb18030_and_a_cut_character_is_left_out(workspace):
    html = page(CHINESE, '<meta charset="gb2312">').encode("gb18030")
    assert texts_of(workspace, "a.html", html) == [CHINESE]
    cut = CHINESE.encode("gb18030")[:-1]
    assert texts_of(workspace, "a.txt", cut) == [CHINESE[:-1]]
    assert texts_of(workspace, "a.txt", cut, encoding="GBK") == [CHINESE[:-1]]


def test_the_encoding_is_found_after_any_amount_of_ascii(workspace):
    texts = ["plain words " * 100] * 700 + [CHINESE]
    assert texts_of(workspace, "a.jsonl", jsonl(texts).decode().encode("gb18030")) == texts


@pytest.mark.parametrize("byte", [b"\x80", b"\x81", b"\xe9", b"\xff"])
def test_one_bad_byte_among_ascii_garbles_no_other_record(workspace, byte):
    texts = ['plain "words" ~\n' * 100] * 500 + [CHINESE]
    content = b'{"text": "bad ' + byte + b' byte"}\n' + jsonl(texts)
    assert texts_of(workspace, "a.jsonl", content)[1:] == texts


def test_noise_does_not_garble_the_ascii_around_it(workspace):
    [text] = texts_of(workspace, "a.txt", english(0).encode() + b"\xe3\x80" + b"\x82" * 1100)
    assert text.startswith(english(0))
