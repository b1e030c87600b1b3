"""`corpus gc`."""

from typing import Annotated, Unpack

import typer

import corpus_platform
from corpus_platform.cli.build import Building
from corpus_platform.cli.options import Json, RecipePath
from corpus_platform.cli.stopping import while_building
from corpus_platform.cli.terminal import show, show_json
from corpus_platform.core.formatting import short_bytes


def gc(
    recipe: RecipePath,
    keep: Annotated[
        int | None,
        typer.Option(min=0, help="Also delete all but this many releases and `current`."),
    ] = None,
    purge: Annotated[
        bool, typer.Option("--purge", help="Erase taken-down text, and the releases that hold it.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Delete. Without it, only say what would go.")
    ] = False,
    json: Json = False,
    **where: Unpack[Building],
) -> None:
    """Free what no kept release and no current plan needs. Waits for running builds."""
    with while_building():
        result = corpus_platform.gc(recipe, keep=keep, purge=purge, delete=yes, **where)
    if json:
        show_json(result)
        return
    verb = "Deleted" if yes else "Would delete"
    if purge:
        show(f"{verb} the text of {result['purged']:,} taken-down documents.")
    for release in result["releases"]:
        show(f"{verb} the release {release}")
    for stage, count in result["tasks"].items():
        show(f"{verb} {count:,} outputs of `{stage}`")
    size = short_bytes(result["bytes"])
    show(f"{size} freed." if yes else f"{size} would be freed. Add --yes to delete.")
