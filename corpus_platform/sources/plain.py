"""Files that are text rather than records: prose, subtitles, pages and feeds."""

import io
import re
from collections.abc import Iterator
from html import unescape
from itertools import islice
from typing import Any

from corpus_platform.sources.decoding import (
    BLOCK_BYTES,
    Stream,
    as_utf8,
    blocks_of,
    decode,
    is_held,
)
from corpus_platform.sources.limits import MAX_PAGE_BYTES, MAX_RECORD_BYTES
from corpus_platform.sources.records import Records, Unreadable
from corpus_platform.sources.settings import Format, ReadSettings

_CUE = re.compile(r"^(?:WEBVTT.*|(?:\d+ *\n)?[\d:.,]{5,15} +--> .*)\n|</?[ibu]>", re.MULTILINE)
_FEED = re.compile(r"<(rss|feed|rdf:RDF)\b")
_PAGE = re.compile(r"<(!doctype html|html)\b", re.IGNORECASE)
_REFERENCE = re.compile(r"&#(?:[0-9]{5,}|[xX][0-9a-fA-F]{4,});?")
_CDATA = re.compile(r"<!\[CDATA\[|\]\]>")
_TAG = re.compile(r"<(/?)[A-Za-z][^<>]*>")


def read_plain(stream: Stream, kind: Format, settings: ReadSettings) -> Records:
    if kind == "text" and settings.split_on:
        yield from _split(as_utf8(stream, settings.encoding), settings.split_on == "lines")
        return
    limit = MAX_PAGE_BYTES if kind in ("html", "xml") else MAX_RECORD_BYTES
    data = stream.read() if is_held(stream) else _up_to(stream, limit)
    if len(data) > limit:
        size = len(data) + sum(map(len, blocks_of(stream)))
        yield 1, Unreadable.over(limit, size, "; set `split_on`" if kind == "text" else "")
    elif (text := decode(data, settings.encoding)) is None:
        yield 1, Unreadable("the file is not text", len(data))
    elif text:
        text = text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
        yield from enumerate(_documents(text, kind), 1)


def _up_to(stream: Stream, limit: int) -> bytes:
    """More than `limit` bytes, if it has them. `read(limit)` would first allocate as many."""
    return b"".join(islice(blocks_of(stream), limit // BLOCK_BYTES + 1))


def _documents(text: str, kind: Format) -> Iterator[dict[str, Any]]:
    if kind == "xml" and _FEED.search(text, 0, 4096):
        yield from _entries(text)
    elif kind == "html" or (kind == "xml" and _PAGE.search(text, 0, 4096)):
        yield {"html": text}
    elif kind == "xml":
        yield {"text": _all_text(_TAG.sub(r"<\1div>", _CDATA.sub("", text)))}
    elif kind == "subtitles":
        yield {"text": "\n".join(filter(str.strip, _CUE.sub("", text).split("\n")))}
    else:
        yield {"text": text.rstrip()}


def _split(stream: Stream, by_line: bool) -> Records:
    file = io.TextIOWrapper(stream, "utf-8", "replace")
    held, size, start = list[str](), 0, 0
    for number, line in enumerate(iter(lambda: file.readline(MAX_RECORD_BYTES), ""), 1):
        if not (is_blank := line.isspace()):
            start, size = start or number, size + len(line)
            held += [line] if size < MAX_RECORD_BYTES else []
        if start and (is_blank or (by_line and line.endswith("\n"))):
            yield start, _paragraph(held, size)
            held, size, start = [], 0, 0
    if start:
        yield start, _paragraph(held, size)


def _paragraph(lines: list[str], size: int) -> dict[str, str] | Unreadable:
    if size >= MAX_RECORD_BYTES:
        return Unreadable.over(MAX_RECORD_BYTES, size)
    return {"text": "".join(lines).removesuffix("\n")}


def _entries(text: str) -> Iterator[dict[str, Any]]:
    """An entry's title is part of its text, as a page's heading is."""
    import feedparser

    # Given a string, the parser would open it as a file or a URL.
    feed = feedparser.parse(
        io.BytesIO(_REFERENCE.sub(_sound_reference, text).encode()),
        response_headers={"content-type": "application/xml; charset=utf-8"},
        resolve_relative_uris=False,
        sanitize_html=False,
    )
    for entry in feed.entries or [feed.feed]:
        bodies = [part.get("value", "") for part in entry.get("content", [])]
        body = max([*bodies, entry.get("summary") or entry.get("subtitle", "")], key=len)
        title = _all_text(entry.get("title", ""))
        yield {
            "text": "\n\n".join(filter(None, (title, _all_text(body)))),
            "id": entry.get("id"),
            "url": entry.get("link"),
            "title": title,
            "date": entry.get("published") or dict.get(entry, "updated"),
        }
    if feed.bozo and not re.search(r"</(rss|feed|rdf:RDF)\s*>", text):
        raise EOFError("the feed has no closing tag")


def _sound_reference(found: re.Match[str]) -> str:
    """The feed parser fails on a number that is no character."""
    return "\ufffd" if len(found[0]) > 12 or unescape(found[0]) == "\ufffd" else found[0]


def _all_text(html: str) -> str:
    from resiliparse.extract.html2text import extract_plain_text

    markup = html if _TAG.search(html) else html.replace("\n", "<br>")
    return str(extract_plain_text(markup, list_bullets=False, alt_texts=False)).strip()
