"""`corpus explain`."""

from typing import Annotated, Any, Unpack

import typer

import corpus_platform
from corpus_platform.cli.options import Json, RecipePath, Where
from corpus_platform.cli.terminal import cell, show, show_json, show_table
from corpus_platform.core.errors import CorpusError

_TEXT_CHARS, _OPENING_CHARS = 600, 60
_PIECES_SHOWN = 5


def explain(
    recipe: RecipePath,
    name: Annotated[
        str | None,
        typer.Argument(metavar="[ID_OR_URL]", help="Or the record's own id, or its file."),
    ] = None,
    row: Annotated[
        int | None, typer.Option(min=0, help="List the documents of this packed row.")
    ] = None,
    step: Annotated[
        int | None, typer.Option(min=0, help="List the documents of this training step.")
    ] = None,
    batch_size: Annotated[
        int, typer.Option(min=1, max=1 << 16, help="Rows per step, over all ranks.")
    ] = 1,
    split: Annotated[str, typer.Option(help="The split that --row counts in.")] = "train",
    json: Json = False,
    **where: Unpack[Where],
) -> None:
    """Tell what became of a document and why, or which documents a row or step holds."""
    if sum(given is not None for given in (name, row, step)) != 1:
        raise CorpusError("Give one of ID_OR_URL, --row and --step.")
    if name is not None:
        stories = corpus_platform.explain(recipe, name, **where)
        show_json({"documents": stories}) if json else _show_stories(stories)
        return
    if step is None:
        pieces = corpus_platform.explain_rows(recipe, [row or 0], split=split, **where)
    else:
        pieces = corpus_platform.explain_step(recipe, step, batch_size, **where)
    show_json({"pieces": pieces}) if json else _show_pieces(pieces)


def _origin(document: dict[str, Any]) -> str:
    if "source" not in document:
        return "of an earlier release"
    return f"{document['source']}: {document['file']}, record {document['record']}"


def _verdict(story: dict[str, Any]) -> str:
    if story["kept"]:
        uses = "" if story["uses"] is None else f", uses {story['uses']}, tokens {story['tokens']}"
        return f"kept, in split {story['split']}{uses}"
    verdict = f"dropped in `{story['drop_stage']}` for `{story['drop_reason']}`"
    if story["drop_stage"] == "filtered" and story["drop_bound"] is not None:
        return (
            f"{verdict}: {cell(story['drop_value'])} against a bound of {cell(story['drop_bound'])}"
        )
    return f"{verdict}: {story['problem']}" if story["problem"] else verdict


def _show_stories(stories: list[dict[str, Any]]) -> None:
    for story in stories:
        copy, cleaning = story["duplicate_of"], story["cleaning"]
        lines = [
            ("Document", story["id"]),
            ("From", _origin(story) + (f", id {story['source_id']}" if story["source_id"] else "")),
            ("URL", story["url"]),
            ("Is", f"{story['language']}, {story['domain']}"),
            ("Cleaning", ", ".join(cleaning["changes"]) or "changed nothing"),
            *(("", f"{edit['before']!r} -> {edit['after']!r}") for edit in cleaning["edits"]),
            ("Verdict", _verdict(story)),
            (
                "Copy of",
                copy and f"{copy['id']} ({_origin(copy)}), similarity {cell(copy['similarity'])}",
            ),
            *(
                (
                    "Packed in",
                    f"{p['split']} row {p['row']} ({p['file']}), "
                    f"{p['tokens']} tokens from position {p['position']}",
                )
                for p in story["pieces"][:_PIECES_SHOWN]
            ),
            (
                "",
                f"and {more:,} more rows"
                if (more := len(story["pieces"]) - _PIECES_SHOWN) > 0
                else None,
            ),
        ]
        for label, text in lines:
            if text:
                show(f"{label:<10}{cell(text, 400)}")
        show()
        rows = (
            [
                *(cell(rule[key]) for key in ("signal", "value", "min", "max")),
                "FAILS" * (rule["signal"] in story["failed_rules"]),
            ]
            for rule in story["rules"]
        )
        show_table(["signal", "value", "min", "max", ""], rows, right=(1, 2, 3))
        show(f"\n{story['text'][:_TEXT_CHARS]}{'…' * (len(story['text']) > _TEXT_CHARS)}\n")


def _show_pieces(pieces: list[dict[str, Any]]) -> None:
    rows = (
        [
            *(cell(piece[key]) for key in ("row", "position", "tokens", "id")),
            _origin(piece["document"]),
            cell(piece["document"]["text"], _OPENING_CHARS),
        ]
        for piece in pieces
    )
    show_table(["row", "position", "tokens", "id", "from", "which begins"], rows, right=(0, 1, 2))
