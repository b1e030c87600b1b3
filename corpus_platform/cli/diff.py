"""`corpus diff`."""

from typing import TYPE_CHECKING, Annotated, Any, Unpack

import typer

import corpus_platform
from corpus_platform.cli.options import Among, Json
from corpus_platform.cli.terminal import cell, show, show_json, show_table

if TYPE_CHECKING:
    from corpus_platform.store.releases import Release

_RELEASE = "A release's folder, its version, `current` or `previous`."


def diff(
    before: Annotated[str, typer.Argument(metavar="A", help=_RELEASE)],
    after: Annotated[str, typer.Argument(metavar="B", help=_RELEASE)],
    json: Json = False,
    **where: Unpack[Among],
) -> None:
    """Compare two releases: recipes, figures, and the documents that came and went."""
    (show_json if json else _show)(corpus_platform.diff(before, after, **where))


def show_smoke(release: Release) -> None:
    from corpus_platform.insight.comparing import since_last_smoke

    if comparison := since_last_smoke(release):
        show("\nSince the last smoke build:")
        _show(comparison)


def _show(comparison: dict[str, Any]) -> None:
    versions = [comparison["before"], comparison["after"]]
    for part in ("recipe", "figures"):
        if changes := comparison[part]:
            rows = (
                [change["key"], cell(change["before"]), cell(change["after"])] for change in changes
            )
            show_table([part, *versions], rows)
            show()
        else:
            show(f"No change in the {part}.")
    if moves := comparison["documents"]:
        rows = (
            [m["direction"], f"{m['documents']:,}", m["source"], m["cause"], m["examples"][0]["id"]]
            for m in moves
        )
        show_table(["", "documents", "source", "cause", "for example"], rows, right=(1,))
    elif moves is None:
        show("Documents are not compared: a release is away from the store that built it.")
    else:
        show("The same documents are kept.")
