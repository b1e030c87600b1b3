"""Language identification by a fastText model that the recipe names."""

import functools
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from corpus_platform.core.errors import InputError
from corpus_platform.core.hub import hub_files, is_hub_name
from corpus_platform.core.resources import Resource
from corpus_platform.filtering.language import CJK_WEIGHT, Verdicts
from corpus_platform.text.tables import CJK_BITS, LETTER_BITS
from corpus_platform.text.units import Units

_PIECE_CHARS = 400
_MAX_PIECES = 8
# Below this a piece is code, a table or a list of names, and counts for no language.
_MIN_CONFIDENCE = 0.5
# These models are confidently wrong on short Chinese, which its script settles.
_SHORT_CJK_CHARS = 50


def find_model(name: str, folder: Path, key: str = "language.model") -> Resource:
    path = folder / Path(name).expanduser()
    if path.is_file():
        return Resource.of(path)
    if path.suffix in (".bin", ".ftz") or not is_hub_name(name):
        raise InputError(f"{key}: no such file: {path}")
    # The pattern leaves out older copies, such as model_v1.bin.
    snapshot = hub_files(name, ["model.[bf][it][nz]", "*.ftz", "lid*.bin"])
    if not (files := sorted(snapshot.glob("*.bin")) + sorted(snapshot.glob("*.ftz"))):
        raise InputError(f"{key}: `{name}` holds no fastText model.")
    return Resource.of(files[0])


@functools.lru_cache(maxsize=1)
def _load(model: Resource) -> Any:
    import fasttext

    try:
        return fasttext.load_model(str(model.path))
    except ValueError as error:
        raise InputError(f"language.model: {model.path} is not a fastText model.") from error


@functools.cache
def _language_code(label: str) -> str:
    """`__label__cmn_Hani` and `__label__zh` both give `zh`."""
    import langcodes

    code = label.removeprefix("__label__").split("_")[0].lower()
    return langcodes.standardize_tag(code, macro=True) if langcodes.tag_is_valid(code) else code


def apply_model(units: Units, verdicts: Verdicts, model: Resource) -> None:
    """Replace the verdicts by the model's, from pieces spread evenly over each document."""
    cjk, letters = units.count(CJK_BITS), units.count(LETTER_BITS)
    settled = (cjk < _SHORT_CJK_CHARS) & (CJK_WEIGHT * cjk >= letters - cjk)
    asked = {}
    for row in np.flatnonzero(~settled).tolist():
        text = units.texts[row].as_py().replace("\n", " ").replace("</s>", " ")
        pieces = min(_MAX_PIECES, -(-len(text) // _PIECE_CHARS))
        starts = np.linspace(0, len(text), pieces + 1).astype(int).tolist()
        votes: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for start, end in pairwise(starts):
            piece = text[start : min(end, start + _PIECE_CHARS)]
            for label, chance in zip(*_load(model).predict(piece), strict=True):
                votes[_language_code(label)].append((len(piece.encode()), min(float(chance), 1.0)))
        sure = {
            name: float(sum(size for size, chance in cast if chance >= _MIN_CONFIDENCE))
            for name, cast in votes.items()
        }
        if any(sure.values()):
            asked[row] = sure
            best = votes[max(sure, key=sure.__getitem__)]
            verdicts.confidence[row] = np.mean([chance for _, chance in best])
    verdicts.replace(asked)
