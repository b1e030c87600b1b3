"""A SentencePiece model as a Hugging Face tokenizer.json."""

import base64
import re
from typing import Any

from corpus_platform.tokenizing.model_file import parse_model

SPACE_MARK = "▁"
NORMAL, _UNKNOWN, CONTROL, _USER_DEFINED = 1, 2, 3, 4
UNIGRAM = 1


def added_token(token_id: int, content: str, *, special: bool = True) -> dict[str, Any]:
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": token_id, "content": content, **flags, "special": special}


def to_tokenizer_json(model: bytes, *, space: str = " ") -> dict[str, Any]:
    """With real spaces in the pieces, a literal U+2581 becomes bytes and survives decoding."""
    proto = parse_model(model)
    pieces = [piece.piece.replace(SPACE_MARK, space) for piece in proto.pieces]
    decoders: list[dict[str, Any]] = [{"type": "ByteFallback"}, {"type": "Fuse"}]
    if proto.normalizer_spec.add_dummy_prefix:
        decoders.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [
            added_token(index, pieces[index], special=piece.type != _USER_DEFINED)
            for index, piece in enumerate(proto.pieces)
            if piece.type in (_UNKNOWN, CONTROL, _USER_DEFINED)
        ],
        "normalizer": {
            "type": "Sequence",
            "normalizers": _normalisers(proto.normalizer_spec, space),
        },
        "pre_tokenizer": None,
        "post_processor": None,
        "decoder": {"type": "Sequence", "decoders": decoders},
        "model": _model(proto, pieces),
    }


def guard_spellings(definition: dict[str, Any]) -> None:
    """The library's Unigram would match `</s>` or `<0x41>` in text, so break the text inside them.

    The break comes before the first letter, where a change of script ends a piece anyway.
    """
    # Old files do not name their model's type; only Unigram's vocabulary is a list.
    if not isinstance(definition["model"]["vocab"], list):
        return
    names = (token["content"] for token in definition["added_tokens"] if token["special"])
    parts = (re.fullmatch(r"([^A-Za-z]+)([A-Za-z].*)", name) for name in names)
    patterns = [f"{re.escape(found[1])}(?={re.escape(found[2])})" for found in parts if found]
    patterns += ["<0(?=x[0-9A-F]{2}>)"] * bool(definition["model"].get("byte_fallback"))
    guard = {
        "type": "Split",
        "pattern": {"Regex": "|".join(patterns)},
        "behavior": "MergedWithPrevious",
        "invert": False,
    }
    own = definition.get("pre_tokenizer")
    steps = own.get("pretokenizers", [own]) if own else []
    if patterns and guard not in steps:
        definition["pre_tokenizer"] = {"type": "Sequence", "pretokenizers": [*steps, guard]}


def _normalisers(spec: Any, space: str) -> list[dict[str, Any]]:
    steps: list[dict[str, Any]] = []
    if spec.precompiled_charsmap:
        encoded = base64.b64encode(spec.precompiled_charsmap).decode()
        steps.append({"type": "Precompiled", "precompiled_charsmap": encoded})
    if spec.remove_extra_whitespaces:
        steps.append({"type": "Strip", "strip_left": True, "strip_right": True})
        steps.append({"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " "})
    if spec.add_dummy_prefix:
        steps.append({"type": "Prepend", "prepend": space})
    if space != " ":
        steps.append({"type": "Replace", "pattern": {"String": " "}, "content": space})
    return steps


def _model(proto: Any, pieces: list[str]) -> dict[str, Any]:
    trainer = proto.trainer_spec
    scores = [piece.score for piece in proto.pieces]
    if trainer.model_type == UNIGRAM:
        return {
            "type": "Unigram",
            "unk_id": trainer.unk_id,
            "vocab": list(zip(pieces, scores, strict=True)),
            "byte_fallback": trainer.byte_fallback,
        }
    vocabulary = {piece: index for index, piece in enumerate(pieces)}
    # SentencePiece joins whichever neighbours make the best-scoring piece.
    mergeable = [index for index, piece in enumerate(proto.pieces) if piece.type == NORMAL]
    merges = [
        [piece[:cut], piece[cut:]]
        for piece in map(pieces.__getitem__, sorted(mergeable, key=lambda index: -scores[index]))
        for cut in range(len(piece) - 1, 0, -1)
        if piece[:cut] in vocabulary and piece[cut:] in vocabulary
    ]
    return {
        "type": "BPE",
        "unk_token": trainer.unk_piece,
        "fuse_unk": True,
        "byte_fallback": trainer.byte_fallback,
        "vocab": vocabulary,
        "merges": merges,
    }
