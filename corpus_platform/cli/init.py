"""`corpus init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from corpus_platform.cli.options import Json
from corpus_platform.cli.terminal import show, show_json


def init(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Files, folders, globs or URLs.")
    ],
    output: Annotated[
        Path, typer.Option("--output", "-o", help="Where to write the recipe.")
    ] = Path("recipe.yaml"),
    force: Annotated[bool, typer.Option("--force", help="Replace an existing recipe.")] = False,
    json: Json = False,
) -> None:
    """Write a commented recipe for the files at these paths."""
    from corpus_platform.recipe.starter import write_starter

    sources = write_starter(paths, output, force=force)
    if json:
        show_json({"recipe": str(output.absolute()), "sources": sources})
    else:
        show(f"Wrote {output}, with the sources {', '.join(sources)}.")
        show(f"Add the domains that you know, then run: corpus build {shlex.quote(str(output))}")
