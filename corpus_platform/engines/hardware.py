"""Dividing this machine's cores and GPUs between workers."""

import functools
import os

Seat = dict[str, str]
"""The environment variables that hold a worker to its share."""

_THREADS, _GPUS = "OMP_NUM_THREADS", "CUDA_VISIBLE_DEVICES"


@functools.cache
def cores() -> int:
    """Those that a container's limits leave."""
    import loky

    return int(loky.cpu_count())


def visible_gpus() -> list[str]:
    import torch

    count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    named = os.environ.get(_GPUS)
    return named.split(",")[:count] if named else list(map(str, range(count)))


def core_seats(workers: int) -> list[Seat]:
    """PyTorch's threads spin while they wait, so more of them than cores multiplies the cost."""
    return [{_THREADS: os.environ.get(_THREADS) or str(max(1, cores() // workers))}] * workers


def gpu_seats(workers: int, gpus: list[str], share: float) -> list[Seat]:
    """As many of the workers as can each have that share of a GPU."""
    taken = (gpus * int(1 / share))[:workers]
    return [seat | {_GPUS: gpu} for seat, gpu in zip(core_seats(len(taken)), taken, strict=True)]
