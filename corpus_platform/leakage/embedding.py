"""Sentence embeddings, for finding text that says the same in other words."""

from pathlib import Path

import numpy as np

from corpus_platform.core.errors import InputError
from corpus_platform.core.extras import require_extra
from corpus_platform.core.hub import hub_files, is_hub_name

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_FILES = ["model.safetensors", "*.json", "*.model", "vocab.txt"]
_BATCH, _MAX_TOKENS = 32, 256


class Embedder:
    """A transformer's mean token vector. `model` is a folder, or a name on the hub."""

    def __init__(self, model: str) -> None:
        require_extra("neural", "Finding paraphrases")
        import torch
        import transformers

        from corpus_platform.core.inference import quicken

        folder = Path(model).expanduser()
        if not folder.is_dir() and is_hub_name(model):
            folder = hub_files(model, _FILES)
        if not (folder / "config.json").is_file():
            raise InputError(f"{folder} is not a model's folder: it has no config.json.")
        self._torch = torch
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
        self._model = transformers.AutoModel.from_pretrained(folder).eval()
        quicken(self._model)

    def __call__(self, texts: list[str]) -> np.ndarray:
        """One row of length 1 per text."""
        vectors = np.empty((len(texts), self._model.config.hidden_size), np.float32)
        # By length, so that batches need little padding.
        order = np.argsort([len(text.encode()) for text in texts], kind="stable")
        for first in range(0, len(texts), _BATCH):
            rows = order[first : first + _BATCH]
            tokens = self._tokenizer(
                [texts[row] for row in rows],
                padding=True,
                truncation=True,
                max_length=_MAX_TOKENS,
                return_tensors="pt",
            )
            with self._torch.inference_mode():
                states = self._model(**tokens).last_hidden_state
                vectors[rows] = (states * tokens["attention_mask"][..., None]).sum(1).numpy()
        normalised: np.ndarray = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        return normalised
