"""The bytes of each export, against the formats as their trainers describe them."""

import struct

import duckdb
import numpy as np
import pytest

from corpus_platform import CorpusError
from corpus_platform.stages import exporting
from corpus_platform_tests.exports.building import configure, documents_in_order, paths
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.workspace import packed_rows, released_documents


def test_a_megatron_index_over_two_shards_agrees_with_its_data(workspace):
    workspace.write("data/a.jsonl", ["", "abc"])
    workspace.write("more.jsonl", ["abcde"])
    configure(workspace, sources={"a": "data", "b": "more.jsonl"}, pack={"shard_tokens": 1})
    release = workspace.build()
    [index], [data] = paths(release, "megatron", ".idx"), paths(release, "megatron", ".bin")
    fields = struct.unpack("<9sQBQQ2i2q3q", index.read_bytes())
    lengths = fields[5:7]
    assert fields[:5] == (b"MMIDIDX\0\0", 1, 8, 2, 3)
    assert sorted(lengths) == [4, 6]
    assert fields[7:] == (0, 2 * lengths[0], 0, 1, 2)
    assert data.stat().st_size == 20
    assert [row["kept"] for row in workspace.ledger("kept")] == [False, True, True]


@pytest.mark.parametrize(
    ("filler", "megatron", "nanotron"), [(0, 2, 2), (65_271, 4, 2), (65_281, 4, 4), (70_000, 4, 4)]
)
def test_the_width_follows_the_highest_id(workspace, filler, megatron, nanotron):
    workspace.write("data/a.jsonl", bilingual(4))
    configure(workspace, filler)
    release = workspace.build()
    ids = np.concatenate(documents_in_order(release))
    assert ids.max() > filler
    assert (np.fromfile(*paths(release, "megatron", ".bin"), f"<u{megatron}") == ids).all()
    assert (np.fromfile(*paths(release, "nanotron", ".ds"), f"<u{nanotron}") == ids).all()
    [metadata] = paths(release, "nanotron", ".metadata")
    assert metadata.read_text().split("\n")[:2] == [f"tokenizer|{nanotron}", str(len(ids))]
    if nanotron == 4:
        with pytest.raises(CorpusError, match="token_bytes: 2 bytes hold ids up to 65,535"):
            workspace.build({"pack.token_bytes": 2})


@pytest.mark.parametrize("shard_tokens", [1_000_000, 3000, 600])
def test_files_keep_to_their_size_and_to_the_order(workspace, shard_tokens):
    workspace.write("data/a.jsonl", bilingual(60))
    configure(workspace, pack={"shard_tokens": shard_tokens})
    whole, cut = workspace.build(), workspace.build({"pack.file_bytes": "8 KB"})
    assert released_documents(cut) == released_documents(whole)
    for export, suffix in (("jsonl", ".zst"), ("megatron", ".bin"), ("nanotron", ".ds")):
        sizes = [path.stat().st_size for path in paths(cut, export, suffix)]
        assert len(paths(whole, export, suffix)) == 1 < len(sizes)
        assert 5000 < min(sizes[:-1]) <= max(sizes) <= 8000
    found = [
        ids.tolist()
        for path in paths(cut, "nanotron", ".ds")
        for ids in np.split(np.fromfile(path, "<u2"), np.fromfile(f"{path}.index", "<i8")[:-1])
    ]
    assert found == documents_in_order(whole)


def test_another_parquet_reader_gets_the_same_ids(workspace):
    workspace.write("data/a.jsonl", bilingual(10))
    configure(workspace, 70_000)
    release = workspace.build()
    [path] = paths(release, "parquet", ".parquet")
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as database:
        found = database.execute("select input_ids from read_parquet(?)", [str(path)]).fetchall()
    assert found == [(row["input_ids"],) for row in packed_rows(release)]


@pytest.mark.parametrize("step", [1, 2, 7, 1000])
def test_characters_are_counted_alike_in_steps_that_cut_through_them(monkeypatch, step):
    monkeypatch.setattr(exporting, "_DECODED_IDS", step)
    monkeypatch.setattr(exporting, "_CONTEXT_IDS", 8)
    data = "a中文 é😀字".encode() * 3

    def decode(ids):
        return bytes(ids).decode(errors="replace")

    for end in range(len(data)):
        found = exporting.characters_in(np.frombuffer(data[:end], np.uint8), decode)
        assert found == len(data[:end].decode(errors="ignore"))
