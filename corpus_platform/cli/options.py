"""The arguments that commands share. A command takes a group as `**where: Unpack[Where]`."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypedDict, get_args, get_type_hints

import typer

RecipePath = Annotated[Path, typer.Argument(metavar="RECIPE", help="The recipe's YAML file.")]
Target = Annotated[
    str,
    typer.Argument(
        metavar="RELEASE", help="A recipe (its current release), a folder or a version."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print data as JSON on standard output.")]


class Where(TypedDict, total=False):
    overrides: Annotated[
        list[str],
        typer.Option("--set", metavar="KEY.PATH=VALUE", help="Override a value of the recipe."),
    ]
    store: Annotated[
        str | None,
        typer.Option(metavar="PATH_OR_URL", help="The store. Default: .corpus beside the recipe."),
    ]
    lock: Annotated[
        Path | None, typer.Option(help="The lock file. Default: beside the recipe, as .lock.")
    ]


class Working(Where, total=False):
    workers: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Processes. Default: one per core.")
    ]


class Among(Where, total=False):
    recipe: Annotated[
        Path | None, typer.Option("--recipe", help="The recipe whose releases a version is among.")
    ]


# So that a build's options can be repeated to any command that asks about it.
_IDLE_WORKERS = Annotated[int | None, typer.Option("--workers", hidden=True)]


def expanded(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with an option for each field of its group. Those not given are left out."""
    *own, last = inspect.signature(command).parameters.values()
    if last.kind is not last.VAR_KEYWORD:
        return command
    [group] = get_args(last.annotation)
    fields = get_type_hints(group, include_extras=True)
    options = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)
        for name, hint in (fields | {"workers": fields.get("workers", _IDLE_WORKERS)}).items()
    ]

    @functools.wraps(command)
    def run(**values: Any) -> None:
        named = {parameter.name: values[parameter.name] for parameter in own}
        command(**named, **{name: values[name] for name in fields if values[name] is not None})

    run.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in (*own, *options)}
    return run
