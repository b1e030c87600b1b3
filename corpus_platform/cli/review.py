"""`corpus review`."""

import signal
import threading
from contextlib import suppress
from typing import Annotated, Any, Unpack

import typer

import corpus_platform
from corpus_platform.cli.options import Json, RecipePath, Where
from corpus_platform.cli.terminal import say, show, show_json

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
    json: Json = False,
    **where: Unpack[Where],
) -> None:
    """Label a stratified sample in the browser. Ctrl-C ends it, and prints the error rate."""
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
    (show_json if json else show_rates)(rates)


def show_rates(rates: dict[str, Any]) -> None:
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
