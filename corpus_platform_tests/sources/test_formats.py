import gzip
import json

import pyarrow as pa
import pytest

from corpus_platform import CorpusError
from corpus_platform.sources.dates import iso_date
from corpus_platform_tests.prose import bilingual, chinese
from corpus_platform_tests.sources.files import arrow, page, rows_of, texts_of

TEXTS = bilingual(12)
CHINESE = chinese(0, 2)
RECORDS = [{"id": n, "text": text} for n, text in enumerate(TEXTS)]


def test_the_title_is_joined_once(workspace):
    records = [{"title": "题", "text": text} for text in ("正文", "题\n正文")]
    assert texts_of(workspace, "a.jsonl", records, join_title=True) == ["题\n\n正文", "题\n正文"]


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow_files_and_streams(workspace, new):
    content = arrow(pa.Table.from_pylist(RECORDS), new)
    assert texts_of(workspace, "a.arrow.gz", gzip.compress(content)) == TEXTS


@pytest.mark.parametrize(
    ("split_on", "texts"),
    [(None, ["a\nb\n\n\nc"]), ("lines", ["a", "b", "c"]), ("blank_lines", ["a\nb", "c"])],
)
def test_a_text_file_is_one_document_unless_split(workspace, split_on, texts):
    assert texts_of(workspace, "a.md", "a\r\nb\r\n\r\n\r\nc", split_on=split_on) == texts


def test_subtitles_lose_their_timings(workspace):
    cues = "1\n00:00:01,000 --> 00:00:02,000\n<i>One</i>\n\n2\n00:00:03,000 --> 00:00:04,000\n42\n"
    assert texts_of(workspace, "a.srt", cues) == ["One\n42"]


def test_a_feed_gives_its_entries(workspace):
    feed = (
        '<?xml version="1.0" encoding="gb2312"?><rss version="2.0"><channel><item><title>雨</title>'
        "<link>http://example.com/1</link><pubDate>Tue, 27 Dec 2005 01:08:26 +0000</pubDate>"
        f"<description><![CDATA[<p>{CHINESE}</p>]]></description></item></channel></rss>"
    ).encode("gb18030")
    [row] = rows_of(workspace, "a.xml", feed)
    assert (row["text"], row["date"]) == (f"雨\n\n{CHINESE}", "2005-12-27")
    with pytest.raises(CorpusError, match="damaged"):
        rows_of(workspace, "a.xml", feed[:-30])


def test_a_field_of_html_gives_its_main_text(workspace):
    [row] = rows_of(workspace, "a.jsonl", [{"html": page(CHINESE)}])
    assert (row["text"], row["title"]) == (CHINESE, "A title")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"Rar!\x1a\x07", "RAR"),
        (b"%PDF-1.7", "PDF"),
        (b"version https://git-lfs.x", "git lfs pull"),
    ],
)
def test_a_format_that_cannot_be_read_is_named(workspace, content, cause):
    with pytest.raises(CorpusError, match=cause):
        rows_of(workspace, "a.jsonl", content)


@pytest.mark.parametrize(
    "written",
    [
        "2024/5/31",
        "2024-05-31 9:00",
        "2024年5月31日",
        "20240531",
        "45443",
        "31.05.2024",
        "5/31/24",
        "May 31, 2024",
        "1717113600000",
    ],
)
def test_dates_in_any_spelling(written):
    assert iso_date(written, None)[:10] == "2024-05-31"


def test_a_plug_in_reads_a_format_of_its_own(workspace):
    workspace.write(
        "mine.py",
        "from corpus_platform import Reader\n"
        "class Pieces(Reader):\n"
        "    mark: str\n"
        "    def read(self, stream, name):\n"
        "        return ({'text': t} for t in stream.read().decode().split(self.mark))\n",
    )
    workspace.write("data/a.odd", gzip.compress("%%".join(TEXTS).encode()))
    source = {"path": "data", "reader": {"use": "mine:Pieces", "mark": "%%"}}
    workspace.configure(sources={"data": source})
    workspace.build()
    assert [row["text"] for row in workspace.ledger()] == TEXTS
    with pytest.raises(CorpusError, match=r"a\.odd: the reader mine:Pieces failed: ValueError"):
        workspace.build({"sources.data.reader.mark": ""})


def test_half_a_surrogate_pair_in_any_format_becomes_a_replacement(workspace):
    assert texts_of(workspace, "a.txt", b"a+2D0-b", encoding="utf-7") == ["a\ufffdb"]
    item = "<description>a&#55357;b&#x110000;c&#99999999999;d&#20013;</description>"
    feed = f"<rss><channel><item>{item}</item></channel></rss>"
    assert texts_of(workspace, "a.rss", feed) == ["a\ufffdb\ufffdc\ufffdd中"]


def test_columns_of_one_name_are_both_kept_and_an_odd_value_costs_its_row(workspace):
    moments = pa.array([None, 0], pa.timestamp("s", "Mars"))
    columns = pa.table([["one", "two"], ["uno", "dos"], moments], ["text", "text", "seen"])
    good, bad = rows_of(workspace, "a.arrow", arrow(columns))
    assert (good["text"], json.loads(good["metadata"])["text 2"]) == ("one", "uno")
    assert "Mars" in bad["problem"]


def test_a_second_text_field_stays_in_the_metadata(workspace):
    rows = rows_of(workspace, "a.jsonl", [{"content": "一"}, {"content": "二", "text": "two"}])
    assert [(row["text"], row["metadata"]) for row in rows] == [
        ("一", None),
        ("two", '{"content":"二"}'),
    ]


def test_input_that_would_take_hours_is_refused(workspace):
    [row] = rows_of(workspace, "a.html", "<b>" * 100_000 + "</i>" * 100_000)
    assert row["problem"] == "the record is nested too deeply"
    with pytest.raises(CorpusError, match="quotes are never closed"):
        rows_of(workspace, "a.tsv", "id\ttext\n" + 'a"\t"\n' * 100_000)
