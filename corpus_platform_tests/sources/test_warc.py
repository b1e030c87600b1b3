import gzip

import pytest

from corpus_platform import CorpusError
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.sources.files import page, response, rows_of, texts_of, warc_record

TEXT = "朱镕基今天访问了上海，随后参观了浦东的几家工厂，并且同工人们进行了座谈。"
PLAIN = "Content-Type: text/plain"


def test_wet_headers_are_read_by_name_and_bodies_by_length(workspace):
    texts = ["Plain.", "中文和 English。", "Before\r\n\r\nWARC/1.0\r\nafter"]
    language = "WARC-Identified-Content-Language: zho,eng"
    records = [
        warc_record("warcinfo", b"about"),
        warc_record("conversion", texts[0].encode(), PLAIN),
        warc_record("conversion", texts[1].encode(), language, PLAIN),
        warc_record("conversion", texts[2].encode(), PLAIN),
    ]
    rows = rows_of(workspace, "a.wet.gz", b"".join(map(gzip.compress, records)))
    assert [row["text"] for row in rows] == texts
    assert (rows[1]["url"], rows[1]["date"]) == ("http://example.com/a", "2024-05-01T10:00:00Z")
    assert "zho,eng" in rows[1]["metadata"]


def test_responses_are_unchunked_unzipped_and_decoded(workspace):
    body = gzip.compress(page(TEXT).encode("gbk"))
    chunked = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body), body)
    codings = ("Transfer-Encoding: chunked", "Content-Encoding: gzip")
    records = [
        response(chunked, *codings, kind="text/html; charset=gb2312"),
        response(page(TEXT).encode("gbk"), kind="text/html; charset=ISO-8859-1"),
        response(page(TEXT).encode("gbk"), kind="text/html; charset=utf-8"),
    ]
    assert texts_of(workspace, "a.warc", b"".join(records)) == [TEXT] * 3


def test_what_is_no_document_or_says_noai_is_dropped_with_its_reason(workspace):
    html = page(bilingual(1)[0]).encode()
    records = [
        warc_record("request", b"GET / HTTP/1.1\r\n\r\n"),
        response(html),
        response(html, status="404 Not Found"),
        response(b"\x89PNG", kind="image/png"),
        response(html, "X-Robots-Tag: noimageai, NoAI"),
        response(page(TEXT, '<meta name="robots" content="index, noai">').encode()),
    ]
    rows = rows_of(workspace, "a.warc", b"".join(records))
    assert [row["raw_drop"] for row in rows] == [None, "http_status", "not_text", "noai", "noai"]
    assert [bool(row["text"]) for row in rows] == [True, False, False, False, False]


def test_a_response_that_expands_past_the_limit_costs_itself(workspace):
    bomb = response(gzip.compress(b"a" * (40 << 20), 1), "Content-Encoding: gzip")
    first, second = rows_of(workspace, "a.warc", bomb + response(page(TEXT).encode()))
    assert "over the limit of 32 MiB" in first["problem"]
    assert second["text"] == TEXT


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_warc_cut_inside_any_record_is_damaged(workspace, pack):
    first = pack(warc_record("conversion", b"one\n", PLAIN))
    for last in (warc_record("request", b"GET /\r\n\r\nx"), response(b"<p>two</p>\n<p>three</p>")):
        for size in range(1, len(pack(last)) - 4):
            with pytest.raises(CorpusError, match="is damaged"):
                rows_of(workspace, "a.warc", first + pack(last)[:size])


@pytest.mark.parametrize(
    ("sound", "damaged", "cause"),
    [
        (b"Length: 3", b"Length: 1", "Content-Length"),
        (b"Length: 3", b"Length: x", "Content-Length"),
        (b"Content-Length: 3\r\n", b"", "Content-Length"),
        (b"conversion", b"convers", "WARC-Type"),
        (b"WARC/1.0", b"WARX/1.0", "does not start with"),
    ],
)
def test_a_record_with_a_wrong_header_is_entered_and_costs_no_other(
    workspace, sound, damaged, cause
):
    first, second = (warc_record("conversion", text) for text in (b"one", b"two"))
    bad, good = rows_of(workspace, "a.wet", first.replace(sound, damaged) + second)
    assert cause in bad["problem"]
    assert good["text"] == "two"


def test_lines_may_end_without_a_carriage_return(workspace):
    content = (warc_record("conversion", b"one") + response(b"<p>two")).replace(b"\r\n", b"\n")
    assert texts_of(workspace, "a.warc", content.replace(b"Length: 50", b"Length: 47")) == [
        "one",
        "two",
    ]
