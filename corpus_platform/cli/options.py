"""The arguments that commands share."""

from pathlib import Path
from typing import Annotated

import typer

RecipePath = Annotated[Path, typer.Argument(metavar="RECIPE", help="The recipe's YAML file.")]
RecipeOption = Annotated[
    Path | None, typer.Option("--recipe", help="The recipe whose releases a version is among.")
]
Json = Annotated[bool, typer.Option("--json", help="Print data as JSON on standard output.")]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY.PATH=VALUE", help="Override a value of the recipe."),
]
Workers = Annotated[
    int | None, typer.Option("--workers", min=1, max=1024, help="Processes. Default: one per core.")
]
StorePath = Annotated[
    str | None, typer.Option("--store", help="The store. Default: .corpus beside the recipe.")
]
LockPath = Annotated[
    Path | None, typer.Option("--lock", help="The lock file. Default: beside the recipe, as .lock.")
]
