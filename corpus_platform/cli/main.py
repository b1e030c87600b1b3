"""The entry point. Commands import their work when they run, so that `--help` is quick."""

import os
import sys

import typer

from corpus_platform.cli import (
    build,
    crawl,
    diff,
    explain,
    gc,
    init,
    plan,
    preview,
    query,
    releases,
    review,
    search,
    tokenizer,
    trial,
    ui,
)
from corpus_platform.cli.terminal import say
from corpus_platform.core.errors import CorpusError
from corpus_platform.core.startup import start_lean

app = typer.Typer(
    help="Raw text in, a versioned, trainer-ready pretraining set out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    init.init,
    crawl.crawl,
    plan.plan,
    build.build,
    build.retrain,
    query.query,
    ui.ui,
    search.search,
    search.leaks,
    explain.explain,
    preview.preview,
    review.review,
    review.label,
    review.calibrate,
    releases.report,
    releases.releases,
    diff.diff,
    releases.rollback,
    releases.verify,
    gc.gc,
    trial.trial,
    trial.ablate,
    trial.evaluate,
):
    app.command()(command)
app.add_typer(tokenizer.app, name="tokenizer")


def main() -> None:
    start_lean()
    try:
        app()
    except Exception as error:
        if os.environ.get("CORPUS_DEBUG"):
            raise
        say(f"Error: {_message(error)}")
        sys.exit(1)


def _message(error: Exception) -> str:
    where = "".join(f" ({note})" for note in getattr(error, "__notes__", ()))
    if isinstance(error, CorpusError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'The store'}: {error.strerror}{where}."
    return f"unexpected {type(error).__name__}: {error}{where}. CORPUS_DEBUG=1 shows the traceback."
