import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.sources.html import main_text
from corpus_platform_tests.prose import chinese, english

MENU = "".join(f'<li><a href="/{n}">Menu 栏目 {n}</a></li>' for n in range(12))


def page(content, after="", head=""):
    return (
        f"<html><head><title>Rivers 河流 | Site</title>{head}</head><body>"
        f'<div><ul class="menu">{MENU}</ul></div><h1>Rivers 河流</h1><div>{content}</div>{after}'
        '<div class="footer">Copyright 2020 版权所有</div></body></html>'
    )


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


def text_of(html):
    return main_text(html, fast=False).text


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize("write", [chinese, english])
def test_both_languages_keep_their_paragraphs_and_lose_the_menu(write, fast):
    texts = [write(seed, 5) for seed in range(3)]
    head = '<meta name="ROBOTS" content="NoAI, noindex">'
    found = main_text(page(paragraphs(texts), head=head), fast=fast)
    assert "\n\n".join(texts) in found.text
    assert "Menu" not in found.text and "Copyright" not in found.text
    assert (found.title, found.robots) == ("Rivers 河流 | Site", {"noai", "noindex"})


def test_a_short_article_outweighs_longer_comments_teasers_and_sidebars():
    article = [english(0, 3), english(1, 3)]
    teasers = "".join(
        f'<li><a href="/{n}">{english(n, 1)}</a><p>{english(n + 50, 2)}</p></li>' for n in range(8)
    )
    long = paragraphs(english(n) for n in range(2, 5))
    after = f'<div id="comments">{long}</div><ul>{teasers}</ul><aside>{long}</aside>'
    inside = '<div class="share-bar">Send this to a friend.</div><script>var a;</script>'
    assert text_of(page(paragraphs(article) + inside, after)) == "\n\n".join(article)


def test_every_post_of_a_thread_is_kept():
    posts = [chinese(0, 12), chinese(1, 1), chinese(2, 2)]
    thread = "".join(
        f'<div><div>user{n} 2020-1-1</div><div class="msg">{post}</div></div>'
        for n, post in enumerate(posts)
    )
    assert text_of(page(thread)) == "\n\n".join(posts)


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        (
            '<pre><code>if a &lt; b:\n    <span class="comment"># x</span>\n\n'
            "    c()\n</code></pre>",
            "```\nif a < b:\n    # x\n\n    c()\n```",
        ),
        ("<p>Use <code>&lt;div&gt;</code>\n  here.</p>", "Use `<div>` here."),
        (
            "<p>10<sup>3</sup> H<sub>2</sub>O x<sup>-1</sup> 1<sup>st</sup></p>",
            "10^3 H_2O x^{-1} 1st",
        ),
        ('<p>So <script type="math/tex">a<b</script>.</p>', "So $a<b$."),
        ('<p><math display="block" alttext="x^2"><mi>x</mi></math></p>', "$$x^2$$"),
        ('<p>So <img class="latex" alt="\\pi"> and \\(y\\).</p>', "So $\\pi$ and \\(y\\)."),
        (
            '<p><span class="katex"><math><semantics><mi>y</mi><annotation encoding="application/'
            'x-tex">y_1</annotation></semantics></math>'
            '<span class="katex-html">y1</span></span></p>',
            "$y_1$",
        ),
        ("<ul><li>one</li><li>two</li></ul>", "- one\n- two"),
        ("<table><tr><th>a<th>b<tr><td>1<td>2</table>", "a | b\n1 | 2"),
        ("<p>床前明月光，<br>疑是<b>地上</b>霜。</p>", "床前明月光，\n疑是地上霜。"),
    ],
)
def test_code_formulas_lists_and_tables_keep_their_shape(markup, text):
    html = page(f"<p>{english(0)}</p>{markup}<p>{english(1)}</p>")
    assert text_of(html) == f"{english(0)}\n\n{text}\n\n{english(1)}"


@pytest.mark.parametrize("fast", [False, True])
@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("", ""),
        ("<!-- x -->", ""),
        ("你好", "你好"),
        ("<h1>Hi</h1>", "Hi"),
        ("<a href=x>Go</a>", "Go"),
    ],
)
def test_a_tiny_page_gives_what_it_has(html, text, fast):
    assert main_text(html, fast=fast).text == text


def test_a_declared_encoding_does_not_apply_to_decoded_text():
    assert text_of('<?xml encoding="gbk"?><meta charset="gbk"><p>你好。</p>') == "你好。"


@pytest.mark.parametrize("noise", ["<div>" * 20_000, "<font>" * 20_000, "</body></html>", "\0"])
def test_text_after_broken_markup_is_kept(noise):
    for fast in (False, True):
        assert english(0) in main_text(f"<body>{noise}<p>{english(0)}</p>", fast=fast).text


def test_a_tag_with_thousands_of_attributes_takes_the_way_that_is_linear():
    def by_both(count):
        attributes = " ".join(f'a{number}="x y"' for number in range(count))
        html = f"<p {attributes}>Call <code>f</code>.</p>"
        return {main_text(html, fast=fast).text for fast in (False, True)}

    assert by_both(900) == {"Call `f`.", "Call f."}
    assert by_both(5000) == {"Call `f`."}


TAGS = "p div pre code sup a li td br math script h1 nav title span".split()
MARKUP = [f"<{slash}{tag}>" for tag in TAGS for slash in ("", "/")]


@given(st.lists(st.sampled_from([*MARKUP, "<a href=x>", "<b hidden>", "文字。", " "]), max_size=30))
def test_any_markup_gives_no_more_text_than_it_holds(pieces):
    assert text_of("".join(pieces)).count("文") <= pieces.count("文字。")
