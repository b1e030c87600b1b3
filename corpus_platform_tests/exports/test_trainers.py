"""Each export through its real consumer, and the loader."""

import re

import numpy as np
import pytest

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform_tests.exports.building import EXPORTS, configure, documents_in_order, paths
from corpus_platform_tests.prose import chinese, english
from corpus_platform_tests.workspace import SMALL_TOKENIZER, Workspace, packed_rows

pytestmark = pytest.mark.torch

TEXTS = [(english, chinese)[n % 2](n, 1 + n % 9) for n in range(60)] + [english("long", 60)]
PHASES = [{"name": "short", "share": 0.3, "seq_len": 32}, {"name": "long"}]


def build(folder, store=None, **recipe):
    workspace = Workspace(folder)
    workspace.write("data/a.jsonl", TEXTS)
    pack = {"seq_len": 128, "shard_tokens": 1500}
    workspace.configure(tokenizer=SMALL_TOKENIZER, rules=False, export=EXPORTS, pack=pack, **recipe)
    return workspace.build(store=store)


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return build(tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def phased(tmp_path_factory):
    return build(tmp_path_factory.mktemp("phased"), mix={"phases": PHASES})


@pytest.mark.parametrize("filler", [0, 70_000])
def test_megatron_and_datatrove_read_every_document(workspace, filler):
    from datatrove.utils.dataset import DatatroveFolderDataset
    from megatron.core.datasets.indexed_dataset import IndexedDataset

    workspace.write("data/a.jsonl", TEXTS)
    configure(workspace, filler, pack={"shard_tokens": 2000})
    release = workspace.build()
    documents = documents_in_order(release)
    [prefix] = re.findall(r"--train-data-path (.*)", (release.path / "README.md").read_text())
    indexed = IndexedDataset(str(release.path / prefix))
    assert [indexed[n].tolist() for n in range(len(indexed))] == documents
    assert indexed.document_indices.tolist() == list(range(len(documents) + 1))

    width = int(paths(release, "nanotron", ".metadata")[0].read_text().split()[0].split("|")[1])
    windows = DatatroveFolderDataset(
        str(release.path / "nanotron/train"), 99, "*.ds", token_size=width, return_positions=True
    )
    read = [windows[n] for n in range(len(windows))]
    ids = np.concatenate(documents)
    assert (
        np.concatenate([w["input_ids"] for w in read]).tolist()
        == ids[: len(ids) // 100 * 100].tolist()
    )
    for window in read:
        follows_an_end = window["input_ids"][:-1] == release.config["eos_id"]
        assert (window["positions"][1:] == 0).tolist() == follows_an_end.tolist()


def test_the_cards_python_runs_and_trls_collator_keeps_boundaries(phased, monkeypatch, tmp_path):
    from trl.trainer.sft_trainer import DataCollatorForLanguageModeling

    monkeypatch.chdir(phased.path)
    monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", tmp_path)
    found = {"__name__": "__main__"}
    for code in re.findall(r"(?s)```python\n(.*?)```", (phased.path / "README.md").read_text()):
        exec(code.replace("SFTConfig(", "SFTConfig(use_cpu=True, "), found)
    assert len(found["documents"]) == phased.config["counts"]["draws"]
    assert len(next(iter(found["batches"]))["input_ids"]) == 8
    assert len(found["rows"]) == phased.config["phases"][-1]["rows"]
    rows = list(found["rows"])[:8]
    collate = DataCollatorForLanguageModeling(phased.config["pad_id"], padding_free=True)
    batch = collate(rows)
    positions = [at for row in rows for length in row["seq_lengths"] for at in range(length)]
    assert batch["input_ids"].tolist() == [[token for row in rows for token in row["input_ids"]]]
    assert batch["position_ids"].tolist() == [positions]
    assert (batch["labels"][0] == -100).tolist() == [at == 0 for at in positions]


@pytest.mark.parametrize("implementation", ["eager", "sdpa"])
def test_the_loss_on_packed_rows_is_the_loss_on_the_documents_alone(release, implementation):
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    from corpus_platform.exports.loader import PackedDataset

    torch.manual_seed(0)
    shape = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 4}
    config = LlamaConfig(
        vocab_size=release.config["vocab_size"],
        num_hidden_layers=2,
        initializer_range=0.5,
        attn_implementation=implementation,
        **shape,
    )
    model = LlamaForCausalLM(config).eval().requires_grad_(False)
    rows = packed_rows(release)
    pieces = [
        piece[None]
        for row in rows
        for piece in torch.tensor(row["input_ids"]).split(row["seq_lengths"])
        if len(piece) > 1
    ]
    total = sum(model(piece, labels=piece).loss * (piece.numel() - 1) for piece in pieces)
    alone = total.item() / sum(piece.numel() - 1 for piece in pieces)
    batch = PackedDataset(release, batch_size=len(rows) + 1, attention="block_mask")[0]
    assert model(**batch).loss.item() == pytest.approx(alone, rel=1e-5)
    unmasked = model(batch["input_ids"], labels=batch["labels"]).loss.item()
    assert unmasked != pytest.approx(alone, rel=1e-4)


def rows_of(batches, pad):
    return [row[row != pad].tolist() for batch in batches for row in batch["input_ids"]]


def test_ranks_and_workers_share_the_rows_and_resume_anywhere(phased):
    from torch.utils.data import DataLoader

    from corpus_platform.exports.loader import PackedDataset

    def read(workers=0, **options):
        dataset = PackedDataset(phased.path / "dataset_config.json", **options)
        return list(DataLoader(dataset, batch_size=None, num_workers=workers))

    pad, expected = phased.config["pad_id"], [row["input_ids"] for row in packed_rows(phased)]
    alone = read(batch_size=6)
    assert [row for row in rows_of(alone, pad) if row] == expected
    assert sorted({batch["input_ids"].shape for batch in alone}) == [(6, 32), (6, 128)]
    for start in (0, 5, len(alone) - 1, len(alone)):
        options = {"batch_size": 2, "world_size": 3, "start_step": start}
        ranks = [read(workers=2 * (rank == 0), rank=rank, **options) for rank in range(3)]
        for together, *parts in zip(alone[start:], *ranks, strict=True):
            assert sorted(rows_of(parts, pad)) == sorted(rows_of([together], pad))
    last = phased.config["phases"][-1]["rows"]
    assert rows_of(read(phase="long"), pad) == expected[-last:]
    assert len(read(phase="long", batch_size=last - 1, drop_last=True)) == 1


def test_a_release_on_s3_gives_the_same_batches_to_workers(release, workspace, s3):
    from torch.utils.data import DataLoader

    from corpus_platform.exports.loader import PackedDataset

    url = str(build(workspace.folder, store=s3).path)
    assert url.startswith("s3://")
    pad, dataset = release.config["pad_id"], PackedDataset(url, batch_size=4)
    # A fork server would still have the environment of an earlier test.
    for start in ("fork", "spawn"):
        remote = DataLoader(dataset, batch_size=None, num_workers=2, multiprocessing_context=start)
        assert rows_of(remote, pad) == rows_of(PackedDataset(release, batch_size=4), pad)
    small = {"width": 32, "layers": 1, "step_tokens": 256, "steps": 2}
    assert corpus_platform.trial(url, **small) == corpus_platform.trial(release.path, **small)


def test_cu_seqlens_mark_each_piece_and_the_padding(release):
    from corpus_platform.exports.loader import PackedDataset

    rows = packed_rows(release)
    batch = PackedDataset(release, batch_size=len(rows))[0]
    lengths = [n for row in rows for n in [*row["seq_lengths"], 128 - len(row["input_ids"])] if n]
    assert batch["cu_seqlens"].diff().tolist() == lengths
    assert batch["position_ids"].flatten().tolist() == [at for n in lengths for at in range(n)]
    assert batch["max_seqlen"] == 128


@pytest.mark.parametrize(
    ("options", "cause"), [({"split": "tarin"}, "mean `train`"), ({"phase": "lung"}, "mean `long`")]
)
def test_the_loader_names_what_a_release_lacks(phased, options, cause):
    from corpus_platform.exports.loader import PackedDataset

    with pytest.raises(CorpusError, match=cause):
        PackedDataset(phased, **options)
