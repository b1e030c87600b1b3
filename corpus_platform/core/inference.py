"""Running a PyTorch model: where, in which batches, and with quicker layers of the same values."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch

# On AMD processors, PyTorch's usual library leaves AVX-512 unused, and oneDNN is twice as fast.
_WANTS_ONEDNN = (
    torch.backends.cpu.get_cpu_capability() == "AVX512" and torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]
)
# Tokens per forward pass. A CPU wants them to fit its cache.
_BATCH_TOKENS = {"cpu": 1024, "cuda": 16384}
_MAX_PADDING = 0.05
PADDING = -1


def best_device() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def padded_batches(rows: Sequence[list[int]], device: str) -> Iterator[tuple[list[int], Any]]:
    """Rows of ids of nearly one length: their places, and a tensor that `PADDING` fills up."""
    order = sorted(range(len(rows)), key=lambda place: -len(rows[place]))
    done = 0
    while done < len(order):
        width = len(rows[order[done]])
        fitting = order[done : done + max(1, _BATCH_TOKENS[device] // max(1, width))]
        places = [place for place in fitting if len(rows[place]) >= width * (1 - _MAX_PADDING) - 4]
        ids = np.full((len(places), width), PADDING)
        for line, place in zip(ids, places, strict=True):
            line[: len(rows[place])] = rows[place]
        yield places, torch.from_numpy(ids).to(device)
        done += len(places)


def encoder_inputs(ids: Any, tokenizer: Any) -> dict[str, Any]:
    """Of a padded batch, for a model that reads in both directions."""
    is_real = ids != PADDING
    return {"input_ids": ids.where(is_real, tokenizer.pad_token_id or 0), "attention_mask": is_real}


def quicken(model: Any) -> None:
    """For inference only: the layers then carry no gradients."""
    for module in list(model.modules()):
        for name, child in module.named_children():
            # GPT-2's activation is written as eight operations; PyTorch has the same as one.
            if type(child).__name__ == "NewGELUActivation":
                setattr(module, name, torch.nn.GELU(approximate="tanh"))
        if type(module) is torch.nn.Linear:
            module.forward = functools.partial(product, weight=module.weight, bias=module.bias)  # type: ignore[method-assign]
        elif type(module).__name__ == "Conv1D":
            weight = module.weight.data.T.contiguous()
            module.weight.data = weight.T
            module.forward = functools.partial(product, weight=weight, bias=module.bias)


def product(inputs: Any, weight: Any, bias: Any = None) -> Any:
    is_plain = inputs.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if _WANTS_ONEDNN and inputs.is_cpu and is_plain:
        return torch.nn.functional.linear(inputs.to_mkldnn(), weight, bias).to_dense()
    return torch.nn.functional.linear(inputs, weight, bias)
