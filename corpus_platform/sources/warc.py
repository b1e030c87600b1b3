"""WARC and WET. Requests and crawler logs are no documents, and do not enter the books."""

import re
from typing import Any

from fastwarc.warc import ArchiveIterator, WarcRecord

from corpus_platform.sources.decoding import Stream, decode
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
_CHARSET = re.compile(r"charset\W+([\w-]+)", re.IGNORECASE)
_NO_AI = re.compile(r"\bnoai\b", re.IGNORECASE)


class _Source:
    """Keeps what the parser would hide: the stream's own errors, and how the file ends."""

    def __init__(self, stream: Stream) -> None:
        self._stream, self._position = stream, 0
        self.error: Exception | None = None
        self.tail = b""

    def read(self, size: int = -1) -> bytes:
        try:
            data = self._stream.read1(size)
        except Exception as error:
            self.error, data = error, b""
        self._position += len(data)
        self.tail = (self.tail + data[-2:])[-2:]
        return data

    def tell(self) -> int:
        return self._position


def read_warc(stream: Stream, settings: ReadSettings) -> Records:
    source: Any = _Source(stream)
    try:
        # Quirks mode, for files whose lines end without a carriage return.
        records = ArchiveIterator(source, parse_http=False, stream_detect=False, quirks_mode=True)
        for number, record in enumerate(records, 1):
            if document := _read_record(record, settings):
                yield number, document
        if not source.tail.endswith(b"\n"):
            raise EOFError("the last record is cut short")
    except (OSError, EOFError, ValueError) as error:
        raise source.error or OSError(str(error)) from None
    if source.error:
        raise source.error


def _read_record(record: WarcRecord, settings: ReadSettings) -> Any:
    headers = {name.lower(): value for name, value in record.headers.items()}
    size = record.content_length
    kind, url = headers.get("warc-type"), (headers.get("warc-target-uri") or "").strip("<>")
    if headers.get("content-length") is None:
        raise OSError("a record has no Content-Length")
    is_document = kind in ("response", "conversion") or (kind, url[:4]) == ("resource", "http")
    block = record.reader.read(size) if is_document and size <= MAX_PAGE_BYTES else b""
    if len(block) + record.consume() < size:
        raise EOFError("the last record is cut short")
    if not is_document:
        return None
    if size > MAX_PAGE_BYTES:
        return Unreadable.over(MAX_PAGE_BYTES, size)
    known = {
        "id": headers.get("warc-record-id"),
        "url": url or None,
        "date": headers.get("warc-date"),
    }
    content_type = headers.get("content-type") or "text/plain"
    if record.is_http:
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
    """The body and its type, or the reason to leave it out.

    Parsed apart from the file, so that a bad response cannot be taken for a damaged file.
    """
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
    except (OSError, EOFError, ValueError):
        return Unreadable("the HTTP response cannot be decoded", len(block))
    if len(body) > MAX_PAGE_BYTES:
        return Unreadable.over(MAX_PAGE_BYTES, len(block))
    return body, content_type
