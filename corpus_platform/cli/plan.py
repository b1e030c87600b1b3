"""`corpus plan`."""

from typing import Unpack

import corpus_platform
from corpus_platform.cli.options import Json, RecipePath, Where
from corpus_platform.cli.terminal import show, show_json, show_table


def plan(recipe: RecipePath, json: Json = False, **where: Unpack[Where]) -> None:
    """Show what a build would run, and why. Runs nothing."""
    plans = corpus_platform.plan(recipe, **where)
    recall = corpus_platform.dedup_recall(recipe, **where)
    if json:
        show_json({"tasks": plans, "dedup": recall})
        return
    rows = (
        [
            name,
            *(
                f"{count:,}" if count else ""
                for count in (found.stale, found.waiting, found.cached)
            ),
            "\n".join(f"{cause} ({_parts(parts)})" for cause, parts in found.reasons.items()),
        ]
        for name, found in plans.items()
    )
    show_table(["stage", "to run", "waiting", "cached", "why"], rows, right=(1, 2, 3))
    if not any(found.reasons for found in plans.values()):
        show("\nEverything is up to date.")
    elif any(found.waiting for found in plans.values()):
        show("\nA waiting task runs only if its input turns out to have changed.")
    if recall:
        show("\nMinHash: {bands} bands of {rows} rows, threshold {threshold:g}.".format(**recall))
        shares = (
            [f"{row['jaccard']:g}", f"{row['paired']:.1%}", f"{row['removed']:.1%}"]
            for row in recall["recall"]
        )
        show_table(["Jaccard", "pairs compared", "pairs merged"], shares, right=(0, 1, 2))


def _parts(parts: list[str]) -> str:
    return parts[0] + (f" and {len(parts) - 1:,} more" if len(parts) > 1 else "")
