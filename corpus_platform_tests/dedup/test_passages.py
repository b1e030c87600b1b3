import random
import re
import unicodedata

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.dedup.sentences import OPENS_LINE, Sentences, sentences
from corpus_platform.text.spans import cut, span_lists
from corpus_platform_tests.prose import bilingual, chinese, english
from corpus_platform_tests.workspace import UNFILTERED, data_files, released_documents

PLAIN = UNFILTERED | {"quality": False}
PARAGRAPH = (
    "他推开门说：“雨停了！”院子里积了很深的水。孩子们还在屋里睡觉吗？"
    "她摇了摇头，指向远处的河岸。大家于是一起出发了。"
)


def split(*texts):
    found = Sentences.of(sentences(pa.array(texts, pa.large_string())))
    return [
        found.table[start:end] for start, end in zip(found.offsets, found.offsets[1:], strict=False)
    ]


def texts_after(workspace, texts, **recipe):
    return [
        row["text"] if row["kept"] else row["drop_reason"]
        for row in workspace.curate(texts, **PLAIN | recipe)
    ]


def test_sentences_end_at_stops_of_either_language_but_not_in_numbers_or_titles():
    expected = [
        "Dr. Li paid 3.5 at a.com, e.g. today.",
        '"Really?"',
        "他说：“好！”",
        "走吧……",
        "End",
    ]
    text = f"{expected[0]} {expected[1]}\n\n{expected[2]}{expected[3]}\n{expected[4]}"
    [found] = split(text)
    assert [text.encode()[own["start"] : own["end"]].decode() for own in found] == expected
    assert (found["flags"] & OPENS_LINE).tolist() == [1, 0, 1, 0, 1]


@given(st.lists(st.text("ab A.!。”中𠮷é\n`{"), min_size=1, max_size=4))
def test_sentences_cover_all_but_space_whatever_the_batch(texts):
    for text, found in zip(texts, split(*texts), strict=True):
        pieces = [text.encode()[own["start"] : own["end"]].decode() for own in found]
        assert "".join("".join(pieces).split()) == "".join(text.split())
        assert found.tolist() == split(text)[0].tolist()


@given(st.lists(st.text("aAbＢ1中国𠮷 ,—", min_size=1).filter(str.strip), min_size=2, max_size=30))
def test_a_hash_is_of_the_folded_letters_and_a_size_of_the_units(texts):
    letters = [re.sub(r"\W", "", unicodedata.normalize("NFKC", text).lower()) for text in texts]
    found = [own[0] for own in split(*texts)]
    hashes = [int(own["hash"]) for own in found]
    assert list(map(hashes.index, hashes)) == list(map(letters.index, letters))
    assert [own["size"] for own in found] == [
        3 * len(re.findall("[aAbＢ1]+", text)) + 2 * len(re.findall("[中国𠮷]", text))
        for text in texts
    ]


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 9), st.integers(1, 10))))
def test_cutting_removes_the_union_of_spans(spans):
    text = "abcdefghijklmnopqrst"
    rows, starts, sizes = (
        pa.array([span[n] for span in spans], pa.int64()).to_numpy() for n in range(3)
    )
    left = cut(pa.array([text] * 3), span_lists(3, rows, starts, starts + sizes)).to_pylist()
    gone = {(row, at) for row, start, size in spans for at in range(start, start + size)}
    assert left == [
        "".join(c for at, c in enumerate(text) if (row, at) not in gone) for row in range(3)
    ]


def test_fifty_copies_of_a_paragraph_leave_one_whole_copy_and_no_fragments(workspace):
    around = [(chinese(n), chinese(-n - 1)) for n in range(50)]
    found = texts_after(workspace, [before + PARAGRAPH + after for before, after in around])
    assert found == [PARAGRAPH.join(around[0]), *map("".join, around[1:])]


@pytest.mark.parametrize(
    ("layout", "left"),
    [
        ("{p}\n\n{a}", "{a}"),
        ("{a}\n\n{p}", "{a}"),
        ("{a}\n\n{p}\n\n{b}", "{a}\n\n{b}"),
        ("{a} {p}\n{b}", "{a}\n{b}"),
        ("{a}\n{p} {b}", "{a}\n{b}"),
        ("{a} Yes. {p} No. {b}", "{a} {b}"),
    ],
)
def test_a_cut_leaves_the_layout_around_it(workspace, layout, left):
    parts = {"p": english("pasted", 3), "a": english(1), "b": english(2)}
    first = f"{english(0)}\nYes. {parts['p']} No.\n{english(3)}"
    found = texts_after(workspace, [first, layout.format(**parts)])
    assert found == [first, left.format(**parts)]


def test_menus_and_footers_go_once_enough_pages_have_them(workspace):
    def pages(count):
        return [
            f"Home\nNews\nContact\n{text}\n首页 | 新闻 | 体育\n© 2024 Acme. All rights reserved."
            for text in bilingual(count)
        ]

    assert texts_after(workspace, pages(9)) == pages(9)
    assert texts_after(workspace, pages(10)) == [pages(1)[0], *bilingual(10)[1:]]
    assert texts_after(workspace, pages(10), dedup={"passages": False}) == pages(10)


def test_a_footer_joined_to_the_last_line_goes_and_a_fact_there_stays(workspace):
    footer, fact = "返回首页，查看更多精彩内容和相关报道。", "2007年6月公布为第七批文物保护单位。"
    texts = [chinese(n) + (footer, fact)[n % 2] for n in range(20)]
    expected = texts[:2] + [text.removesuffix(footer) for text in texts[2:]]
    assert texts_after(workspace, texts) == expected


def test_code_formulas_headings_and_short_replies_stay(workspace):
    common = [
        "```\nimport os\nprint(os.name)\nimport sys\nprint(sys.path)\n```",
        "$$ a^2 + b^2 = c^2 + 2 a b \\cos x $$",
        "Thank you very much.\nYou are welcome!\n好的，谢谢你。",
        "## Further reading on this and other subjects",
        "Chapter 1",
        "谢谢！没有问题了，再见！\n不客气！祝您生活愉快！再见！",
        "1\n2\n3\n4",
    ]
    texts = [
        "\n".join(f"{english((n, k), 3)}\n{part}" for k, part in enumerate(common))
        for n in range(12)
    ]
    assert texts_after(workspace, texts) == texts


@pytest.mark.parametrize("domain", ["code", "math", "law"])
def test_some_domains_keep_their_repeated_passages(workspace, domain):
    texts = [f"{english(n)}\n{english('shared', 3)}" for n in range(3)]
    assert (
        texts_after(workspace, texts, sources={"data": {"path": "data", "domain": domain}}) == texts
    )


def test_a_stub_is_dropped_and_the_books_count_the_cuts(workspace):
    first, second, third = (english(n) for n in range(3))
    texts = [f"{first}\n{second}", f"Read this:\n{first}", f"{third}\n{second}"]
    assert texts_after(workspace, texts) == [texts[0], "stub", third]
    release = workspace.build()
    assert {doc["text"] for doc in released_documents(release)} == {texts[0], third}
    assert release.report["funnel"]["bytes_out"] == len(texts[0] + third)
    assert release.report["duplicates"]["passages"] == {
        "documents": 1,
        "bytes": len(second) + 1,
        "stubs": 1,
    }


def test_a_survivor_that_copies_name_is_never_dropped_as_a_stub(workspace):
    texts = [f"{english(0)}\n{english(1)}", english(0), english(0)]
    assert texts_after(workspace, texts) == [*texts[:2], "exact_duplicate"]


def test_the_first_file_by_name_keeps_a_paragraph_however_the_work_is_ordered(workspace, tmp_path):
    for name in "abc":
        workspace.write(f"{name}.jsonl", [f"{chinese(name)}\n{PARAGRAPH}"])
    outputs = []
    for workers, order in ((1, "abc"), (2, "cba"), (7, "bca")):
        workspace.configure(sources={"data": [f"{name}.jsonl" for name in order]})
        release = workspace.build(workers=workers, store=tmp_path / order)
        outputs.append(data_files(release))
    assert outputs[0] == outputs[1] == outputs[2]
    texts = {doc["text"] for doc in released_documents(release)}
    assert texts == {f"{chinese('a')}\n{PARAGRAPH}", chinese("b"), chinese("c")}


@pytest.mark.parametrize("seed", range(3))
def test_every_paragraph_is_released_exactly_once(workspace, monkeypatch, seed):
    monkeypatch.setattr("corpus_platform.stages.circuit.TASK_BYTES", 2000)
    rng, pool = random.Random(seed), bilingual(40)
    texts = ["\n".join(rng.sample(pool, 3)) for _ in range(30)]
    found = texts_after(workspace, texts, dedup={"threshold": 1})
    lines = [line for text in found if text != "stub" for line in text.split("\n")]
    assert lines == list(dict.fromkeys("\n".join(texts).split("\n")))
