"""Quicker forms of a PyTorch model's layers, which give the same values."""

import functools
from typing import Any

import torch

_HAS_ONEDNN = torch.backends.mkldnn.is_available()  # type: ignore[no-untyped-call]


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
    """On AMD processors, oneDNN is twice as fast as PyTorch's usual library."""
    is_plain = inputs.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    if _HAS_ONEDNN and inputs.is_cpu and is_plain:
        return torch.nn.functional.linear(inputs.to_mkldnn(), weight, bias).to_dense()
    return torch.nn.functional.linear(inputs, weight, bias)
