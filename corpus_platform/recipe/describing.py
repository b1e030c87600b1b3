"""What the settings' models say of themselves, for the reference and the schema."""

import ast
import inspect
from itertools import pairwise
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from corpus_platform.core.settings import Settings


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
