"""A release's packed rows as batches for PyTorch."""

import os
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, Literal

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from corpus_platform.core.errors import InputError, suggest
from corpus_platform.core.extras import require_extra
from corpus_platform.core.files import Place, place_of

require_extra("torch", "The loader")

import torch  # noqa: E402

IGNORED = -100
_CONFIG, _FORMAT = "dataset_config.json", 1


@dataclass(frozen=True)
class _Phase:
    seq_len: int
    files: list[Place]
    offsets: list[int]
    """The first row of each file, and the total."""


class PackedDataset(torch.utils.data.Dataset[dict[str, Any]]):
    """Item `n` is this rank's batch for step `start_step + n`; use `DataLoader(batch_size=None)`.

    A step's rows depend only on the step and on `batch_size * world_size`, so a run can resume
    anywhere, with other numbers of ranks and workers. Phases follow one another, and no batch
    holds two. A phase's last step is filled with rows of padding, or left out with `drop_last`.
    `release` is a folder, local or on S3. `rank` and `world_size` default to those of
    `torch.distributed`.
    """

    def __init__(
        self,
        release: str | os.PathLike[str],
        *,
        split: str = "train",
        phase: str | None = None,
        batch_size: int = 1,
        rank: int | None = None,
        world_size: int | None = None,
        start_step: int = 0,
        drop_last: bool = False,
        attention: Literal["cu_seqlens", "block_mask"] = "cu_seqlens",
        mask_dtype: torch.dtype = torch.float32,
    ) -> None:
        grouped = torch.distributed.is_available() and torch.distributed.is_initialized()
        if rank is None:
            rank = torch.distributed.get_rank() if grouped else 0
        if world_size is None:
            world_size = torch.distributed.get_world_size() if grouped else 1
        if not 0 <= rank < world_size or batch_size < 1:
            raise ValueError("Expected 0 <= rank < world_size, and a batch_size of 1 or more.")
        if attention not in ("cu_seqlens", "block_mask"):
            raise ValueError(f"attention is `cu_seqlens` or `block_mask`, not {attention!r}.")
        folder, self.config = _open(place_of(release))
        self._phases = _phases(folder, self.config, split, phase)
        self._rank, self._world_size, self._batch_size = rank, world_size, batch_size
        self._mask_dtype = mask_dtype if attention == "block_mask" else None
        rows = batch_size * world_size
        steps = ((own.offsets[-1] + (0 if drop_last else rows - 1)) // rows for own in self._phases)
        self._first_steps = [0, *accumulate(steps)]
        self.total_steps = self._first_steps[-1]
        if not 0 <= start_step <= self.total_steps:
            raise ValueError(f"start_step is {start_step}, and there are {self.total_steps} steps.")
        self.start_step = start_step
        self._reader = _Reader()

    def __len__(self) -> int:
        return self.total_steps - self.start_step

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return map(self.__getitem__, range(len(self)))

    def __getitem__(self, index: int) -> dict[str, Any]:
        step = range(self.start_step, self.total_steps)[index]
        number = bisect_right(self._first_steps, step) - 1
        phase, rows = self._phases[number], self._batch_size * self._world_size
        first = (step - self._first_steps[number]) * rows
        ids = np.full((self._batch_size, phase.seq_len), self.config["pad_id"], np.int64)
        is_real, opens = np.zeros(ids.shape, np.bool_), np.zeros(ids.shape, np.bool_)
        opens[:, 0] = True
        # Ranks take turns, so that the rows of a short last step are shared evenly.
        own = range(first + self._rank, min(first + rows, phase.offsets[-1]), self._world_size)
        for line, row in enumerate(own):
            file = bisect_right(phase.offsets, row) - 1
            tokens, lengths = self._reader.row(phase.files[file], row - phase.offsets[file])
            ids[line, : len(tokens)], is_real[line, : len(tokens)] = tokens, True
            # The padding is a sequence of its own.
            ends = lengths.cumsum()
            opens[line, ends[ends < phase.seq_len]] = True
        return self._batch(ids, is_real, opens)

    def _batch(self, ids: Any, is_real: Any, opens: Any) -> dict[str, Any]:
        bounds = np.append(np.flatnonzero(opens), ids.size)
        sequences = opens.cumsum().reshape(ids.shape) - 1
        batch: dict[str, Any] = {
            "input_ids": torch.from_numpy(ids),
            # Not shifted. Nothing before a piece's first token could predict it.
            "labels": torch.from_numpy(np.where(is_real & ~opens, ids, IGNORED)),
            "position_ids": torch.arange(ids.size).view(ids.shape)
            - torch.tensor(bounds[sequences]),
        }
        if self._mask_dtype is None:
            cu_seqlens = torch.tensor(bounds, dtype=torch.int32)
            return batch | {"cu_seqlens": cu_seqlens, "max_seqlen": int(np.diff(bounds).max())}
        own = torch.from_numpy(sequences)
        visible = (own[:, None, :, None] == own[:, None, None, :]).tril()
        if self._mask_dtype == torch.bool:
            return batch | {"attention_mask": visible}
        mask = torch.zeros(visible.shape, dtype=self._mask_dtype)
        return batch | {"attention_mask": mask.masked_fill_(~visible, torch.finfo(mask.dtype).min)}


class _Reader:
    """Keeps the last row group that it read."""

    def __init__(self) -> None:
        self._path: Place | None = None
        self._rows = range(0)
        self._table: pa.Table = None

    def row(self, path: Place, row: int) -> tuple[Any, Any]:
        if path != self._path or row not in self._rows:
            try:
                with (
                    path.open("rb", buffering=0) as raw,
                    pq.ParquetFile(raw, pre_buffer=False) as file,
                ):
                    groups = map(file.metadata.row_group, range(file.num_row_groups))
                    offsets = [0, *accumulate(group.num_rows for group in groups)]
                    number = bisect_right(offsets, row) - 1
                    columns = ["input_ids", "seq_lengths"]
                    self._table = file.read_row_group(number, columns, use_threads=False)
            except (OSError, pa.ArrowInvalid) as error:
                raise InputError(f"{path} is missing or damaged: {error}") from error
            self._path, self._rows = path, range(offsets[number], offsets[number + 1])
        ids, lengths = (column[row - self._rows.start] for column in self._table.columns)
        return ids.values.to_numpy(), lengths.values.to_numpy()


def _open(path: Place) -> tuple[Place, dict[str, Any]]:
    path = path.absolute() if isinstance(path, Path) else path
    path = path if path.is_file() else path / _CONFIG
    try:
        config = orjson.loads(path.read_bytes())
    except (OSError, orjson.JSONDecodeError) as error:
        raise InputError(f"{path} is not a release's {_CONFIG}: {error}") from error
    if config["format"] > _FORMAT:
        raise InputError(f"{path} has format {config['format']}. Upgrade corpus-platform.")
    return path.parent, config


def _phases(folder: Place, config: dict[str, Any], split: str, name: str | None) -> list[_Phase]:
    if not (splits := config["paths"].get("parquet")):
        raise InputError(f"{folder} has no packed rows. Add `parquet` to the recipe's `export`.")
    if split not in splits:
        raise InputError(f"{folder} has no split `{split}`. {suggest(split, splits)}")
    phases = config["phases"] if split == "train" else []
    found = {phase["name"]: (phase["seq_len"], phase["paths"]["parquet"]) for phase in phases}
    if name and name not in found:
        raise InputError(f"`{split}` of {folder} has no phase `{name}`. {suggest(name, found)}")
    whole = (config["recipe"]["pack"]["seq_len"], splits[split])
    return [
        _Phase(
            seq_len,
            [folder / file for file in files],
            [0, *accumulate(config["files"][file]["rows"] for file in files)],
        )
        for seq_len, files in ([found[name]] if name else list(found.values()) or [whole])
    ]
