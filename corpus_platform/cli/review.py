"""`corpus review`, `corpus label` and `corpus calibrate`."""

import signal
import threading
from contextlib import suppress
from typing import Annotated, Any

import typer

import corpus_platform
from corpus_platform.cli.options import Json, LockPath, RecipePath, Set, StorePath, Workers
from corpus_platform.cli.terminal import say, show, show_json, show_table

_SHOWN_SIGNALS = 15
_RATES = {
    "errors": "Error rate",
    "bad_among_kept": "Bad among the kept",
    "good_among_dropped": "Good among the dropped",
}


def review(
    recipe: RecipePath,
    documents: Annotated[int, typer.Option(min=1, max=5000, help="The sample's size.")] = 300,
    port: Annotated[int, typer.Option(min=0, max=65535, help="Default: any free one.")] = 0,
    summary: Annotated[
        bool, typer.Option("--summary", help="Only print the error rate of the labels so far.")
    ] = False,
    overrides: Set = None,
    store: StorePath = None,
    lock: LockPath = None,
    json: Json = False,
    _workers: Workers = None,
) -> None:
    """Label a stratified sample in the browser. Ctrl-C ends it, and prints the error rate."""
    where: dict[str, Any] = {"overrides": overrides or (), "store": store, "lock": lock}
    if summary:
        rates = corpus_platform.review_summary(recipe, **where)
    else:
        with corpus_platform.review(recipe, documents=documents, port=port, **where) as server:
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            with suppress(KeyboardInterrupt):
                count, path = len(server.review.documents), server.review.path
                say(f"{count:,} documents to review at {server.url}. Labels go to {path}.")
                if json:
                    show_json({"url": server.url, "documents": count, "file": str(path)})
                threading.Event().wait()
        rates = server.review.rates()
    (show_json if json else _show_rates)(rates)


def _show_rates(rates: dict[str, Any]) -> None:
    show(f"Review labels: {rates['labels']:,}. They override verdicts at the next build.")
    if rates["unmatched"]:
        show(f"{rates['unmatched']:,} of them name no document of the corpus as it stands.")
    for key, title in _RATES.items():
        if found := rates[key]:
            low, high = found["interval"]
            show(
                f"{title}: {found['rate']:.1%} "
                f"(95% interval {low:.1%} to {high:.1%}, from {found['labels']:,} labels)"
            )


def label(
    recipe: RecipePath,
    url: Annotated[str | None, typer.Option(help="An OpenAI-compatible API's base.")] = None,
    model: Annotated[str | None, typer.Option(help="The model to ask.")] = None,
    documents: Annotated[
        int, typer.Option(min=1, max=1_000_000, help="How many to grade, earlier runs included.")
    ] = 1000,
    max_tokens: Annotated[
        int | None, typer.Option(min=1, help="The most to spend, earlier runs included.")
    ] = None,
    overrides: Set = None,
    store: StorePath = None,
    lock: LockPath = None,
    json: Json = False,
    _workers: Workers = None,
) -> None:
    """Have a large model grade a sample. This sends the start of each document to the endpoint."""

    def progress(done: int, wanted: int) -> None:
        if done % 50 == 0:
            say(f"Graded {done:,} of {wanted:,}.")

    result = corpus_platform.label(
        recipe,
        url=url,
        model=model,
        documents=documents,
        max_tokens=max_tokens,
        progress=progress,
        overrides=overrides or (),
        store=store,
        lock=lock,
    )
    if json:
        show_json(result)
        return
    show(
        "{new:,} new in {file}. Model-labelled in all: {good:,} good, {bad:,} bad and "
        "{ungraded:,} without a grade, for {tokens:,} tokens.".format(**result)
    )
    if result["out_of_budget"]:
        show("The budget ran out. Raise --max-tokens to go on.")
    show("`corpus retrain` teaches them to the classifier.")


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
    overrides: Set = None,
    store: StorePath = None,
    lock: LockPath = None,
    json: Json = False,
    _workers: Workers = None,
) -> None:
    """Compare each signal with the labels, and suggest bounds as recipe lines."""
    from corpus_platform.core.errors import CorpusError, suggest

    result = corpus_platform.calibrate(
        recipe,
        recall=recall,
        label_field=label_field,
        overrides=overrides or (),
        store=store,
        lock=lock,
    )
    if json:
        show_json(result)
        return
    known = {found["signal"] for own in result["languages"].values() for found in own["signals"]}
    if chosen and chosen not in known:
        raise CorpusError(f"`{chosen}` is no signal that varies here. {suggest(chosen, known)}")
    for language, found in result["languages"].items():
        _show_language(language, found, chosen)
    if result["review"]["labels"]:
        _show_rates(result["review"])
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
