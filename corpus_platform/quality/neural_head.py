"""The last layer of a causal model, which turns states into logits."""

from typing import Any

import torch

from corpus_platform.core.inference import product

# Columns per block of logits. A CPU wants them to fit its cache.
_VOCABULARY_BLOCK = {"cpu": 1024, "cuda": 16384}


def has_plain_head(model: Any) -> bool:
    """Some models scale, cap or shift their logits."""
    probe = torch.arange(8, device=model.device)[None]
    head = model.get_output_embeddings()
    with torch.inference_mode():
        states = model.base_model(input_ids=probe, use_cache=False)[0]
        if not isinstance(head, torch.nn.Linear) or head.in_features != states.shape[-1]:
            return False
        logits = model(input_ids=probe, use_cache=False).logits
        plain = torch.nn.functional.linear(states, head.weight)
        return bool(torch.allclose(plain.float(), logits.float(), rtol=1e-4, atol=1e-4))


class BlockedHead:
    """A plain head's cross-entropy, without ever holding the logits of the whole vocabulary."""

    def __init__(self, model: Any) -> None:
        weights = model.get_output_embeddings().weight.data
        # GPT-2's logits lie near -100, where bf16 steps by 0.5. A shift changes no chance.
        self._weights = weights - weights.mean(dim=0)

    def __call__(self, states: Any, targets: Any) -> Any:
        blocks = self._weights.split(_VOCABULARY_BLOCK[states.device.type])
        totals = [product(states, block).float().logsumexp(dim=1) for block in blocks]
        of_targets = (states.float() * self._weights[targets]).sum(dim=1)
        return torch.stack(totals).logsumexp(dim=0) - of_targets
