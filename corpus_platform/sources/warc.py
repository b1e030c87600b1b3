"""WARC and WET. Requests and crawler logs are no documents, and do not enter the books."""

import re
from typing import Any

from fastwarc.warc import WarcRecord

from corpus_platform.sources.decoding import BLOCK_BYTES, Stream, decode
from corpus_platform.sources.limits import MAX_PAGE_BYTES
from corpus_platform.sources.records import LeftOut, Records, Unreadable
from corpus_platform.sources.settings import ReadSettings

_FIELDS = {
    "text/html": "html",
    "application/xhtml+xml": "html",
    "": "html",
    "text/plain": "text",
    "text/markdown": "text",
}
_KEPT_HEADERS = {
    "warc-identified-content-language": "identified_language",
    "warc-truncated": "truncated",
}
_NO_DOCUMENTS = ("warcinfo", "request", "metadata", "revisit", "continuation")
_MAX_HEADER_BYTES = 1 << 20
_VERSION = re.compile(rb"WARC/\d\.\d+\s*\n")
_LENGTH = re.compile(r"[0-9]{1,18}")
_CHARSET = re.compile(r"charset\W+([\w-]+)", re.IGNORECASE)
_NO_AI = re.compile(r"\bnoai\b", re.IGNORECASE)


def read_warc(stream: Stream, settings: ReadSettings) -> Records:
    """FastWARC's iterator is of no use here: it passes over whatever it cannot parse."""
    has_more, stray = _find_record(stream)
    if stray:
        yield 1, Unreadable("the file does not start with a WARC record", stray)
    number = 0
    while has_more:
        number += 1
        headers = _headers(stream)
        length = headers.get("content-length", "")
        size = int(length) if _LENGTH.fullmatch(length) else 0
        block = stream.read(size) if size <= MAX_PAGE_BYTES else b""
        if len(block) + _skip(stream, size - len(block)) < size or not stream.peek(1):
            raise EOFError("the last record is cut short")
        has_more, stray = _find_record(stream)
        if stray or not _LENGTH.fullmatch(length):
            yield number, Unreadable("its Content-Length is missing or wrong", size + stray)
        elif document := _read_record(headers, block, size, settings):
            yield number, document


def _find_record(stream: Stream) -> tuple[bool, int]:
    """Whether another record begins, and how many bytes that are not blank stand before it."""
    stray = 0
    while line := stream.readline(_MAX_HEADER_BYTES):
        if _VERSION.fullmatch(line):
            return True, stray
        stray += len(line.strip())
    if stray:
        raise EOFError("it does not end with a whole record")
    return False, 0


def _headers(stream: Stream) -> dict[str, str]:
    headers, size = {}, 0
    while not (line := stream.readline(_MAX_HEADER_BYTES)).isspace():
        if not line or (size := size + len(line)) > _MAX_HEADER_BYTES:
            raise EOFError("a record's header has no end")
        name, _, value = line.decode(errors="replace").partition(":")
        key = name.lower()
        # Either would be a second record's, if the rest of this one was lost.
        is_clash = key in headers and key in ("warc-type", "content-length")
        headers[key] = "" if is_clash else value.strip()
    return headers


def _skip(stream: Stream, size: int) -> int:
    left = size
    while left and (block := stream.read(min(left, BLOCK_BYTES))):
        left -= len(block)
    return size - left


def _read_record(headers: dict[str, str], block: bytes, size: int, settings: ReadSettings) -> Any:
    kind, url = headers.get("warc-type", "").lower(), headers.get("warc-target-uri", "").strip("<>")
    if kind in _NO_DOCUMENTS or (kind == "resource" and not url.startswith("http")):
        return None
    if kind not in ("response", "conversion", "resource"):
        return Unreadable("its WARC-Type is missing or unknown", size)
    if size > MAX_PAGE_BYTES:
        return Unreadable.over(MAX_PAGE_BYTES, size)
    known = {
        "id": headers.get("warc-record-id"),
        "url": url or None,
        "date": headers.get("warc-date"),
    }
    content_type = headers.get("content-type") or "text/plain"
    if content_type.lower().startswith("application/http"):
        response = _response(block)
        if isinstance(response, str):
            return LeftOut(response, size, **known)
        if isinstance(response, Unreadable):
            return response
        block, content_type = response
    field = _field_for(content_type)
    if not field or url.endswith("/robots.txt"):
        return LeftOut("not_text", size, **known)
    declared = _CHARSET.search(content_type)
    if (text := decode(block, settings.encoding, declared and declared[1])) is None:
        return LeftOut("not_text", size, **known)
    kept = {key: value for name, key in _KEPT_HEADERS.items() if (value := headers.get(name))}
    return {field: text, **known, **kept}


def _field_for(content_type: str) -> str | None:
    return _FIELDS.get(content_type.partition(";")[0].strip().lower())


def _response(block: bytes) -> tuple[bytes, str] | str | Unreadable:
    """The body and its type, or the reason to leave it out."""
    record = WarcRecord()
    record.set_bytes_content(block)
    record.is_http = True
    try:
        record.parse_http("all", quirks_mode=True)
        headers = record.http_headers
        content_type = headers.get("Content-Type") or ""
        if headers.status_code not in (200, 203):
            return "http_status"
        if _NO_AI.search(",".join(headers.get_multiple("X-Robots-Tag"))):
            return "noai"
        if not _field_for(content_type):
            return "not_text"
        body = record.reader.read(MAX_PAGE_BYTES + 1)
    except OSError, EOFError, ValueError:
        return Unreadable("the HTTP response cannot be decoded", len(block))
    if len(body) > MAX_PAGE_BYTES:
        return Unreadable.over(MAX_PAGE_BYTES, len(block))
    return body, content_type
