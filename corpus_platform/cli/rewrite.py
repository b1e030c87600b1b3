"""`corpus rewrite`."""

from pathlib import Path
from typing import Annotated, Unpack

import typer

import corpus_platform
from corpus_platform.cli.options import Json, RecipePath, Where
from corpus_platform.cli.terminal import say_progress, show, show_json


def rewrite(
    recipe: RecipePath,
    output: Annotated[Path, typer.Option("--output", "-o", help="The JSONL file to add to.")],
    url: Annotated[str, typer.Option(help="An OpenAI-compatible API's base.")],
    model: Annotated[str, typer.Option(help="The model to ask.")],
    key_env: Annotated[str | None, typer.Option(help="The variable that holds the key.")] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="Requests in flight.")] = 4,
    condition: Annotated[
        str, typer.Option("--where", metavar="SQL", help="Which rows of `documents` to take.")
    ] = "true",
    documents: Annotated[
        int, typer.Option(min=1, max=10_000_000, help="How many, earlier runs included.")
    ] = 1000,
    prompt: Annotated[str | None, typer.Option(help="Your own instructions.")] = None,
    json: Json = False,
    **where: Unpack[Where],
) -> None:
    """Have a large model rewrite training documents. This sends their text to the endpoint."""
    result = corpus_platform.rewrite(
        recipe,
        output,
        url=url,
        model=model,
        key_env=key_env,
        concurrency=concurrency,
        condition=condition,
        documents=documents,
        prompt=prompt,
        progress=say_progress("Rewrote"),
        **where,
    )
    if json:
        show_json(result)
        return
    show(
        "{new:,} new for {tokens:,} tokens, {cut_short:,} of them cut short and left empty. "
        "{file} holds {documents:,}: add it as a source with `synthetic: true`.".format(**result)
    )
