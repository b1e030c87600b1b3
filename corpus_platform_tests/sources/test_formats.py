import csv
import gzip
import io
import json

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_platform import CorpusError
from corpus_platform.sources import json_arrays
from corpus_platform.sources.dates import iso_date
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.sources.files import page, rows_of, texts_of
from corpus_platform_tests.workspace import jsonl

TEXTS = bilingual(12)
RECORDS = [{"id": n, "text": text} for n, text in enumerate(TEXTS)]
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


def table(rows, **dialect):
    csv.writer(file := io.StringIO(), **dialect).writerows(rows)
    return file.getvalue()


@pytest.mark.parametrize("encoding", SAMPLES)
@pytest.mark.parametrize("suffix", ["txt", "csv", "jsonl", "json"])
def test_text_in_any_encoding(workspace, encoding, suffix):
    text = SAMPLES[encoding]
    content = {
        "txt": text,
        "csv": table([["id", "text"], [1, text]]),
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


JSON_LAYOUTS = {
    "array": json.dumps(RECORDS),
    "a record per line": "[\n" + ",\n".join(map(json.dumps, RECORDS)) + ",\n]",
    "under a key": json.dumps({"RECORDS": RECORDS}, indent=4),
    "beside others": json.dumps({"tags": [{"n": 1}], "a": {"rows": RECORDS}, "total": 12}),
    "strings": json.dumps(TEXTS),
    "indented objects": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "lines": jsonl(RECORDS),
    "by id": json.dumps({f"doc{n}": {"text": text} for n, text in enumerate(TEXTS)}),
    **{how: pd.DataFrame(RECORDS).to_json(orient=how) for how in ("columns", "split", "table")},
}


@pytest.mark.parametrize("layout", JSON_LAYOUTS)
def test_json_in_any_layout(workspace, layout):
    assert texts_of(workspace, "a.json", JSON_LAYOUTS[layout]) == TEXTS


@settings(max_examples=25)
@given(st.lists(st.text(), min_size=1, max_size=8), st.integers(60, 200), st.booleans())
def test_json_is_the_same_wherever_the_buffer_ends(workspace, texts, size, is_ascii):
    records = [{"text": text, "n": [1.5e10, None]} for text in texts]
    content = json.dumps({"v": 1, "data": {"rows": records}}, ensure_ascii=is_ascii)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_arrays, "_SMALL", size)
        assert texts_of(workspace, "a.json", content) == texts


@pytest.mark.parametrize("copies", [1, 400])
def test_json_with_two_arrays_must_say_which(workspace, copies):
    content = json.dumps({"train": RECORDS * copies, "test": RECORDS[:1]})
    with pytest.raises(CorpusError, match=r"several arrays \(`train`, `test`\)"):
        rows_of(workspace, "a.json", content)
    assert texts_of(workspace, "a.json", content, records="test") == TEXTS[:1]
    assert texts_of(workspace, "a.json", content, records="train") == TEXTS * copies


def test_one_object_with_a_text_is_one_document(workspace):
    content = json.dumps({"comments": [{"text": "not this"}], "text": TEXTS[0]}, indent=1)
    assert texts_of(workspace, "a.json", content) == TEXTS[:1]


@pytest.mark.parametrize("cut", [1, 2, 30])
def test_a_cut_json_array_is_damaged(workspace, cut):
    with pytest.raises(CorpusError, match=r"damaged after record 1[12]"):
        rows_of(workspace, "a.json", json.dumps(RECORDS)[:-cut])


ROWS = [[n, f'{text}, "quoted";\tand\nmore'] for n, text in enumerate(TEXTS)]


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "top",
    [
        [["id", "text"]],
        [[" ID", "Text "], [], ["", ""]],
        [["Export of May, final"], ["Made on", "2024-05-01"], [], ["id", "text"]],
        [["My export", ""], ["number", "review"]],
        [],
    ],
    ids=["plain", "case", "titles", "unusual", "headerless"],
)
def test_csv_as_spreadsheets_save_it(workspace, delimiter, top):
    content = table([*top, *ROWS, ["", ""]], delimiter=delimiter)
    assert texts_of(workspace, "a.csv", content) == [text for _, text in ROWS]


def test_csv_with_one_column_keeps_its_commas(workspace):
    texts = ["One, two and three.", "Four, five and six."]
    assert texts_of(workspace, "a.csv", "\n".join(["text", *texts])) == texts


def test_tsv_without_quoting_keeps_its_quotes(workspace):
    texts = ['"Hello" he said', '"never closed', "plain", 'the "end"']
    content = "id\ttext\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts))
    assert texts_of(workspace, "a.tsv", content) == texts


def test_a_bad_row_costs_itself_and_a_cut_one_is_damage(workspace):
    rows = rows_of(workspace, "a.csv", 'id,text\n1,one\n2,two, unquoted\n3,"th\nree"\n4,four')
    assert [row["text"] for row in rows] == ["one", "", "th\nree", "four"]
    assert (rows[1]["record"], rows[3]["record"]) == (3, 6)
    assert "3 cells" in rows[1]["problem"]
    with pytest.raises(CorpusError, match="quote opened on line 3 is never closed"):
        rows_of(workspace, "a.csv", 'id,text\n1,one\n2,"cut here')


def test_prose_columns_are_read_and_named_when_none_is_called_text(workspace):
    rows = [["内科", "标题", TEXTS[n], TEXTS[n + 1]] for n in range(5)]
    workspace.write("data/a.csv", table([["department", "title", "ask", "answer"], *rows]))
    workspace.configure(rules=False, dedup=False)
    [check] = workspace.build().checks
    assert "`ask` + `answer` was read as the text" in check["message"]
    first = workspace.ledger()[0]
    assert first["text"] == f"{TEXTS[0]}\n\n{TEXTS[1]}"
    assert json.loads(first["metadata"]) == {"department": "内科"}


def test_the_title_is_joined_once(workspace):
    records = [{"title": "题", "text": text} for text in ("正文", "题\n正文")]
    assert texts_of(workspace, "a.jsonl", records, join_title=True) == ["题\n\n正文", "题\n正文"]


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow_files_and_streams(workspace, new):
    batch, sink = pa.RecordBatch.from_pylist(RECORDS), io.BytesIO()
    with new(sink, batch.schema) as writer:
        writer.write(batch)
    assert texts_of(workspace, "a.arrow.gz", gzip.compress(sink.getvalue())) == TEXTS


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


def test_noise_does_not_garble_the_ascii_around_it(workspace):
    [text] = texts_of(workspace, "a.txt", TEXTS[0].encode() + b"\xe3\x80" + b"\x82" * 1100)
    assert text.startswith(TEXTS[0])


def test_half_a_surrogate_pair_in_any_format_becomes_a_replacement(workspace):
    assert texts_of(workspace, "a.txt", b"a+2D0-b", encoding="utf-7") == ["a\ufffdb"]
    item = "<description>a&#55357;b&#x110000;c&#99999999999;d&#20013;</description>"
    feed = f"<rss><channel><item>{item}</item></channel></rss>"
    assert texts_of(workspace, "a.rss", feed) == ["a\ufffdb\ufffdc\ufffdd中"]


def test_a_table_keeps_rows_that_its_first_column_lacks(workspace):
    content = json.dumps({"id": {"0": 7}, "text": {"0": "one", "1": "two"}})
    assert texts_of(workspace, "a.json", content) == ["one", "two"]


def test_a_large_table_split_by_pandas(workspace, monkeypatch):
    monkeypatch.setattr(json_arrays, "_SMALL", 200)
    assert texts_of(workspace, "a.json", JSON_LAYOUTS["split"]) == TEXTS


def test_a_text_after_a_large_array_is_not_lost_silently(workspace, monkeypatch):
    monkeypatch.setattr(json_arrays, "_SMALL", 200)
    with pytest.raises(CorpusError, match="a text beside the large array `lines`"):
        rows_of(workspace, "a.json", json.dumps({"lines": TEXTS, "text": "whole"}))


def test_columns_of_one_name_are_both_kept_and_an_odd_value_costs_its_row(workspace):
    moments = pa.array([None, 0], pa.timestamp("s", "Mars"))
    batch = pa.record_batch([["one", "two"], ["uno", "dos"], moments], ["text", "text", "seen"])
    with pa.ipc.new_stream(sink := io.BytesIO(), batch.schema) as writer:
        writer.write(batch)
    good, bad = rows_of(workspace, "a.arrow", sink.getvalue())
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
