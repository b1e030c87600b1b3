"""Files for the readers' tests, and reading them without a build."""

import csv
import io
import tarfile
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq

from corpus_platform.sources.reading import read_shards
from corpus_platform.sources.settings import ReadSettings


def rows_of(workspace, name, content, **settings):
    shards = read_shards("data", {name: workspace.write(name, content)}, ReadSettings(**settings))
    return [
        row | {"text": text}
        for texts, records in shards
        for text, row in zip(texts.to_pylist(), records.to_pylist(), strict=True)
    ]


def texts_of(workspace, name, content, **settings):
    return [row["text"] for row in rows_of(workspace, name, content, **settings)]


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def tarred(members, compression=""):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=f"w:{compression}") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def page(text, head="", foot=""):
    return (
        f"<html><head><title>A title</title>{head}</head><body>"
        f'<nav><a href="/">Home</a></nav><article><p>{text}</p></article>'
        f"<nav>{foot}</nav></body></html>"
    )


def warc_record(kind, block, *headers, url="http://example.com/a"):
    lines = [
        "WARC/1.0",
        *headers,
        f"WARC-Type: {kind}",
        f"WARC-Target-URI: {url}",
        "WARC-Date: 2024-05-01T10:00:00Z",
        f"WARC-Record-ID: <urn:test:{len(block)}>",
        f"Content-Length: {len(block)}",
    ]
    return "\r\n".join(lines).encode() + b"\r\n\r\n" + block + b"\r\n\r\n"


def response(body, *headers, status="200 OK", kind="text/html"):
    head = "\r\n".join([f"HTTP/1.1 {status}", f"Content-Type: {kind}", *headers, "", ""])
    http = "Content-Type: application/http; msgtype=response"
    return warc_record("response", head.encode() + body, http)


def parquet(table, **options):
    pq.write_table(table, sink := io.BytesIO(), **options)
    return sink.getvalue()


def arrow(table, new=pa.ipc.new_stream):
    with new(sink := io.BytesIO(), table.schema) as writer:
        writer.write(table)
    return sink.getvalue()


def delimited(rows, **dialect):
    csv.writer(file := io.StringIO(), **dialect).writerows(rows)
    return file.getvalue()
