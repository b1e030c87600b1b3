"""`corpus label`."""

from typing import Annotated, Unpack

import typer

import corpus_platform
from corpus_platform.cli.options import Json, RecipePath, Where
from corpus_platform.cli.terminal import say_progress, show, show_json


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
    json: Json = False,
    **where: Unpack[Where],
) -> None:
    """Have a large model grade a sample. This sends the start of each document to the endpoint."""
    result = corpus_platform.label(
        recipe,
        url=url,
        model=model,
        documents=documents,
        max_tokens=max_tokens,
        progress=say_progress("Graded"),
        **where,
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
