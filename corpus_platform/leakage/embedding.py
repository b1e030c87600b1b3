"""Sentence embeddings, for finding text that says the same in other words."""

from pathlib import Path

import numpy as np

from corpus_platform.core.errors import InputError
from corpus_platform.core.extras import require_extra
from corpus_platform.core.hub import hub_files, is_hub_name, load_transformers

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FILES = ["model.safetensors", "*.json", "*.model", "vocab.txt"]
_MAX_TOKENS = 256


class Embedder:
    """A transformer's mean token vector. `model` is a folder, or a name on the hub."""

    def __init__(self, model: str) -> None:
        require_extra("neural", "Finding paraphrases")
        from corpus_platform.core.inference import best_device, quicken

        folder = Path(model).expanduser()
        if not folder.is_dir() and is_hub_name(model):
            folder = hub_files(model, _FILES)
        if not (folder / "config.json").is_file():
            raise InputError(f"{folder} is not a model's folder: it has no config.json.")
        transformers = load_transformers()
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self._model = transformers.AutoModel.from_pretrained(folder).to(best_device()).eval()
        quicken(self._model)

    def __call__(self, texts: list[str]) -> np.ndarray:
        """One row of length 1 per text."""
        import torch

        from corpus_platform.core.inference import encoder_inputs, padded_batches

        vectors = np.empty((len(texts), self._model.config.hidden_size), np.float32)
        if not texts:
            return vectors
        rows = self._tokenizer(texts, truncation=True, max_length=_MAX_TOKENS)
        for places, ids in padded_batches(rows["input_ids"], self._model.device.type):
            inputs = encoder_inputs(ids, self._tokenizer)
            with torch.inference_mode():
                states = self._model(**inputs).last_hidden_state.float()
                vectors[places] = (states * inputs["attention_mask"][..., None]).sum(1).cpu()
        normalised: np.ndarray = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return normalised
