"""Validation errors in the recipe's own terms."""

import re
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ValidationError

from corpus_platform.core.errors import suggest
from corpus_platform.filtering.settings import Bounds
from corpus_platform.recipe.describing import models_in, places
from corpus_platform.recipe.document import Document, Place
from corpus_platform.recipe.model import Recipe

_MAX_SHOWN = 10
_COLON = re.compile(r"^\w+(：|:(?!//))")
_COLON_ADVICE = "A key ends with an ASCII colon and a space."
_SHAPES = {"use": "module:Class", "url": "a URL that starts with http:// or https://"}
_PLAIN = {"missing": "this key is required", "too_short": "this must not be empty"}
# For sections that people take for single values.
_EXAMPLES = {
    "sources": "names with their paths, such as {news: data/news}",
    "benchmarks": "names with their paths, such as {gsm8k: evals/test.jsonl}",
    "tokenizer": "settings such as {from: openai-community/gpt2}, or false",
    "language": "settings such as {min_share: 85%} (the languages to keep are `languages`)",
}


def explain(error: ValidationError, document: Document) -> str:
    messages: dict[Place, str] = {}
    # A mistyped key also makes the right one missing; the first says more.
    for found in sorted(error.errors(), key=lambda found: found["type"] == "missing"):
        # Pydantic also lists the branch of a union, and marks errors in keys, in brackets.
        place = tuple(str(part) for part in found["loc"] if "[" not in str(part))
        if found["type"] == "missing" and any(at[:-1] == place[:-1] for at in messages):
            continue
        # The other branch of a union has less to say than an error inside this one.
        if any(at[: len(place)] == place for at in messages):
            continue
        messages.setdefault(place, document.error(place, _cause(found, place)))
    shown = list(messages.values())
    more = [f"And {len(shown) - _MAX_SHOWN} more."] if len(shown) > _MAX_SHOWN else []
    return "\n".join(shown[:_MAX_SHOWN] + more)


def _cause(found: Any, place: Place) -> str:
    kind, given = found["type"], found["input"]
    if kind == "extra_forbidden":
        return f"unknown key. {_advice(place)}"
    if kind == "value_error":
        return f"{found['ctx']['error']}."
    if kind == "string_pattern_mismatch":
        shape = _SHAPES.get(place[-1], "letters, digits, `_`, `-` and `.` only")
        return f"expected {shape}; got {given!r}."
    if kind == "model_type" and found["ctx"]["class_name"] == "Bounds":
        return f"expected bounds such as {{min: 50}}, or false; got {given!r}."
    cause = _PLAIN.get(kind) or found["msg"].replace("Input should be", "expected")
    if kind in ("model_type", "dict_type"):
        cause = f"expected {_EXAMPLES.get('.'.join(place), 'a mapping of keys to values')}"
        if isinstance(given, str) and _COLON.search(given):
            return f"{cause}; got {given!r:.60}. {_COLON_ADVICE}"
    return f"{cause}." if isinstance(given, dict | list) else f"{cause}; got {given!r:.60}."


def _advice(place: Place) -> str:
    key = place[-1]
    if _COLON.search(key):
        return _COLON_ADVICE
    known = _keys_at(place[:-1])
    homes = [home for model, home in places().items() if key in _keys_of(model)]
    if homes and not get_close_matches(key, known, cutoff=0.8):
        named = (f"under `{home}`" if home else "at the top level" for home in homes[:3])
        return f"It belongs {' or '.join(named)}."
    return suggest(key, known)


def _keys_at(place: Place) -> list[str]:
    model: type[BaseModel] = Recipe
    for part in place:
        fields = {field.alias or name: field for name, field in model.model_fields.items()}
        if part in fields:
            model = next(models_in(fields[part].annotation), Bounds)
        elif model.model_config.get("extra") == "allow":
            model = Bounds
    return _keys_of(model)


def _keys_of(model: type[BaseModel]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]
