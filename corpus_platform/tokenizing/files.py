"""The files of a release's tokenizer, from a trained model or an imported tokenizer."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson

from corpus_platform.core.errors import InputError
from corpus_platform.core.hub import hub_files, is_hub_name
from corpus_platform.core.resources import Resource
from corpus_platform.tokenizing.conversion import (
    added_token,
    guard_spellings,
    to_tokenizer_json,
)
from corpus_platform.tokenizing.model_file import parse_model

JSON, MODEL, CONFIG = "tokenizer.json", "tokenizer.model", "tokenizer_config.json"
_SPECIAL_MAP = "special_tokens_map.json"
_USUAL_EOS = ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>", "[SEP]")
_USUAL_PAD = ("<pad>", "<|pad|>", "[PAD]")


@dataclass(frozen=True)
class Vocabulary:
    vocab_size: int
    eos_id: int
    pad_id: int

    @property
    def width(self) -> int:
        """Bytes per stored id."""
        return 2 if self.vocab_size <= 1 << 16 else 4


def find_tokenizer(name: str, folder: Path) -> dict[str, Resource]:
    """The files of a tokenizer that is named by a path or on the hub."""
    path = folder / Path(name).expanduser()
    if not path.exists():
        if path.suffix in (".json", ".model") or not is_hub_name(name) or name.startswith("."):
            raise InputError(f"tokenizer.from: no such file or folder: {path}")
        path = hub_files(name, ["tokenizer.[jm]*", CONFIG, _SPECIAL_MAP])
    if (path / "tokenizer").is_dir():
        path /= "tokenizer"
    if path.is_file():
        found = {JSON if path.suffix.lower() == ".json" else MODEL: path}
        beside = (CONFIG, _SPECIAL_MAP) if path.name == JSON else ()
        found |= {name: path.with_name(name) for name in beside}
    else:
        found = {name: path / name for name in (JSON, MODEL, CONFIG, _SPECIAL_MAP)}
    files = {name: Resource.of(file) for name, file in found.items() if file.is_file()}
    if JSON not in files and MODEL not in files:
        raise InputError(f"tokenizer.from: {path} holds neither {JSON} nor {MODEL}.")
    return files


def complete_files(
    given: dict[str, bytes], eos_token: str | None
) -> tuple[dict[str, bytes], Vocabulary]:
    """Files that `AutoTokenizer` loads, with a pad token that is not the end token."""
    named = orjson.loads(given.get(_SPECIAL_MAP, b"{}")) | orjson.loads(given.get(CONFIG, b"{}"))
    definition = orjson.loads(given[JSON]) if JSON in given else to_tokenizer_json(given[MODEL])
    if JSON not in given:
        trainer = parse_model(given[MODEL]).trainer_spec
        named = {"eos_token": trainer.eos_piece, "bos_token": trainer.bos_piece} | named
    ids = token_ids(definition)

    def known(role: str) -> list[str]:
        token = named.get(role)
        token = token.get("content") if isinstance(token, dict) else token
        return [token] if token in ids else []

    added = {token["content"] for token in definition["added_tokens"]}
    # A vocabulary may hold another model's end token as an ordinary piece.
    usual = sorted(_USUAL_EOS, key=lambda token: token not in added)
    choices = [eos_token] if eos_token else [*known("eos_token"), *usual]
    if not (eos := next((token for token in choices if token in ids), None)):
        raise InputError(
            f"tokenizer.from: the tokenizer has no token `{choices[0]}` to end a document. "
            "Name one with `tokenizer.eos_token`."
        )
    pads = (
        token for token in [*known("pad_token"), *_USUAL_PAD] if token in added and token != eos
    )
    pad = next(pads, "<|pad|>")
    ids.setdefault(pad, max(ids.values()) + 1)
    others = [token for token in definition["added_tokens"] if token["content"] not in (eos, pad)]
    ours = [added_token(ids[token], token) for token in (eos, pad)]
    definition["added_tokens"] = sorted(others + ours, key=lambda token: token["id"])
    guard_spellings(definition)
    definition["truncation"] = definition["padding"] = None
    config = {
        "tokenizer_class": "PreTrainedTokenizerFast",
        "eos_token": eos,
        "pad_token": pad,
        **{role: token for role in ("bos_token", "unk_token") for token in known(role)},
        **{key: named[key] for key in ("chat_template",) if key in named},
        "split_special_tokens": True,
        "clean_up_tokenization_spaces": False,
    }
    files = {
        JSON: orjson.dumps(definition),
        CONFIG: orjson.dumps(config, option=orjson.OPT_INDENT_2),
    }
    files |= {MODEL: given[MODEL]} if MODEL in given else {}
    return files, Vocabulary(max(ids.values()) + 1, ids[eos], ids[pad])


def token_ids(definition: dict[str, Any]) -> dict[str, int]:
    vocabulary = definition["model"]["vocab"]
    if isinstance(vocabulary, list):
        vocabulary = {piece: index for index, (piece, _) in enumerate(vocabulary)}
    return vocabulary | {token["content"]: token["id"] for token in definition["added_tokens"]}  # type: ignore[no-any-return]
