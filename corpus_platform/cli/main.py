"""The entry point. Commands import their work when they run, so that `--help` is quick."""

import os
import sys
from collections.abc import Callable
from typing import Annotated

import typer

from corpus_platform.cli import (
    build,
    calibrate,
    crawl,
    diff,
    explain,
    gc,
    init,
    label,
    plan,
    preview,
    query,
    releases,
    review,
    rewrite,
    schema,
    search,
    tokenizer,
    trial,
    ui,
)
from corpus_platform.cli.options import expanded
from corpus_platform.cli.terminal import say, show
from corpus_platform.core.errors import CorpusError
from corpus_platform.core.startup import start_lean

app = typer.Typer(
    help="Raw text in, a versioned, trainer-ready pretraining set out.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)


def _add(group: typer.Typer, command: Callable[..., None]) -> None:
    # Given whole, the first sentence is wrapped instead of cut short.
    summary = str(command.__doc__).split(". ")[0].rstrip(".")
    # SQL may open with a comment, which looks like an option.
    parsing = {"ignore_unknown_options": command is query.query}
    group.command(short_help=f"{summary}.", context_settings=parsing)(expanded(command))


for command in (
    init.init,
    schema.schema,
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
    label.label,
    rewrite.rewrite,
    calibrate.calibrate,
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
    _add(app, command)
_tokenizer = typer.Typer(help="Choose a tokenizer.", no_args_is_help=True, rich_markup_mode=None)
_add(_tokenizer, tokenizer.compare)
app.add_typer(_tokenizer, name="tokenizer")


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        show(f"corpus-platform {version('corpus-platform')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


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
