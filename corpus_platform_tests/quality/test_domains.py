from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.core.arrays import TEXT
from corpus_platform.quality.domains import DomainDetector, DomainRules
from corpus_platform.quality.keywords import Keywords
from corpus_platform.quality.settings import DomainRule
from corpus_platform.text.units import split_units
from corpus_platform_tests.prose import bilingual, chinese, english
from corpus_platform_tests.spam import chinese_spam
from corpus_platform_tests.workspace import ran

CODE = """// 计算两个向量的点积
#include <vector>
int dot(const std::vector<int>& a, const std::vector<int>& b) {
    int sum = 0;
    for (size_t i = 0; i < a.size(); ++i) {
        sum += a[i] * b[i];
    }
    return sum;
}
"""
EXAMPLES = [
    ("code", CODE),
    (
        "math",
        r"Lemma. Suppose $f \in \mathbb{Z}[x]$ is a polynomial. Proof: $\frac{a}{b} \leq "
        r"\sqrt{2}$.",
    ),
    ("math", "小明有12个苹果，已知每箱装4个。解得 12÷4=3，3×2=6，6+1=7，一共有7箱。"),
    ("law", "第一条 为了规范停车管理，制定本条例。\n第二条 经营者应当依法登记，不得擅自涨价。"),
    (
        "law",
        "This Agreement is made pursuant to the statute. The parties hereby agree that "
        "the Tenant shall not sublet, and shall be bound by each clause hereof.",
    ),
    (
        "medical",
        "In this paper we show that patients with hypertension who underwent surgery "
        "had lower mortality. Our results support this study's design.",
    ),
    (
        "law",
        "The invention relates to a latch. In one embodiment the latch comprises a plurality of "
        "pins, wherein each pin has a spring, as those skilled in the art will see.",
    ),
    (
        "finance",
        "Operator: lines are in listen-only mode until the question-and-answer session. Our CFO "
        "will give guidance for the full year. Net sales rose year over year, as did GAAP margins.",
    ),
    (
        "papers",
        "In this work we introduce a sparse solver. Our method outperforms prior work, and we "
        "evaluate it on three datasets.",
    ),
    (
        "books",
        "She shook her head and leaned on the door. “My dear,” he muttered. She could not meet "
        "his eyes, and he frowned into the silence.",
    ),
    ("medical", "患者咳嗽兩週，症狀加重，醫生診斷為肺炎，建議口服藥物治療。"),
    (
        "finance",
        "Net income and cash flow rose in the quarter, gross margin widened, and "
        "earnings per share beat guidance, so investors expect a dividend from the "
        "strong balance sheet this fiscal year.",
    ),
    ("news", "新华社5月3日电 记者从发布会上了解到，新桥将于今年通车，负责人表示工程进展顺利。"),
    (
        "news",
        'The bridge will reopen on Monday, officials said. "It is safe," a spokesman '
        "told reporters.",
    ),
    (
        "encyclopedia",
        "青石镇\n\n青石镇，又称石镇，位于河谷北部，面积80平方公里，人口三万，下辖六村。",
    ),
    (
        "papers",
        "摘要：本文提出了一种基于图的排序算法，实验结果表明该方法优于基线模型。关键词：排序",
    ),
    (
        "books",
        "话说那日众人正在园中，只见一人走来，笑道：“好景致。”"
        "老者问道：“客从何来？”那人说道：“且听下回分解。”",
    ),
    (
        "dialogue",
        "Ann: Are we ready?\nBo: Yeah, I think so.\nAnn: Then let us start.\nBo: Who "
        "takes notes?\nAnn: You do.",
    ),
    ("web", english(0)),
    ("web", chinese(0)),
    ("web", ""),
]


def detect(texts, urls=None, custom=None):
    records = pa.table(
        {
            "url": pa.array(urls or [None] * len(texts), pa.string()),
            "looks_like_code": [False] * len(texts),
        }
    )
    detector = DomainDetector(DomainRules(custom or {}, builtin=True), None, [])
    return detector.detect(pa.array(texts, TEXT), records).to_pylist()


def test_rules_know_each_domain_and_a_subject_beats_a_form():
    domains, texts = zip(*EXAMPLES, strict=True)
    assert detect(texts) == list(domains)


@pytest.mark.parametrize(
    ("url", "domain"),
    [
        ("HTTPS://ZH.Wikipedia.org:443/wiki/河流", "encyclopedia"),
        ("https://notwikipedia.org/a", "web"),
        ("https://example.com/?from=wikipedia.org/", "web"),
        ("http://www.cook.example/recipes/soup", "cooking"),
        ("http://cook.example/shop", "web"),
        ("not a url", "web"),
    ],
)
def test_a_url_counts_by_its_host_and_path(url, domain):
    custom = {"cooking": DomainRule(urls=["https://cook.example/recipes"])}
    assert detect([english(0)], [url], custom) == [domain]


def test_three_of_the_users_keywords_settle_their_domain():
    custom = {"cooking": DomainRule(keywords=["小火", "olive oil", "翻炒", "simmer"])}
    texts = ["倒入 Olive Oil，小火翻炒。", "小火翻炒。", EXAMPLES[8][1] + "小火翻炒 simmer"]
    assert detect(texts, custom=custom) == ["cooking", "web", "cooking"]


@given(st.lists(st.lists(st.sampled_from(["a", "b", "河", "7", "42"]), max_size=12), max_size=4))
def test_keywords_are_counted_as_a_plain_search_counts_them(documents):
    phrases = {"a": 1, "a b": 2, "河 0 a": 4, "b b b": 8}

    def plain(words):
        words = ["0" if word.isdigit() else word for word in words]
        grams = Counter(
            " ".join(words[at : at + n]) for n in (1, 2, 3) for at in range(len(words) - n + 1)
        )
        return sum(weight * (min(grams[p], 3) + 1) / 2 for p, weight in phrases.items() if grams[p])

    units = split_units(pa.array([" ".join(words) for words in documents], TEXT))
    assert Keywords.of([phrases]).evidence(units)[:, 0].tolist() == list(map(plain, documents))


def test_code_in_a_crawl_gets_the_rules_for_code_and_a_declared_domain_wins(workspace):
    for name in ("crawl", "declared"):
        workspace.write(f"{name}.jsonl", [CODE, english(0)])
    sources = {"crawl": "crawl.jsonl", "declared": {"path": "declared.jsonl", "domain": "web"}}
    workspace.configure(sources=sources, dedup=False)
    assert ran(workspace.build())["scores"] == 1
    found = [(row["domain"], row["kept"]) for row in workspace.ledger("domain, kept")]
    assert found == [("code", True), ("web", True), ("web", False), ("web", True)]


def test_the_classifier_learns_declared_domains_and_stays_pinned(workspace):
    workspace.write("ads.jsonl", [chinese_spam(seed) for seed in range(150)])
    workspace.write("crawl/a.jsonl", [*bilingual(400), *map(chinese_spam, range(900, 903))])
    sources = {"ads": {"path": "ads.jsonl", "domain": "gambling"}, "crawl": "crawl"}
    workspace.configure(sources=sources, dedup=False)
    workspace.build()
    workspace.write("crawl/b.jsonl", [chinese_spam(1000), chinese(1000)])
    again = ran(workspace.build())
    assert ("models" in again, again["scores"]) == (False, 1)
    rows = workspace.query(
        "select domain from documents where source = 'crawl' order by file, record"
    )
    assert [row["domain"] for row in rows] == ["web"] * 400 + ["gambling"] * 4 + ["web"]
