"""Perplexity from a causal language model. It needs the `neural` extra."""

import functools
import importlib.metadata
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from corpus_platform.core.compiled import F64, I64
from corpus_platform.core.errors import InputError
from corpus_platform.core.extras import EXTRAS, require_extra
from corpus_platform.core.hub import hub_files, is_hub_name, load_transformers

_WEIGHTS = ("*.safetensors", "pytorch_model*.bin")
_COMPANIONS = ("*.json", "*.txt", "*.model")


def library_versions() -> list[str]:
    require_extra("neural", "quality.perplexity.neural")
    return [importlib.metadata.version(name) for name in EXTRAS["neural"]]


def model_files(name: str, base: Path) -> list[Path]:
    """The files of a model in a folder or on the hub."""
    local = base / Path(name).expanduser()
    if not local.is_dir() and not is_hub_name(name):
        raise InputError(f"quality.perplexity.neural: no such folder: {local}")
    for weights in _WEIGHTS:
        folder = local if local.is_dir() else hub_files(name, [weights, *_COMPANIONS])
        if any(folder.glob(weights)):
            return sorted(chain.from_iterable(map(folder.glob, (weights, *_COMPANIONS))))
    raise InputError(f"quality.perplexity.neural: `{name}` holds no model weights.")


@functools.lru_cache(maxsize=4)
def load_scorer(folder: Path, window: int, _digest: str) -> NeuralScorer:
    return NeuralScorer(folder, window)


def _has_bf16(device: str) -> bool:
    import torch

    return device == "cuda" and torch.cuda.is_bf16_supported()


class NeuralScorer:
    def __init__(self, folder: Path, window: int) -> None:
        import torch

        from corpus_platform.core.inference import best_device, quicken
        from corpus_platform.quality.neural_head import BlockedHead, has_plain_head

        transformers = load_transformers()
        self._device = best_device()
        try:
            self._tokenizer = transformers.AutoTokenizer.from_pretrained(
                folder, trust_remote_code=False
            )
            model: Any = transformers.AutoModelForCausalLM.from_pretrained(
                folder, dtype=torch.float32, trust_remote_code=False
            )
        except (OSError, ValueError) as error:
            cause = str(error).strip().splitlines()[0]
            raise InputError(
                f"quality.perplexity.neural: {folder} is not a causal language model: {cause}"
            ) from error
        self._model = model.to(self._device).eval()
        self._window = min(window, getattr(model.config, "max_position_embeddings", None) or window)
        self._head = BlockedHead(model) if has_plain_head(model) else None
        quicken(model)

    def perplexity(self, texts: list[str]) -> F64:
        """Over every token but the first, and NaN where there is no other."""
        totals, predicted = self._measure(texts)
        values: F64 = np.exp(totals / np.where(predicted > 0, predicted, np.nan))
        return values

    def nats(self, texts: list[str]) -> F64:
        """Each text's cost, summed over every token but the first."""
        return self._measure(texts)[0]

    def _measure(self, texts: list[str]) -> tuple[F64, I64]:
        from corpus_platform.core.inference import padded_batches

        encoded = self._tokenizer(texts, split_special_tokens=True, verbose=False)["input_ids"]
        # Windows share one token, so that each token is predicted once.
        windows = [
            (row, ids[start : start + self._window])
            for row, ids in enumerate(encoded)
            for start in range(0, len(ids) - 1, self._window - 1)
        ]
        totals = np.zeros(len(texts))
        for places, ids in padded_batches([ids for _, ids in windows], self._device):
            np.add.at(totals, [windows[place][0] for place in places], self._costs(ids))
        return totals, np.array([len(ids) - 1 for ids in encoded])

    def _costs(self, ids: Any) -> Any:
        """Padding follows the text, which a causal model cannot see, so no mask is needed."""
        import torch

        inputs, is_real = ids[:, :-1].clamp(min=0), ids[:, 1:] >= 0
        targets = ids[:, 1:][is_real]
        # Only the products run in bf16. With all of GPT-2 in it, values are up to 7% off.
        products = torch.autocast(self._device, torch.bfloat16, _has_bf16(self._device))
        with torch.inference_mode(), products:
            if self._head:
                states = self._model.base_model(input_ids=inputs, use_cache=False)[0]
                own = self._head(states[is_real], targets)
            else:
                logits = self._model(input_ids=inputs, use_cache=False).logits[is_real]
                own = torch.nn.functional.cross_entropy(logits.float(), targets, reduction="none")
            costs = torch.zeros(is_real.shape, dtype=torch.float64, device=self._device)
            costs[is_real] = own.double()
            return costs.sum(dim=1).cpu().numpy()
