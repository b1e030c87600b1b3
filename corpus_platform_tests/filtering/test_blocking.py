import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.core.arrays import TEXT
from corpus_platform.core.errors import InputError
from corpus_platform.filtering.blocklists import BlockedWords
from corpus_platform.filtering.phrase_index import PhraseIndex
from corpus_platform.filtering.urls import canonical_domain, canonical_url
from corpus_platform.text.units import split_units
from corpus_platform_tests.prose import chinese, english
from corpus_platform_tests.workspace import ran

WORDS = st.lists(st.sampled_from(["a", "bb", "c", "中", "文"]), max_size=12)


@given(st.lists(WORDS.map(lambda words: tuple(words[:3])), unique=True), st.lists(WORDS))
def test_the_index_finds_what_a_plain_search_does(phrases, texts):
    index = PhraseIndex.of(pa.array(map(" ".join, phrases), TEXT))
    docs, found = index.find(split_units(pa.array(map(" ".join, texts), TEXT)))
    assert sorted(zip(docs, found, strict=True)) == [
        (doc, number)
        for doc, text in enumerate(texts)
        for number, phrase in enumerate(phrases)
        for at in range(len(text))
        if phrase and tuple(text[at : at + len(phrase)]) == phrase
    ]


def test_words_match_whole_in_any_case_and_symbols_literally():
    words = BlockedWords(pa.array(["Bad Word", "赌博", "$hit", "C++", "🙂"], TEXT))
    texts = [
        "BAD-ｗｏｒｄ",
        "bad words",
        "网络赌 博和赌博",
        "a hit in C",
        "$HIT in c++ 🙂",
        "ABC++",
    ]
    assert words.count(pa.array(texts, TEXT)).tolist() == [1, 0, 2, 0, 3, 0]


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/文/a?x=1",
        "HTTP://WWW.Example.com:80/%E6%96%87/a/?x=1&utm_source=feed#top",
        " example.com/文/a?x=1 ",
    ],
)
def test_spellings_of_a_url_agree(url):
    assert canonical_url(url) == "example.com/文/a?x=1"


@pytest.mark.parametrize(
    "entry", ["*.Example.com", "0.0.0.0 example.com", "||example.com^", "https://www.example.com/"]
)
def test_spellings_of_a_domain_agree(entry):
    assert canonical_domain(entry) == "example.com"


def test_lists_drop_by_domain_url_and_word_and_an_edit_measures_only_that_list(workspace):
    fates = {
        "https://a.bad.example/x": "blocked_domain",
        "http://例子.example/": "blocked_domain",
        "http://93.184.216.34/": "blocked_domain",
        "https://notbad.example/bad.example": None,
        "https://site.example/Casino/1": "blocked_url",
        "https://site.example/casinos": None,
        None: None,
    }
    records = [{"text": english(n), "url": url} for n, url in enumerate(fates)]
    domains = "# hosts\r\nBad.example # why\r\n\r\nxn--fsqu00a.example\r\n93.184.216.34"
    workspace.write("domains.txt", domains.encode("utf-16"))
    workspace.write("words.txt", "违禁词语\n网络赌博\n".encode("gbk"))
    block = {"domains": "domains.txt", "urls": ["site.example/casino/"], "words": "words.txt"}
    rows = workspace.curate([*records, chinese(0) + "违禁词语。"], block=block, rules=False)
    assert [row["drop_reason"] for row in rows] == [*fates.values(), "blocked_words"]

    assert "signals" not in ran(workspace.build(["block.max_words=1"]))
    assert workspace.ledger("kept", ["block.max_words=1"])[-1]["kept"]
    workspace.write("domains.txt", "other.example")
    assert ran(workspace.build())["signals"] == 1


def test_a_missing_list_is_an_error_that_names_it(workspace):
    with pytest.raises(InputError, match=r"block.domains.*\[bad.example\]"):
        workspace.curate([english(0)], block={"domains": "bad.example"})


def test_spam_is_dropped_and_reports_on_it_are_kept(workspace):
    fates = {
        "Claim free spins and a no deposit bonus at the best online casino.": "gambling_score",
        "真人娱乐平台，注册送彩金，百家乐投注网。": "gambling_score",
        "Watch free porn videos and live sex cams.": "adult_score",
        "国产精品无码一区二区三区在线观看。": "adult_score",
        "Buy viagra online, with no prescription, at our online pharmacy.": "seo_spam_score",
        "专业论文代写，代开发票，信用卡套现。": "seo_spam_score",
        "The casino, its poker and its roulette shut, as gambling and betting are out.": None,
        "警方捣毁一处赌场，查获老虎机和百家乐赌具，参与投注和下注的人按赔率返水。": None,
    }
    texts = [f"{(english if t.isascii() else chinese)(n)} {t}" for n, t in enumerate(fates)]
    assert [row["drop_reason"] for row in workspace.curate(texts)] == list(fates.values())
