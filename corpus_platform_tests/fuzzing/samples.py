"""A sound file of each format, and the tokens of its grammar."""

import bz2
import csv
import gzip
import io
import json
import lzma
import tarfile
import zipfile
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from corpus_platform_tests.prose import chinese, english
from corpus_platform_tests.sources.files import (
    arrow,
    parquet,
    response,
    tarred,
    warc_record,
    zipped,
)
from corpus_platform_tests.workspace import jsonl

MARKS = [f"mark{n}z" for n in range(6)]
TEXTS = [f"{(english, chinese)[n % 2](n, 1)} {mark}." for n, mark in enumerate(MARKS)]
RECORDS = [
    {"id": n, "text": text, "date": "2024/5/31", "meta": {"url": "http://example.com/", "n": [1.5]}}
    for n, text in enumerate(TEXTS)
]


def tokens(words, *others):
    return [
        *words.encode().split(),
        *others,
        b" ",
        b"\n",
        b"\r",
        b"\t",
        b"\xef\xbb\xbf",
        b"\xe4\xb8",
    ]


JSON = tokens(
    r"""{ } [ ] , : " \ \" \\ \u \ud83d \ude00 \u0000 \/ null true NaN 1e999 -0 {} [] [[]] [{}] ""
    "text" "text": "text":"a", "html":"<p>x", "id": "title": "date": "meta": "columns": "data":
    "split":"test", {"a": {"text": "0": 中 \u4e2d"""
)
CSV = tokens('" "" , ; | ," ", text id, sep=" sep=; 中', b"\r\n", b"\x1a", b"\x1f")
HTML = tokens(
    """< > </ <p> </p> <div> </div> <pre> </pre> <code> </code> <sup> </sup> <li> <td> <table> <br>
    <h1> <title> </title> <nav> <script> </script> <math> </math> <svg> <template> <frameset> <b>
    </body> <!-- --> <![CDATA[ ]]> <!DOCTYPE <? &#0; &#xD800; &#x110000; &#99999999999; & 文字。 a.
    <item> </item> <entry> <title/> <a/> <link> <content> <description> <author> <pubDate> <rss>""",
    *(b"<a href=x>", b"<div class=a>", b"<p class=menu>", b"<meta name=robots content>"),
    *(b"<meta charset=utf-7>", b"<meta charset=utf-16>", b"<img class=tex alt=x>", b"<b hidden>"),
    *(b'<content type="xhtml">', b'<content mode="base64">', b'<!DOCTYPE a [<!ENTITY b "c">]>'),
)
WARC = tokens(
    "WARC/1.0 : ; charset=gbk charset=utf-7 charset=hex response resource chunked br 200 HTTP/1.1",
    *(b"\r\n", b"\r\n\r\n", b"Content-Length: 5\r\n", b"Content-Encoding: gzip\r\n"),
)
PLAIN = tokens(
    '1 00:00:01,000 --> WEBVTT <i> 中 a {"a": +AGE- ~{', b"\x1b$B", b"\xff\xfe", b" --> "
)


class Sample(NamedTuple):
    content: bytes
    tokens: list = PLAIN
    shows: str = ""
    """`marks`: each one left in the file is read. `damage`: a checksum covers all the text."""


_LEAVES = [None, True, 0, -1.5, 1e308, 10**30, "", " ", "\ud800", "<p>x", "1/2/3", "A", *TEXTS[:2]]


def any_json(rng, keys):
    def value(depth):
        inner = (value(depth - 1) for _ in range(rng.randrange(4)))
        match rng.randrange(4) if depth else 0:
            case 0:
                return rng.choice(_LEAVES)
            case 1:
                return list(inner)
        return {rng.choice(keys): own for own in inner}

    # On either side of the limits of the parser, the writer and Python.
    depth = rng.choice([1] * 10 + [250, 900, 1020])
    return json.dumps(value(3)).replace("[]", "[" * depth + "]" * depth)


def _delimited(delimiter):
    rows = [["id", "text"], *enumerate(TEXTS), [6, 'two\nlines, "quoted"']]
    csv.writer(file := io.StringIO(), delimiter=delimiter).writerows(rows)
    return file.getvalue()


def _each(template):
    return "".join(template.format(text) for text in TEXTS)


def _tar_of_long_names(kind):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w", format=kind) as archive:
        member = tarfile.TarInfo("长" * 50 + ".jsonl")
        member.size = len(_LINES)
        archive.addfile(member, io.BytesIO(_LINES))
    return file.getvalue().rstrip(b"\0") + bytes(1536)


_LINES, _TABLE, _FRAME = jsonl(RECORDS), pa.Table.from_pylist(RECORDS), pd.DataFrame(RECORDS)
_PAGE = (
    "<html><head><title>Rivers | Site</title></head><body><nav><a href=/>Home</a></nav>"
    f"<h1>Rivers</h1><div class=post>{_each('<p>{}</p>')}<pre>a &lt; b</pre></div></body></html>"
)
_ITEMS = _each("<item><title>T</title><guid>1</guid><description>{}</description></item>")
_ENTRIES = _each('<entry><updated>2024-05-31</updated><content type="html">{}</content></entry>')
_CHUNKED = b"%x\r\n%b\r\n0\r\n\r\n" % (len(body := gzip.compress(_PAGE.encode(), mtime=0)), body)
_MEMBERS = {"a.jsonl": _LINES, "b.txt": TEXTS[0].encode()}

SAMPLES = {
    "a.jsonl": Sample(_LINES, JSON, "marks"),
    "escaped.jsonl": Sample("\n".join(map(json.dumps, RECORDS)).encode(), JSON, "marks"),
    "gb18030.jsonl": Sample(_LINES.decode().encode("gb18030"), JSON),
    "utf-16.jsonl": Sample(_LINES.decode().encode("utf-16"), JSON),
    "array.json": Sample(json.dumps(RECORDS, indent=1).encode(), JSON, "marks"),
    "key.json": Sample(json.dumps({"n": 6, "a": {"rows": RECORDS}}).encode(), JSON, "marks"),
    **{
        f"{how}.json": Sample(_FRAME.to_json(orient=how).encode(), JSON, "marks")
        for how in ("columns", "index", "split")
    },
    "a.csv": Sample(_delimited(",").encode(), CSV, "marks"),
    "a.tsv": Sample(_delimited("\t").encode(), CSV, "marks"),
    "utf-16.csv": Sample(_delimited(";").encode("utf-16"), CSV),
    "a.txt": Sample(_each("{}\n\n").encode(), PLAIN, "marks"),
    "big5.txt": Sample("會議改到下週舉行，請大家準時出席。".encode("big5")),
    "a.srt": Sample(_each("1\n00:00:01,000 --> 00:00:02,000\n{}\n\n").encode()),
    "a.html": Sample(_PAGE.encode(), HTML),
    "a.xml": Sample(f"<?xml version='1.0'?><all>{_each('<d>{}<br/></d>')}</all>".encode(), HTML),
    "a.rss": Sample(f"<rss version='2.0'><channel>{_ITEMS}</channel></rss>".encode(), HTML),
    "a.atom": Sample(f"<feed xmlns='http://www.w3.org/2005/Atom'>{_ENTRIES}</feed>".encode(), HTML),
    "a.wet": Sample(b"".join(warc_record("conversion", t.encode()) for t in TEXTS), WARC, "marks"),
    "a.warc": Sample(
        response(_PAGE.encode(), kind="text/html; charset=utf-8")
        + response(_CHUNKED, "Transfer-Encoding: chunked", "Content-Encoding: gzip"),
        WARC,
    ),
    "a.parquet": Sample(parquet(_TABLE, row_group_size=4, compression="none")),
    "checked.parquet": Sample(parquet(_TABLE.select(["text"]), write_page_checksum=True)),
    "stream.arrow": Sample(arrow(_TABLE)),
    "file.arrow": Sample(arrow(_TABLE, pa.ipc.new_file)),
    "a.jsonl.gz": Sample(gzip.compress(_LINES, mtime=0), shows="damage"),
    "a.jsonl.bz2": Sample(bz2.compress(_LINES), shows="damage"),
    "a.jsonl.xz": Sample(lzma.compress(_LINES), shows="damage"),
    "a.jsonl.zst": Sample(pa.compress(_LINES, "zstd", asbytes=True)),
    "a.jsonl.lz4": Sample(pa.compress(_LINES, "lz4", asbytes=True)),
    "a.zip": Sample(zipped(_MEMBERS), shows="damage"),
    "zstd.zip": Sample(zipped(_MEMBERS, zipfile.ZIP_ZSTANDARD), shows="damage"),
    "a.tar": Sample(tarred(_MEMBERS)[:4096]),
    "pax.tar": Sample(_tar_of_long_names(tarfile.PAX_FORMAT)),
    "gnu.tar": Sample(_tar_of_long_names(tarfile.GNU_FORMAT)),
}
