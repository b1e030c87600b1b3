"""`corpus releases`, `rollback`, `verify` and `report`."""

from typing import Annotated, Unpack

import typer

import corpus_platform
from corpus_platform.cli.options import Among, Json, RecipePath, Target, Where
from corpus_platform.cli.terminal import say, show, show_json, show_table
from corpus_platform.core.formatting import short_bytes, short_count


def releases(recipe: RecipePath, json: Json = False, **where: Unpack[Where]) -> None:
    """List a recipe's releases, newest first."""
    found = corpus_platform.releases(recipe, **where)
    if json:
        show_json(found)
        return
    rows = (
        [
            row["version"],
            row["date"],
            f"{row['documents']:,}",
            short_count(row["tokens"]) if "tokens" in row else "",
            short_bytes(row["size"]),
            "current" if row["current"] else "blocked" * row["blocked"],
        ]
        for row in found
    )
    show_table(["version", "date", "documents", "tokens", "size", ""], rows, right=(2, 3, 4))


def rollback(
    recipe: RecipePath,
    version: Annotated[
        str | None, typer.Argument(help="Default: the release before the current one.")
    ] = None,
    json: Json = False,
    **where: Unpack[Where],
) -> None:
    """Point `current` at an earlier release. The next build moves it again."""
    release = corpus_platform.rollback(recipe, version, **where)
    if json:
        show_json({"version": release.version, "release": str(release.path)})
    else:
        show(f"The current release is {release.path}")


def verify(release: Target, json: Json = False, **where: Unpack[Among]) -> None:
    """Check every file of a release against its checksum."""
    result = corpus_platform.verify(release, **where)
    if json:
        show_json(result)
    for name, cause in result["faults"].items():
        say(f"Error: {result['release']}/{name}: {cause}.")
    if result["faults"]:
        raise typer.Exit(1)
    if not json:
        show(f"All {result['files']:,} files of {result['release']} are as published.")


def report(release: Target, json: Json = False, **where: Unpack[Among]) -> None:
    """Print the path of a release's report, or with --json its figures."""
    found = corpus_platform.report(release, **where)
    if json:
        show_json(found)
    else:
        show(found["report"])
