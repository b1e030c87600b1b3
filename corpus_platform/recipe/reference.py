"""docs/recipe.md, from the settings' models: `python -m corpus_platform.recipe.reference`."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Literal, get_args, get_origin

import orjson
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from corpus_platform.core.settings import Settings
from corpus_platform.filtering.catalog import SIGNALS
from corpus_platform.recipe.explaining import models_in
from corpus_platform.recipe.model import Recipe

_INTRODUCTION = """\
# The recipe

A recipe is a YAML file, and its paths start from its own folder. Only `sources` is required.

```yaml
sources:
  news: {path: data/news/*.jsonl.zst, domain: news, level: curated}
  crawl: data/crawl
rules:
  chars: {min: 100}
mix:
  weights: {news: 0.3, web: 0.7}
```

- `false` turns a section off, where its table says so.
- Counts may be written as `32K`, `1.5M` or `50B`, and shares as `0.8` or `80%`.
- `--set key.path=value` overrides any value for one command.
- An unknown key is an error that gives the line and the nearest known key.
- A recipe may have up to 4 MiB, 20 levels and 500,000 values.
"""


def reference() -> str:
    """`make docs` writes this page, and a test holds it to the models."""
    signals = (f"| `{name}` | {meaning} |" for name, meaning in SIGNALS.items())
    heading = [
        "## Signals",
        "",
        "A rule can bound any of these.",
        "",
        "| Signal | Measures |",
        "|---|---|",
    ]
    return "\n".join([_INTRODUCTION, *_section(Recipe, (), set()), *heading, *signals]) + "\n"


def _section(model: type[BaseModel], place: tuple[str, ...], seen: set[type]) -> Iterator[str]:
    seen.add(model)
    yield from (
        f"## `{'.'.join(place)}`" if place else "## Top level",
        "",
        _line(model.__doc__),
        "",
    )
    yield from ("| Key | Default | Meaning |", "|---|---|---|")
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    docstrings = _docstrings(model)
    for name, field in model.model_fields.items():
        meaning = _meaning(field, docstrings.get(name, ""))
        yield f"| `{field.alias or name}` | {_default(field)} | {meaning} |"
    yield ""
    for name, field in fields.items():
        for inner in models_in(field.annotation):
            if inner not in seen:
                is_named = get_origin(field.annotation) is dict
                yield from _section(inner, (*place, name, *["<name>"] * is_named), seen)


def _docstrings(model: type[BaseModel]) -> dict[str, str]:
    """Pydantic can collect these, but then every command pays for parsing the source."""
    found = {}
    for base in reversed(model.__mro__[: model.__mro__.index(Settings)]):
        [definition] = ast.parse(inspect.getsource(base)).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = text
    return found


def _default(field: FieldInfo) -> str:
    value = None if field.is_required() else field.get_default(call_default_factory=True)
    if value is None or value in ({}, []) or isinstance(value, BaseModel):
        return ""
    return f"`{orjson.dumps(value, default=str).decode().replace(chr(34), '').replace(',', ', ')}`"


def _meaning(field: FieldInfo, docstring: str) -> str:
    choices = ", ".join(
        f"`{str(c).lower() if isinstance(c, bool) else c}`" for c in _choices(field.annotation)
    )
    parts = [
        _line(docstring),
        f"Values: {choices}." if "," in choices else "",
        "See its table." if any(models_in(field.annotation)) and not docstring else "",
        "`false` turns it off."
        if isinstance(field.default, BaseModel) and type(None) in get_args(field.annotation)
        else "",
    ]
    return " ".join(filter(None, parts)).replace("|", "\\|")


def _choices(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    elif get_origin(annotation) is not dict:
        for argument in get_args(annotation):
            yield from _choices(argument)


def _line(text: str | None) -> str:
    return " ".join((text or "").split())


if __name__ == "__main__":
    print(reference(), end="")
