import gzip
from compression import zstd

import pyarrow as pa
import pytest

from corpus_platform import CorpusError
from corpus_platform.sources import json_arrays
from corpus_platform.sources import jsonl as jsonl_reader
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.sources.files import parquet, rows_of, tarred, texts_of, zipped
from corpus_platform_tests.workspace import jsonl

TEXTS = bilingual(9)
PACKERS = {"zip": zipped, "tar": tarred, "tar.gz": lambda members: tarred(members, "gz")}


@pytest.mark.parametrize("suffix", PACKERS)
def test_an_archive_gives_each_member_in_its_own_format(workspace, suffix):
    members = {
        "a.jsonl.gz": gzip.compress(jsonl(TEXTS[:3])),
        "sub/b.parquet": parquet(pa.table({"text": TEXTS[3:6]})),
        "inner.zip": zipped({"c.txt": TEXTS[6].encode("utf-16")}),
        "__MACOSX/._a.txt": b"\0\5",
        "logo.png": b"\x89PNG",
        "README.md": b"About this set.",
    }
    *documents, logo, readme = rows_of(workspace, f"all.{suffix}", PACKERS[suffix](members))
    assert [row["text"] for row in documents] == TEXTS[:7]
    assert documents[6]["file"] == f"all.{suffix}/inner.zip/c.txt"
    assert (logo["raw_drop"], readme["raw_drop"]) == ("not_data", "not_data")


@pytest.mark.parametrize("suffix", PACKERS)
def test_an_archive_cut_anywhere_is_damaged(workspace, suffix):
    whole = PACKERS[suffix]({f"{n}.txt": text.encode() for n, text in enumerate(TEXTS)})
    end = len(whole.rstrip(b"\0")) if suffix == "tar" else len(whole)
    for size in {*range(0, end, 128), 2, end - 1}:
        with pytest.raises(CorpusError, match="is damaged"):
            rows_of(workspace, f"a.{suffix}", whole[:size])


def test_a_wrong_checksum_after_the_last_member_is_damage(workspace):
    whole = tarred({"a.txt": b"text", "pad.bin": bytes(1 << 19)}, "gz")
    with pytest.raises(CorpusError, match="is damaged"):
        rows_of(workspace, "a.tgz", whole[:-8] + bytes(4) + whole[-4:])


def test_a_bomb_is_refused_unless_the_limit_is_raised(workspace):
    text = "a" * (40 << 20)
    for name, bomb in {
        "a.txt.zst": zstd.compress(text.encode()),
        "a.zip": zipped({"a.txt": text}),
    }.items():
        with pytest.raises(CorpusError, match="compression ratio is over the limit of 250"):
            rows_of(workspace, name, bomb, on_damage="salvage")
    assert texts_of(workspace, name, bomb, max_compression_ratio="1M") == [text]


def test_archives_nested_too_deeply_are_refused(workspace):
    content = b"text"
    for _ in range(7):
        content = zipped({"a.zip": content})
    with pytest.raises(CorpusError, match="over 6 archives"):
        rows_of(workspace, "a.zip", content)


def test_json_nested_too_deeply_is_refused(workspace):
    with pytest.raises(CorpusError, match="nested too deeply"):
        rows_of(workspace, "a.json", b"[" * 200_000)


def test_a_record_over_the_limit_is_named(workspace, monkeypatch):
    for module in (jsonl_reader, json_arrays):
        monkeypatch.setattr(module, "MAX_RECORD_BYTES", 1 << 20)
    rows = rows_of(workspace, "a.jsonl", ["a" * (3 << 20), "next"])
    assert [row["problem"] for row in rows] == ["the record is over the limit of 1 MiB", None]
    with pytest.raises(CorpusError, match="over the limit of 1 MiB"):
        rows_of(workspace, "a.json", f'["{"a" * (3 << 20)}"]')


def test_a_zip_whose_index_swallows_an_entry_is_damaged(workspace):
    content = bytearray(zipped({"a.txt": "one", "b.txt": "two"}))
    comment_length = content.index(b"PK\1\2") + 32
    content[comment_length] = 200
    with pytest.raises(CorpusError, match="its index is broken"):
        rows_of(workspace, "a.zip", bytes(content))
