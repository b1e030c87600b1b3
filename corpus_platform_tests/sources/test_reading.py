import bz2
import datetime
import gzip
import json
import lzma
from compression import zstd

import pyarrow as pa
import pytest

from corpus_platform import CorpusError
from corpus_platform.sources.decoding import BLOCK_BYTES
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.sources.files import parquet, rows_of, texts_of
from corpus_platform_tests.workspace import jsonl, ran

TEXTS = bilingual(100)
COMPRESSORS = {
    "gz": gzip.compress,
    "zst": zstd.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
}


def read(workspace, name, content, **source):
    workspace.write(f"data/{name}", content)
    workspace.configure(
        sources={"data": {"path": "data", **source}}, rules=False, dedup=False, quality=False
    )
    workspace.release = workspace.build()
    return workspace.ledger()


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_two_compressed_files_joined_give_both_halves(workspace, suffix):
    joined = b"".join(COMPRESSORS[suffix](jsonl(half)) for half in (TEXTS[:50], TEXTS[50:]))
    assert texts_of(workspace, f"a.jsonl.{suffix}", joined) == TEXTS


@pytest.mark.parametrize("share", [0, 0.6, 0.999])
@pytest.mark.parametrize("suffix", [*COMPRESSORS, "parquet"])
def test_a_cut_file_stops_the_build_every_time(workspace, suffix, share):
    whole = (
        COMPRESSORS[suffix](jsonl(TEXTS))
        if suffix in COMPRESSORS
        else parquet(pa.table({"text": TEXTS}), row_group_size=30)
    )
    for _ in range(2):
        with pytest.raises(CorpusError, match=rf"`data`: .*a\.{suffix} is damaged"):
            read(workspace, f"a.{suffix}", whole[: int(len(whole) * share)])


def test_salvage_keeps_what_reads_and_enters_the_rest(workspace):
    whole = gzip.compress(jsonl(texts := bilingual(3000)))
    *saved, rest = rows_of(
        workspace, "a.jsonl.gz", whole[: len(whole) * 6 // 10], on_damage="salvage"
    )
    assert len(saved) > 500
    assert [row["text"] for row in saved] == texts[: len(saved)]
    assert "damaged from here on" in rest["problem"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b'{"text": "caf\xe9"}', "invalid UTF-8 at byte 14"),
        (b'{"text": "cut', "invalid JSON"),
        (b"17", "not a JSON object"),
        (b'{"text": 17}', "`text` is of type int"),
        (b'{"text": null}', "`text` is null"),
        (b'{"story": "x"}', "no `text` field (found story)"),
        (b'{"a":' * 5000 + b"1" + b"}" * 5000, "nested too deeply"),
        (b'{"text": "x", "a":' + b"[" * 500 + b"]" * 500 + b"}", "nested too deeply"),
    ],
    ids=range(8),
)
def test_a_bad_line_costs_that_record_alone_and_is_named(workspace, line, cause):
    rows = read(workspace, "a.jsonl", jsonl(TEXTS[:49]) + line + b"\n" + jsonl(TEXTS[49:]))
    assert [row["text"] for row in rows if row["kept"]] == TEXTS
    assert (rows[49]["drop_stage"], rows[49]["drop_reason"]) == ("raw", "unreadable")
    [check] = workspace.release.checks
    assert "a.jsonl, line 50" in check["message"]
    assert cause in check["message"]


def test_an_empty_file_is_named(workspace):
    workspace.write("data/empty.jsonl", b"")
    assert len(read(workspace, "a.jsonl", TEXTS)) == 100
    assert "empty.jsonl holds no records" in workspace.release.checks[0]["message"]


def test_a_bom_blank_lines_and_windows_line_ends_change_nothing(workspace):
    clean = [(row["id"], row["text"]) for row in read(workspace, "a.jsonl", TEXTS)]
    saved = b"\xef\xbb\xbf" + jsonl(TEXTS).replace(b"\n", b"\r\n\r\n").rstrip()
    assert [(row["id"], row["text"]) for row in read(workspace, "a.jsonl", saved)] == clean


def test_late_and_irregular_fields_are_kept(workspace):
    metas = [{"n": 1}] * 2000 + [{"n": "x", "extra": [1]}, None]
    rows = read(workspace, "a.jsonl", [{"text": "文本", "meta": meta} for meta in metas])
    assert [json.loads(row["metadata"])["meta"] for row in rows] == metas
    assert len({row["id"] for row in rows}) == 2002


def test_surrogates_and_nul_are_repaired(workspace):
    lines = (
        r'{"text":"甲\ud83d乙"}',
        r'{"text":"甲\ud83d\ude00乙"}',
        r'{"text":"甲\u0000乙", "n": NaN}',
    )
    rows = read(workspace, "a.jsonl", "\n".join(lines))
    assert [row["text"] for row in rows] == ["甲\ufffd乙", "甲😀乙", "甲乙"]


def test_parquet_with_other_names_and_types(workspace):
    table = pa.table(
        {
            "Content": pa.array([*(text.encode() for text in TEXTS), b"\xff", None]),
            "id": [float(number) for number in range(102)],
            "timestamp": [datetime.date(2024, 5, 1)] * 102,
        }
    )
    rows = read(workspace, "a.parquet", parquet(table, row_group_size=30))
    assert [row["text"] for row in rows if row["kept"]] == TEXTS
    assert (rows[7]["source_id"], rows[7]["date"]) == ("7", "2024-05-01")
    assert [row["drop_reason"] for row in rows[100:]] == ["unreadable"] * 2


def test_fields_can_be_named(workspace):
    record = {"doc": {"words": TEXTS[0]}, "key": 5, "text": "not this"}
    [row] = rows_of(workspace, "a.jsonl", [record], fields={"text": "doc.words", "id": "key"})
    assert (row["text"], row["source_id"]) == (TEXTS[0], "5")


def test_ids_survive_inserting_records_and_splitting_the_file(workspace):
    records = [{"text": text} for text in [*TEXTS, TEXTS[0]]]
    before = [row["id"] for row in read(workspace, "a.jsonl", records)]
    rows = read(workspace, "a.jsonl", [{"text": "new"}, *records], shard_bytes="10K")
    assert [row["id"] for row in rows[1:]] == before
    assert len({row["shard"] for row in rows}) > 5


def test_appending_to_a_split_file_cleans_only_its_last_shard(workspace):
    read(workspace, "a.jsonl", TEXTS[:99], shard_bytes="10K")
    read(workspace, "a.jsonl", TEXTS, shard_bytes="10K")
    assert ran(workspace.release)["cleaned"] == 1


@pytest.mark.parametrize("words", [1, 2000])
@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_integers_of_any_size_are_kept_exactly(workspace, name, words):
    ids = [2**63 + 1, 2**64 - 1, 2**64 + 1, -(2**63) - 1, 10**40 + 1, 7]
    records = [{"text": "word " * words, "id": own, "meta": {"n": [own]}} for own in ids]
    content = jsonl(records) if name == "a.jsonl" else json.dumps(records, indent=1).encode()
    rows = rows_of(workspace, name, content)
    assert [row["source_id"] for row in rows] == list(map(str, ids))
    assert [int(json.loads(row["metadata"])["meta"]["n"][0]) for row in rows] == ids


@pytest.mark.parametrize("size", [BLOCK_BYTES - 1, BLOCK_BYTES, BLOCK_BYTES + 1])
@pytest.mark.parametrize(("name", "wrap"), [("a.txt", bytes), ("a.txt.gz", gzip.compress)])
def test_a_file_of_about_one_block_is_read_whole(workspace, name, wrap, size):
    text = "x" * (size - 3) + "完"
    assert texts_of(workspace, name, wrap(text.encode())) == [text]
