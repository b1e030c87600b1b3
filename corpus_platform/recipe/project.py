"""A recipe that has been read and checked, with the folder that its paths start from."""

import re
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from corpus_platform.core.errors import RecipeError, suggest
from corpus_platform.core.plugins import Plugin, Signal
from corpus_platform.filtering.catalog import SIGNALS
from corpus_platform.filtering.custom import custom_columns
from corpus_platform.recipe.checks import check_names
from corpus_platform.recipe.document import Document, Overrides, Place, read_document
from corpus_platform.recipe.explaining import explain
from corpus_platform.recipe.model import Recipe
from corpus_platform.recipe.reserved import RESERVED
from corpus_platform.recipe.rules import check_rules


@dataclass(frozen=True)
class Project:
    recipe: Recipe
    path: Path
    signals: list[Plugin]
    digest: str
    """Of the values as written, with `--set` on top."""

    @property
    def folder(self) -> Path:
        return self.path.parent


def load_project(path: str | Path, overrides: Overrides = ()) -> Project:
    """Every error in the recipe is raised here, before any data is read."""
    document = read_document(path, overrides)
    default_name = re.sub(r"[^\w.\-]+", "-", document.path.stem).strip(".-")[:100] or "corpus"
    try:
        recipe = Recipe.model_validate({"name": default_name} | document.values)
    except ValidationError as error:
        raise RecipeError(explain(error, document)) from error
    path = document.path.absolute()
    plugins, custom = _find_signals(recipe, document, path.parent)
    check_rules(recipe, document, [*SIGNALS, *custom])
    _check_needs_tokenizer(recipe, document)
    _check_source_names(recipe, document)
    _check_sources(recipe, document, path.parent)
    check_names(recipe.checks, document, recipe.sources, [*SIGNALS, *custom])
    return Project(recipe, path, plugins, document.digest)


def _find_signals(
    recipe: Recipe, document: Document, folder: Path
) -> tuple[list[Plugin], list[str]]:
    plugins, columns = [], list[str]()
    for index, entry in enumerate(recipe.signals):
        try:
            plugins.append(Plugin.find(entry.use, entry.model_extra or {}, folder, Signal))
            for name in custom_columns(plugins[-1]):
                if name.lower() in RESERVED or name in columns:
                    raise RecipeError(f"{entry.use} writes `{name}`, which is a column already.")
                columns.append(name)
        except RecipeError as error:
            raise RecipeError(document.error(("signals", str(index)), str(error))) from error
    return plugins, columns


def _check_sources(recipe: Recipe, document: Document, folder: Path) -> None:
    errors = []
    for name, source in recipe.sources.items():
        if cause := source.refusal(recipe.usage):
            errors.append(document.error(("sources", name), cause))
        try:
            source.find_reader(folder)
        except RecipeError as error:
            errors.append(document.error(("sources", name, "reader"), str(error)))
    if errors:
        raise RecipeError("\n".join(errors))


def _check_source_names(recipe: Recipe, document: Document) -> None:
    named: dict[Place, list[str]] = {
        ("quality", "reference"): recipe.quality.reference if recipe.quality else [],
        ("dedup", "priority"): recipe.dedup.priority if recipe.dedup else [],
        **{("holdout", split, "sources"): own.sources for split, own in recipe.holdout.items()},
    }
    for place, names in named.items():
        for name in (name for name in names if name not in recipe.sources):
            cause = f"`{name}` is not a source. {suggest(name, recipe.sources)}"
            raise RecipeError(document.error(place, cause))


def _check_needs_tokenizer(recipe: Recipe, document: Document) -> None:
    if recipe.tokenizer:
        return
    if key := recipe.mix.needs_tokens:
        cause = "a budget in tokens needs a tokenizer, and `tokenizer` is false."
        raise RecipeError(document.error(("mix", key), cause))
    if "jsonl" not in recipe.export:
        cause = "without a tokenizer only `jsonl` can be written."
        raise RecipeError(document.error(("export",), cause))
