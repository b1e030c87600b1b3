"""`corpus preview`."""

from typing import Annotated, Any, Unpack

import typer

import corpus_platform
from corpus_platform.cli.options import Json, RecipePath, Working
from corpus_platform.cli.terminal import cell, show, show_json, show_table
from corpus_platform.core.formatting import short_count

_BAR_WIDTH = 40
_EXACTNESS = (
    "Documents and lost tokens are exact, before mixing. Gained tokens are estimated from bytes."
)


def preview(
    recipe: RecipePath,
    sweep: Annotated[
        str | None,
        typer.Option(metavar="KEY=A,B,C|START:STOP:STEPS", help="Plot a threshold's range."),
    ] = None,
    force: Annotated[
        bool, typer.Option("--force", help="Read the text again if need be, however much it is.")
    ] = False,
    json: Json = False,
    **where: Unpack[Working],
) -> None:
    """Show what --set or an edit to the recipe would gain and lose, without building."""
    from corpus_platform.core.memory import reuse_freed_memory

    reuse_freed_memory()
    if sweep:
        (show_json if json else _show_sweep)(
            corpus_platform.sweep(recipe, sweep, force=force, **where)
        )
    else:
        (show_json if json else _show_preview)(
            corpus_platform.preview(recipe, force=force, **where)
        )


def _show_preview(result: dict[str, Any]) -> None:
    flows = result["lost"], result["gained"]
    show(f"Compared with {result['against']}.")
    show(f"Kept documents: {result['kept_before']:,} -> {result['kept_after']:,}")
    show(f"Filter verdicts that change: {result['filter_verdicts_changed']:,}")
    if result["changed"]:
        rows = [["all", *_amounts(*flows)]]
        for group in ("reason", "source", "language", "domain"):
            lost, gained = (flow[f"by_{group}"] for flow in flows)
            rows += [
                [f"{group} {name}", *_amounts(lost.get(name), gained.get(name))]
                for name in sorted(lost | gained)
            ]
        show()
        show_table(["", "lost", "tokens", "gained", "tokens"], rows, right=(1, 2, 3, 4))
    for label, flow in zip(("Lost", "Gained"), flows, strict=True):
        if flow["examples"]:
            show(f"\n{label}, for example:")
        for found in flow["examples"]:
            show(
                f"  {found['id']} ({found['source']}, {found['reason']}) {cell(found['text'], 80)}"
            )
    stale = [stage for stage, tasks in result["would_rerun"].items() if tasks["stale"]]
    waiting = [stage for stage in result["would_rerun"] if stage not in stale]
    show(f"\nWould rerun: {', '.join(stale) or 'nothing'}")
    if waiting:
        show(f"Then, where their input changed: {', '.join(waiting)}")
    show(_EXACTNESS)


def _amounts(*flows: dict[str, int] | None) -> list[str]:
    pairs = ((f"{f['documents']:,}", short_count(f["tokens"])) if f else ("", "") for f in flows)
    return [text for pair in pairs for text in pair]


def _show_sweep(result: dict[str, Any]) -> None:
    most = max(1, *(point["kept_after"] for point in result["points"]))
    rows = (
        [
            cell(point["value"]),
            f"{point['kept_after']:,}",
            f"{point['kept_after'] - point['kept_before']:+,}",
            f"{point['gained']['tokens'] - point['lost']['tokens']:+,}",
            "#" * round(_BAR_WIDTH * point["kept_after"] / most),
        ]
        for point in result["points"]
    )
    show_table([result["key"], "kept", "change", "tokens", ""], rows, right=(0, 1, 2, 3))
    show(f"\nCompared with {result['against']}. {_EXACTNESS}")
