"""Files of models on the Hugging Face hub."""

import re
from pathlib import Path
from typing import Any

from corpus_platform.core.errors import InputError


def is_hub_name(name: str) -> bool:
    return bool(re.fullmatch(r"[\w.\-]+(/[\w.\-]+)?(@[\w.\-/]+)?", name))


def hub_files(name: str, patterns: list[str]) -> Path:
    """The folder that holds the matching files of `owner/model[@revision]`.

    A copy in the hub's cache is used without asking the network, so that rebuilds are quick and
    do not change when the model does.
    """
    repository, _, revision = name.partition("@")
    if folder := _cached(repository, revision or "main", patterns):
        return folder
    import huggingface_hub

    try:
        return Path(
            huggingface_hub.snapshot_download(
                repository, revision=revision or None, allow_patterns=patterns
            )
        )
    except (OSError, ValueError, huggingface_hub.errors.HfHubHTTPError) as error:
        cause = str(error).strip().splitlines()[0]
        raise InputError(
            f"`{name}` is not a file, and the Hugging Face hub did not serve it: {cause}"
        ) from error


def _cached(repository: str, revision: str, patterns: list[str]) -> Path | None:
    from huggingface_hub import constants

    root = Path(constants.HF_HUB_CACHE) / f"models--{repository.replace('/', '--')}"
    reference = root / "refs" / revision
    folder = root / "snapshots" / (reference.read_text() if reference.is_file() else revision)
    # The first pattern names the file that matters; the others may not exist for this model.
    return folder if any(folder.glob(patterns[0])) else None


def load_transformers() -> Any:
    """Without its warnings and progress bars."""
    import transformers

    logging: Any = transformers.logging
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    return transformers
