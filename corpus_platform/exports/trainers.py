"""The data card's settings for each trainer, filled in for one release."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from corpus_platform.exports.streams import NANOTRON_TOKENIZER

_INTRODUCTION = """## Training

Every export is already mixed and shuffled, repeats included: read it once, and give no weights.
Paths start from this folder.
"""
_JSONL = """### Text

```python
from datasets import load_dataset

documents = load_dataset("./jsonl", split="train")
```
"""
_PYTORCH = """### PyTorch

```python
from corpus_platform.exports.loader import PackedDataset
from torch.utils.data import DataLoader

if __name__ == "__main__":  # each worker imports this file
    batches = DataLoader(PackedDataset(".", batch_size=8), batch_size=None, num_workers=2)
```
"""
_TRL = """### TRL{title}

```python
from datasets import load_dataset
from trl import SFTConfig

rows = load_dataset("parquet", data_files="{pattern}", split="train")
settings = SFTConfig(packing=False, padding_free=True, max_length=None, num_train_epochs=1)
```

Rows hold up to {seq_len:,} tokens. `packing=True` would lose the document boundaries.
"""
_MEGATRON = """### Megatron{title}

```text
--tokenizer-type HuggingFaceTokenizer --tokenizer-model tokenizer
--seq-length {seq_len} --train-samples {samples}
{data}
--reset-position-ids --reset-attention-mask --eod-mask-loss
```
"""
_NANOTRON = """### nanotron{title}

```yaml
tokenizer: {{tokenizer_name_or_path: {tokenizer}}}
tokens: {{sequence_length: {seq_len}}}
data_stages:
  - name: {name}
    start_training_step: 1
    data: {{dataset: {{dataset_folder: {folder}}}}}
```
"""


def instructions(config: dict[str, Any]) -> Iterator[str]:
    paths = config["paths"]
    yield _INTRODUCTION
    if "jsonl" in paths:
        yield _JSONL
    if "parquet" in paths:
        yield _PYTORCH
    everything = {
        "name": None,
        "seq_len": config["seq_len"],
        "tokens": config["counts"].get("tokens"),
        "paths": {export: splits["train"] for export, splits in paths.items()},
    }
    for phase in config["phases"] or [everything]:
        own, seq_len = phase["paths"], phase["seq_len"]
        shared = {"title": f", phase `{phase['name']}`" * bool(phase["name"]), "seq_len": seq_len}
        if "parquet" in own:
            pattern = own["parquet"][0].removesuffix("00000.parquet") + "[0-9]*.parquet"
            yield _TRL.format(pattern=pattern, **shared)
        if "megatron" in own:
            data = _megatron_data(paths["megatron"] | {"train": own["megatron"]})
            yield _MEGATRON.format(data=data, samples=(phase["tokens"] - 1) // seq_len, **shared)
        if "nanotron" in own:
            folder, name = PurePosixPath(own["nanotron"][0]).parent, phase["name"] or "train"
            yield _NANOTRON.format(folder=folder, name=name, tokenizer=NANOTRON_TOKENIZER, **shared)


def _megatron_data(splits: dict[str, list[str]]) -> str:
    flags = {"train": "train", "validation": "valid", "test": "test"}
    lines = [
        f"--{flags[split]}-data-path "
        + " ".join(name.removesuffix(".bin") for name in names if name.endswith(".bin"))
        for split, names in splits.items()
        if split in flags
    ]
    return "\n".join(lines if "validation" in splits else [*lines, "--eval-iters 0"])
