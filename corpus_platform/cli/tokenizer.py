"""`corpus tokenizer compare`."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, Unpack

import typer

import corpus_platform
from corpus_platform.cli.build import Building
from corpus_platform.cli.options import Json, RecipePath
from corpus_platform.cli.stopping import while_building
from corpus_platform.cli.terminal import show, show_json, show_table
from corpus_platform.core.formatting import short_bytes, short_count


def compare(
    recipe: RecipePath,
    sizes: Annotated[
        list[str] | None,
        typer.Option("--size", "--sizes", help="Vocabulary sizes to train. Default: 32K,64K,96K."),
    ] = None,
    others: Annotated[
        list[str] | None,
        typer.Option("--with", help="An outside tokenizer: a path, hub name or release version."),
    ] = None,
    hidden_size: Annotated[
        int, typer.Option("--hidden-size", min=1, help="The model's width, for embedding cost.")
    ] = 4096,
    json: Json = False,
    **where: Unpack[Building],
) -> None:
    """Set vocabulary sizes and outside tokenizers side by side, on the recipe's mix."""
    from corpus_platform.cli.progress import Progress

    with while_building():
        result = corpus_platform.compare_tokenizers(
            recipe,
            sizes=sizes and re.findall(r"(?:[^\s,，]|,(?=\d{3}(?![\dKk])))+", " ".join(sizes)),
            others=others or (),
            hidden_size=hidden_size,
            observer=Progress(),
            isolate=True,
            **where,
        )
    if json:
        show_json(result)
        return
    found = result["tokenizers"]
    show_table(["", *found], _rows(list(found.values())), right=range(1, len(found) + 1))
    alphabet = ", ".join(
        f"{count:,} cover {float(share):.2%}"
        for share, count in result["characters_for_coverage"].items()
    )
    show(
        f"\nTrained on {short_bytes(result['trained_on_bytes'])}, and measured on another "
        f"{short_bytes(result['measured_on_bytes'])}. Of the characters, {alphabet}."
    )


def _rows(found: list[dict[str, Any]]) -> Iterator[list[str]]:
    def row(label: str, key: str, style: str) -> list[str]:
        return [label, *(format(each[key], style) for each in found)]

    yield row("pieces", "vocab_size", ",")
    yield row("bytes per token", "bytes_per_token", ".2f")
    for kind in ("language", "domain"):
        for name in found[0][f"{kind}s"]:
            yield [f"- {kind} {name}", *(f"{each[f'{kind}s'][name]:.2f}" for each in found)]
    yield row("character coverage", "character_coverage", ".3%")
    yield row("byte-fallback share", "byte_fallback_share", ".2%")
    yield row("unused pieces", "unused_pieces", ",")
    yield ["embedding parameters", *(short_count(each["embedding_parameters"]) for each in found)]
    yield ["decodes exactly", *("yes" if each["lossless"] else "no" for each in found)]
