"""What the settings' models say of themselves, for errors, the reference and the schema."""

import ast
import functools
import inspect
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from corpus_platform.core.settings import Settings
from corpus_platform.recipe.model import Recipe


@functools.cache
def places() -> dict[type[BaseModel], str]:
    """Each model of a recipe, with the first key that holds it."""
    found: dict[type[BaseModel], str] = {}

    def visit(model: type[BaseModel], place: tuple[str, ...]) -> None:
        found[model] = ".".join(place)
        for name, field in model.model_fields.items():
            is_named = get_origin(field.annotation) is dict
            for inner in models_in(field.annotation):
                if inner not in found:
                    visit(inner, (*place, field.alias or name, *["<name>"] * is_named))

    visit(Recipe, ())
    return found


def models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    is_class = get_origin(annotation) is None and isinstance(annotation, type)
    if is_class and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from models_in(argument)


def meanings(model: type[BaseModel]) -> dict[str, str]:
    """Each field's docstring. Pydantic can collect them, but then every command pays for it."""
    found = {}
    for base in reversed(model.__mro__[: model.__mro__.index(Settings)]):
        [definition] = ast.parse(inspect.getsource(base)).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = one_line(text)
    return found


def plain_default(field: FieldInfo) -> Any:
    """None where there is no default, or it is empty or a whole section."""
    value = None if field.is_required() else field.get_default(call_default_factory=True)
    return None if value in ({}, [], ()) or isinstance(value, BaseModel) else value


def one_line(text: str | None) -> str:
    return " ".join((text or "").split())
