"""How fast each format is read, and how soon input past a limit is refused."""

import csv
import gzip
import io
import json
import sys
import tarfile
import tempfile
import time
import timeit
from compression import zstd
from itertools import chain
from pathlib import Path

import orjson
import pyarrow as pa
import pyarrow.parquet as pq
from common import arguments, read_corpus, report, timed

from corpus_platform import CorpusError
from corpus_platform.sources.reading import read_shards
from corpus_platform.sources.settings import ReadSettings


def formats(records):
    lines = b"".join(orjson.dumps(record) + b"\n" for record in records)
    yield "a.jsonl", lines
    yield "a.jsonl.zst", zstd.compress(lines)
    yield "a.json", orjson.dumps({"data": records}, option=orjson.OPT_INDENT_2)
    pq.write_table(pa.Table.from_pylist(records), parquet := io.BytesIO())
    yield "a.parquet", parquet.getvalue()
    csv.writer(table := io.StringIO()).writerows([records[0], *(r.values() for r in records)])
    yield "a.csv", table.getvalue().encode()
    yield "gb18030.csv", table.getvalue().encode("gb18030")
    texts = [record["text"].encode() for record in records]
    head = b"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: %d\r\n\r\n%b\r\n\r\n"
    yield "a.wet", b"".join(head % (len(text), text) for text in texts)
    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        for number, text in enumerate(texts):
            member = tarfile.TarInfo(f"{number}.txt")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text))
    yield "texts.tar", archive.getvalue()


def past_limits():
    """Each file as a start, a part and how often that repeats."""
    return {
        "blank-lines-10GB.jsonl.gz": (b"", gzip.compress(b"\n" * 10**7), 1000),
        "one-line-10GB.jsonl.zst": (b"", zstd.compress(b"a" * 10**7), 1000),
        "record-400MB.jsonl": (b'{"text": "', b"a" * 10**6, 400),
        "record-400MB.json": (b'[{"text": "', b"a" * 10**6, 400),
        "row-400MB.csv": (b"id,text\n1,", b"a" * 10**6, 400),
        "nested.json": (b"", b"[" * 10**6, 10),
    }


def read(path):
    started, size, problems = time.process_time(), 0, []
    try:
        for texts, records in read_shards("s", {path.name: path}, ReadSettings()):
            size += texts.nbytes
            problems += records["problem"].drop_null().to_pylist()
    except CorpusError as error:
        problems.append(str(error).rpartition(": ")[2])
    return {"bytes": size, "cpu_s": time.process_time() - started, "problems": problems[:1]}


def beside_the_floor(paths):
    def decompress():
        for path in paths:
            with zstd.open(path) as stream:
                while stream.read(1 << 18):
                    pass

    def parse():
        for path in paths:
            with io.BufferedReader(zstd.open(path), 1 << 18) as stream:
                for line in stream:
                    orjson.loads(line)

    def into_shards():
        for path in paths:
            read(path)

    return {
        work.__name__: round(min(timeit.repeat(work, timer=time.process_time, number=1)), 2)
        for work in (decompress, parse, into_shards)
    }


def main():
    parser = arguments(__doc__)
    parser.add_argument("--limits", action="store_true", help="measure the refusals")
    parser.add_argument("--floor", action="store_true", help="read the corpus beside bare parsing")
    parser.add_argument("--read", type=Path, help="read one file, in this process")
    options, figures = parser.parse_args(), {}
    if options.read:
        return print(json.dumps(read(options.read)))
    if options.floor:
        return report(cpu_s=beside_the_floor(sorted(options.data.glob("corpus/*/*.jsonl.zst"))))
    with tempfile.TemporaryDirectory() as folder:
        if options.limits:
            for name, (start, part, times) in past_limits().items():
                with (path := Path(folder, name)).open("wb") as file:
                    file.writelines([start, *[part] * times])
                run = timed(sys.executable, __file__, "--read", path)
                figures[name] = run.result | {"peak_mb": round(run.peak_mb)}
                path.unlink()
            return report(**figures)
        every = chain.from_iterable(read_corpus(options.data).values())
        records = [{"id": str(record["id"]), "text": record["text"]} for record in every]
        for name, content in formats(records[::3]):
            (path := Path(folder, name)).write_bytes(content)
            best = min((read(path) for _ in range(3)), key=lambda run: run["cpu_s"])
            assert not best["problems"], best
            figures[name] = round(best["bytes"] / best["cpu_s"] / 1e6)
    return report(mb_of_text=round(best["bytes"] / 1e6), mb_per_cpu_second=figures)


if __name__ == "__main__":
    main()
