import re
import unicodedata

import ftfy
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.cleaning import mojibake
from corpus_platform.cleaning.clean import clean
from corpus_platform.cleaning.settings import Change, CleaningSettings

PYTHON = 'def f(x):\n    if x:\n\t\treturn "<b>a</b>  &amp;"  \n\n\n\n    y  =  [1]\n'


def cleaned(text, all_code=False, **settings):
    batch = pa.array(["before", text, "after"], pa.large_string())[1:2]
    return clean(batch, CleaningSettings(**settings), all_code=all_code).texts[0].as_py()


@pytest.mark.parametrize(
    "text",
    [
        "你好，世界！面积是10²米（约）……x₁ ①",
        "if a < b and c > d, then vector<int> v holds x<y",
        "Use the <div> element, or <b> for bold.",
        'In HTML, <a href="/x">this</a> is a link.',
        "模型用 <|endoftext|> 分隔文档，<s>删除线</s>。",
        "می\u200cخواهم 👩\u200d💻",
        "See ?a=1&copy=2 and R&D; also &notanentity;",
        "Write `<b>x</b>` or `&amp;` and $a <b>c</b> d$.",
        "Intro\n\n```\n<p>a  b</p>  \n\n\n\n\nend\n```\n\nOutro",
        "第一段。\n\u3000\u3000第二段，涓涓细流。 ×“引文”",
        "# Title\n\n- **bold** item\n  - nested\n\n| a  | b |",
        "Être à côté, ÀÉÈÊ naïve São Paulo",
        PYTHON,
    ],
)
def test_good_text_code_and_mathematics_stay(text):
    assert cleaned(text) == text


@pytest.mark.parametrize(
    ("dirty", "right"),
    [
        ("\ufeffa\u200bb\x00c\xadd", "abcd"),
        ("a\r\nb\rc\u2028d", "a\nb\nc\nd"),
        ("  a \xa0 b \u3000\n\n\n\n\nc\n", "a b\n\n\nc"),
        ("e\u200b\u0301", "é"),
        ("\x1b[31mred\x1b[0m", "red"),
        ("<script>var a=1;</script><p>正文</p>", "正文"),
        ("<p>one</p><p>two<br>three</p><!-- x -->", "one\ntwo\nthree"),
        ('a <a href="x.html">link</a> &amp;amp; &#20013;&nbsp;&lt;b&gt;', "a link & 中 <b>"),
        ("<html>\n    <body>\n    <p>Hi</p>\n    </body>\n</html>", "Hi"),
        ("itâ€™s a cafÃ©", "it’s a café"),
        ("中文内容".encode().decode("latin-1"), "中文内容"),
        ("你好，今天下雨了。".encode("gbk").decode("latin-1"), "你好，今天下雨了。"),
        ("说：" + " " + "你好世界".encode().decode("gbk"), "说： 你好世界"),
    ],
)
def test_dirt_goes(dirty, right):
    assert cleaned(dirty) == right


@given(
    st.lists(st.sampled_from(["Ã©", "â€™", "Ã ", "é", "中", "x", "plain words " * 3]), max_size=9)
)
def test_mojibake_among_long_plain_runs_is_repaired_as_ftfy_would(parts):
    line = "itâ€™s" + "".join(parts)
    assert mojibake.repair(line) == ftfy.fix_encoding(line)


def test_declared_code_loses_only_carriage_returns_and_invisible_characters():
    assert cleaned("\ufeff<p>a  &amp; b</p> \r\n", all_code=True) == "<p>a  &amp; b</p> \n"


@pytest.mark.parametrize(
    ("settings", "text", "right"),
    [
        ({"unicode": "nfkc"}, "10²，Ａ", "102,A"),
        ({"fold": ["width"]}, "Ａ１，", "A1，"),
        ({"fold": ["punctuation"]}, "“好”，。", '"好",.'),
        ({"remove_joiners": True}, "a\u200cb", "ab"),
        ({"markdown": True}, "# T\n**b** [x](http://a.b) 2*3*4 `**c**`", "T\nb x 2*3*4 `**c**`"),
        (
            {"sentences": {"min_chars": 6}},
            "Ok. Pi is 3.14 here. 好。这句话足够长了。",
            "Pi is 3.14 here. 这句话足够长了。",
        ),
        (
            {"sentences": {"repeated": True, "meaningless": True}},
            "下雨了。哈哈哈哈！下雨了。走吧。",
            "下雨了。走吧。",
        ),
    ],
)
def test_settings(settings, text, right):
    assert cleaned(text, **settings) == right


def test_changes_are_recorded():
    result = clean(
        pa.array(["fine", "a\r\n&amp;"], pa.large_string()), CleaningSettings(), all_code=False
    )
    assert result.changes.tolist() == [0, Change.LINE_ENDS | Change.HTML]


@given(st.text(st.sampled_from("a中 \xa0\u3000\r\n\x00\u200b\u0301e")))
def test_the_kernel_agrees_with_plain_python(text):
    lines = re.sub("[\x00\u200b]", "", re.sub("\r\n?", "\n", text)).split("\n")
    tidied = []
    for line in (line.rstrip(" \xa0\u3000") for line in lines):
        body = line.lstrip(" ")
        indent = line[: len(line) - len(body)]
        if len(indent) < 4:
            line = indent * any(tidied) + re.sub("[ \xa0]+", " ", body)
        tidied.append(line)
    expected = re.sub("\n{4,}", "\n\n\n", "\n".join(tidied)).strip("\n")
    assert cleaned(text) == unicodedata.normalize("NFC", expected)


@given(st.text(st.sampled_from("<>/pb&;#`$Ã©\x80 \n") | st.characters(codec="utf-8")))
def test_any_text_comes_out_valid_and_visible(text):
    result = cleaned(text, markdown=True)
    assert unicodedata.is_normalized("NFC", result)
    assert {char for char in result if unicodedata.category(char) == "Cc"} <= {"\n", "\t"}


@pytest.mark.parametrize(
    "fragment", ["<", "a.", "<a ", "<!--", "<script>", "🙂", "1", "$", "[", "Ö", "`"]
)
def test_a_megabyte_of_one_fragment_comes_through(fragment):
    text = fragment * (1_000_000 // len(fragment)) + "x"
    assert cleaned(f"&amp;\n{text}", markdown=True) == f"&\n{text}"
