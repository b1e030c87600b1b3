"""`corpus calibrate`."""

from typing import Annotated, Any, Unpack

import typer

import corpus_platform
from corpus_platform.cli.options import Json, RecipePath, Where
from corpus_platform.cli.review import show_rates
from corpus_platform.cli.terminal import show, show_json, show_table
from corpus_platform.core.errors import CorpusError, suggest

_SHOWN_SIGNALS = 15


def calibrate(
    recipe: RecipePath,
    recall: Annotated[
        float, typer.Option(min=0.5, max=1, help="The share of today's good documents to keep.")
    ] = 0.95,
    label_field: Annotated[
        str | None, typer.Option(help="Also take labels from this field of the records.")
    ] = None,
    chosen: Annotated[
        str | None, typer.Option("--signal", help="Show its precision against recall.")
    ] = None,
    json: Json = False,
    **where: Unpack[Where],
) -> None:
    """Compare each signal with the labels, and suggest bounds as recipe lines."""
    result = corpus_platform.calibrate(recipe, recall=recall, label_field=label_field, **where)
    if json:
        show_json(result)
        return
    known = {found["signal"] for own in result["languages"].values() for found in own["signals"]}
    if chosen and chosen not in known:
        raise CorpusError(f"`{chosen}` is no signal that varies here. {suggest(chosen, known)}")
    for language, found in result["languages"].items():
        _show_language(language, found, chosen)
    if result["review"]["labels"]:
        show_rates(result["review"])
    show(f"\nFor the recipe:\n\n{result['recipe']}" if result["recipe"] else "No bound to suggest.")


def _show_language(language: str, found: dict[str, Any], chosen: str | None) -> None:
    show(f"{language}: {found['good']:,} good and {found['bad']:,} bad labels")
    show(f"The recipe now: {_effect(found['now'])}.\n")
    signals = found["signals"][:_SHOWN_SIGNALS]
    show_table(
        ["Signal", "ROC AUC", "Good p10 / p50 / p90", "Bad p10 / p50 / p90"],
        (
            [own["signal"], f"{own['roc_auc']:.2f}"]
            + [" / ".join(f"{value:g}" for value in own[side].values()) for side in ("good", "bad")]
            for own in signals
        ),
        [1],
    )
    for own in found["signals"] if chosen else signals[:1]:
        if own["signal"] == (chosen or own["signal"]):
            show()
            rows = (
                [f"{point['bound']:g}", f"{point['precision']:.1%}", f"{point['recall']:.1%}"]
                for point in own["curve"]
            )
            show_table([f"{own['signal']} {own['end']}", "Precision", "Recall"], rows, [0, 1, 2])
    if costly := [(rule, counts) for rule, counts in found["rules"].items() if counts["good"]]:
        show()
        rows = ([rule, str(counts["good"]), str(counts["bad"])] for rule, counts in costly)
        show_table(["Rule", "Good failed", "Bad failed"], rows, [1, 2])
    show(f"\nWith the suggested rules, held out: {_effect(found['suggested_held_out'])}.\n")


def _effect(figures: dict[str, Any]) -> str:
    return f"precision {figures['precision'] or 0:.1%}, recall {figures['recall']:.1%}"
