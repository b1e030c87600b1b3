"""The manual's generated pages: `python -m corpus_platform.recipe.reference docs`."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import orjson
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from corpus_platform.filtering.catalog import SIGNALS
from corpus_platform.filtering.defaults import default_layers
from corpus_platform.recipe.describing import meanings, models_in, one_line, places, plain_default
from corpus_platform.recipe.model import Recipe

_RECIPE = """\
# The recipe

A recipe is a YAML file, and its paths start from its own folder. To look a setting up by what it
does, see [capabilities](capabilities.md).

```yaml
sources:
  news: {path: data/news/*.jsonl, domain: news, level: curated}
  crawl: data/crawl
rules:
  chars: {min: 100}
mix:
  weights: {news: 0.3, rest: 0.7}
```

- `false` turns a section off, where its table says so.
- Counts may be written as `32K`, `1.5M` or `50B`, and shares as `0.8` or `80%`.
- `--set key.path=value` overrides any value for one command.
- An unknown key is an error that gives the line and the nearest known key.
- A recipe may have up to 4 MiB, 20 levels and 500,000 values.

## In an editor

`corpus init` writes a JSON Schema beside the recipe, and names it in the recipe's first line. An
editor with the YAML language server, such as VS Code with its YAML extension, then completes and
explains keys. For a recipe of your own, or after an upgrade, write the file and add the line:

```sh
corpus schema > .recipe.schema.json
```

```text
# yaml-language-server: $schema=.recipe.schema.json
```

The schema knows keys, kinds of value and choices, each in its usual spelling. `corpus plan` checks
the rest.
"""
_SIGNALS = """\
# Signals

Every document is measured once. Each signal is a column of the [ledger](questions.md), and a
[rule](rules.md) can bound any of them. A [plug-in](plugins.md#signals) adds your own.

```yaml
rules:
  chars: {min: 100, max: 5000}
  duplicate_line_ratio: {max: 40%}
  stop_words: false
```

A **unit** is a word, or one Chinese character. The last three columns are the default bounds, with
English before Chinese where they differ. *Prose* is a source with a domain other than `web`, or a
`level` above `raw`; [layers](rules.md#layers) has the details.

| Signal | Measures | Prose | Raw web | Code, math |
|---|---|---|---|---|
"""


def pages() -> dict[str, str]:
    """`make docs` writes these, and a test holds them to the models."""
    sections = (line for model in places() for line in _section(model))
    return {
        "recipe.md": "\n".join([_RECIPE, *sections]),
        "signals.md": _SIGNALS + "".join(map(_signal, SIGNALS)),
    }


def _section(model: type[BaseModel]) -> Iterator[str]:
    heading = f"## `{place}`" if (place := places()[model]) else "## Top level"
    yield from (heading, "", one_line(model.__doc__), "")
    yield from ("| Key | Default | Meaning |", "|---|---|---|")
    described = meanings(model)
    for name, field in model.model_fields.items():
        key = f"`{field.alias or name}`"
        meaning = described.get(name, "")
        if inner := next(models_in(field.annotation), None):
            key = f"[{key}](#{re.sub('[.<>]', '', places()[inner])})"
            meaning = meaning or re.split(r"(?<=\.) ", one_line(inner.__doc__))[0]
        yield f"| {key} | {_default(field)} | {_meaning(field, meaning)} |"
    yield ""


def _default(field: FieldInfo) -> str:
    if (value := plain_default(field)) is None:
        return "required" * (field.is_required() and field is not Recipe.model_fields["name"])
    if isinstance(value, list):
        return f"`[{', '.join(value)}]`"
    return f"`{orjson.dumps(value).decode().strip(chr(34))}`"


def _meaning(field: FieldInfo, docstring: str) -> str:
    choices = ", ".join(
        f"`{str(c).lower() if isinstance(c, bool) else c}`" for c in _choices(field.annotation)
    )
    is_switch = isinstance(field.default, BaseModel) and type(None) in get_args(field.annotation)
    parts = [
        docstring,
        f"Values: {choices}." * ("," in choices),
        "`false` turns it off." * is_switch,
    ]
    return " ".join(filter(None, parts)).replace("|", "\\|")


def _choices(annotation: Any) -> Iterator[Any]:
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    elif get_origin(annotation) is not dict:
        for argument in get_args(annotation):
            yield from _choices(argument)


def _signal(name: str) -> str:
    cells = [f"`{name}`", SIGNALS[name]]
    for domain in ("news", "web", "code"):
        english, chinese = (_bounds(name, language, domain) for language in ("en", "zh"))
        cells.append(english if english == chinese else f"{english or 'any'}; {chinese or 'any'}")
    return f"| {' | '.join(cells)} |\n"


def _bounds(name: str, language: str, domain: str) -> str:
    layers = default_layers(language, domain, raw_web=domain == "web")
    ends = {end: value for layer in layers for end, value in layer.get(name, {}).items()}
    low, high = ends.get("min"), ends.get("max")
    if low is not None and high is not None:
        return f"{low:g} to {high:g}"
    return f"≥ {low:g}" if low is not None else f"≤ {high:g}" if high is not None else ""


if __name__ == "__main__":
    for page, text in pages().items():
        (Path(sys.argv[1]) / page).write_text(text)
