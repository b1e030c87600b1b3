"""The recipe as a JSON Schema, with which editors complete and check it."""

from collections.abc import Callable, Iterator
from typing import Any

import orjson
from pydantic.json_schema import CoreRef, GenerateJsonSchema

from corpus_platform.filtering.catalog import SIGNALS
from corpus_platform.filtering.settings import Bounds, RuleSettings
from corpus_platform.recipe.describing import meanings, plain_default
from corpus_platform.recipe.model import Recipe

Schema = dict[str, Any]

_COUNT = {"type": "string", "pattern": r"^\d[\d.,_ ]*([eE]\+?\d+)? ?[kKmMgGtT]?[bB]?$"}
_PERCENT = {"type": "string", "pattern": r"^\d+(\.\d+)? ?%$"}


def schema() -> Schema:
    """The recipe's JSON Schema. It does not check how values bear on each other."""
    Bounds.model_rebuild()
    whole = Recipe.model_json_schema(schema_generator=_AsWritten)
    whole["required"].remove("name")
    return {"$schema": _AsWritten.schema_dialect} | whole | {"title": "corpus-platform recipe"}


def schema_text() -> bytes:
    return orjson.dumps(schema(), option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)


class _AsWritten(GenerateJsonSchema):
    """Pydantic describes values as they are after tidying. Recipes hold them as typed."""

    def generate_inner(self, schema: Any) -> Schema:
        """Pydantic leaves a bound that follows a validator under its own name."""
        found = super().generate_inner(schema)
        names = self.ValidationsMapping.numeric
        return {names.get(key, key): value for key, value in found.items()}

    def function_before_schema(self, schema: Any) -> Schema:
        tidy, read = self.generate_inner(schema["schema"]), schema["function"]["function"]
        if _reading(read, False) == dict.fromkeys(Bounds.model_fields):
            return self._rule()
        return self.get_union_of_schemas([tidy, *_short_forms(read, tidy)])

    def function_wrap_schema(self, schema: Any) -> Schema:
        return self.get_union_of_schemas(
            [self.generate_inner(schema["schema"]), {"type": "string"}]
        )

    def dict_schema(self, schema: Any) -> Schema:
        values = self.generate_inner(schema["values_schema"])
        if values == self._rule():
            return self._define("Rules", self._rules())
        return {"type": "object", "additionalProperties": values}

    def str_schema(self, schema: Any) -> Schema:
        # YAML reads the name 2024 as a number. An editor's `\w` would refuse a Chinese name.
        return {"type": ["string", "number"]}

    date_schema = str_schema

    def default_schema(self, schema: Any) -> Schema:
        return self.generate_inner(schema["schema"])

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: Any) -> Schema:
        found, model = super().model_schema(schema), schema["cls"]
        described = meanings(model)
        for name, field in model.model_fields.items():
            notes = {"description": described.get(name), "default": plain_default(field)}
            own = found["properties"][field.alias or name]
            own.update({key: value for key, value in notes.items() if value is not None})
        if model is RuleSettings:
            rules = self._rules()
            found |= rules | {"properties": found["properties"] | rules["properties"]}
        return found

    def _rule(self) -> Schema:
        bounds = self.generate_inner(Bounds.__pydantic_core_schema__)
        return self._define("Rule", {"anyOf": [bounds, {"const": False}]})

    def _rules(self) -> Schema:
        """Other keys are allowed, since a plug-in's signals have names of their own."""
        rule = self._rule()
        signals = {name: rule | {"description": meaning} for name, meaning in SIGNALS.items()}
        return {"type": "object", "properties": signals, "additionalProperties": rule}

    def _define(self, name: str, definition: Schema) -> Schema:
        key, reference = self.get_cache_defs_ref_schema(CoreRef(name))
        self.definitions[key] = definition
        return reference


def _short_forms(read: Callable[[Any], Any], tidy: Schema) -> Iterator[Schema]:
    """What a validator accepts beside the tidy value, found by asking it."""
    if isinstance(_reading(read, "50B"), int):
        yield _COUNT
    if isinstance(_reading(read, "80%"), float):
        yield _PERCENT
    if isinstance(_reading(read, "word"), list) and "items" in tidy:
        yield tidy["items"]
    if len(_reading(read, "two,words") or ()) == 2:
        yield {"type": "string"}
    if isinstance(_reading(read, "word"), dict):
        yield {"type": ["string", "array"]}
    section = {"key": 1}
    if isinstance(named := _reading(read, section), dict) and section in named.values():
        yield tidy["additionalProperties"]
    for flag in (False, True, None):
        if _reading(read, flag, refused=flag) not in (flag, [flag]):
            yield {"const": flag}


def _reading(read: Callable[[Any], Any], value: Any, refused: Any = None) -> Any:
    try:
        return read(value)
    except ValueError, TypeError, AttributeError:
        return refused
