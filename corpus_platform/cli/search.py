"""`corpus search` and `corpus leaks`."""

from typing import TYPE_CHECKING, Annotated, Unpack

import typer

import corpus_platform
from corpus_platform.cli.options import Among, Json, RecipePath, Target, Where
from corpus_platform.cli.terminal import say, show, show_json, show_table

if TYPE_CHECKING:
    from corpus_platform.insight.search import Paraphrases

_MAX_ROWS, _MAX_EXCERPT = 30, 160
Fields = Annotated[
    list[str] | None,
    typer.Option("--field", help="The field that holds each question, if it has an unusual name."),
]
ByMeaning = Annotated[
    bool, typer.Option("--paraphrases", help="Compare meanings, with an embedding model.")
]
Model = Annotated[
    str | None, typer.Option("--model", help="The embedding model: a folder or a hub name.")
]
Exhaustive = Annotated[
    bool, typer.Option("--exhaustive", help="Embed every passage. Slow, but finds translations.")
]


def _paraphrases(
    wanted: bool, model: str | None, exhaustive: bool, **more: float
) -> Paraphrases | None:
    from corpus_platform.insight.search import Paraphrases

    return Paraphrases(model, exhaustive, **more) if wanted or model or exhaustive else None


def search(
    recipe: RecipePath,
    query: Annotated[
        str | None, typer.Argument(metavar="[QUERY]", help="Words to look for.")
    ] = None,
    items: Annotated[
        str | None, typer.Option("--items", help="An evaluation set; each item is a query.")
    ] = None,
    top: Annotated[int, typer.Option("--top", help="Documents per query.")] = 10,
    field: Fields = None,
    paraphrases: ByMeaning = False,
    model: Model = None,
    exhaustive: Exhaustive = False,
    json: Json = False,
    **where: Unpack[Where],
) -> None:
    """Find the training documents nearest to a query, or to a whole evaluation set."""
    found = corpus_platform.search(
        recipe,
        query,
        items=items,
        top=top,
        fields=field or (),
        paraphrases=_paraphrases(paraphrases, model, exhaustive),
        **where,
    )
    if json:
        show_json(found)
        return
    if not found["documents"]:
        show("No document matches.")
        return
    if query:
        rows = [
            [f"{hit['score']:.2f}", hit["id"], hit["source"], _line(hit["excerpt"])]
            for hit in found["results"][0]["hits"]
        ]
        show_table(["score", "id", "source", "excerpt"], rows, right=(0,))
    else:
        show(f"{found['documents']:,} documents are nearest to {len(found['results']):,} items.")
    for key in ("domain", "source"):
        show()
        shares = [
            [name, f"{count:,}", f"{count / found['documents']:.1%}"]
            for name, count in found[f"{key}s"].items()
        ]
        show_table([key, "documents", "share"], shares, right=(1, 2))


def leaks(
    release: Target,
    path: Annotated[
        str, typer.Argument(metavar="PATH", help="An evaluation set: a file, folder or glob.")
    ],
    field: Fields = None,
    paraphrases: ByMeaning = False,
    model: Model = None,
    exhaustive: Exhaustive = False,
    min_similarity: Annotated[
        float, typer.Option("--min-similarity", min=0, max=1, help="For paraphrases: a cosine.")
    ] = 0.8,
    json: Json = False,
    **where: Unpack[Among],
) -> None:
    """Check an evaluation set against a release's training text. Exits with 3 if it leaks."""
    by_meaning = _paraphrases(paraphrases, model, exhaustive, min_similarity=min_similarity)
    found = corpus_platform.leaks(
        release, path, fields=field or (), paraphrases=by_meaning, **where
    )
    if json:
        show_json(found)
    elif hits := found["hits"]:
        columns = ["item", "match", "id", "source"]
        show_table(columns, ([hit[name] for name in columns] for hit in hits[:_MAX_ROWS]))
        if len(hits) > _MAX_ROWS:
            show(f"The first {_MAX_ROWS} of {len(hits):,}. --json prints them all.")
    (say if json else show)(
        f"Found {found['found']:,} of {found['indexed']:,} items, in {found['documents']:,} "
        f"training documents. Too short to check: {found['too_short']:,}."
    )
    if found["found"]:
        raise typer.Exit(3)


def _line(text: str) -> str:
    line = " ".join(text.split())
    return line[:_MAX_EXCERPT] + "…" * (len(line) > _MAX_EXCERPT)
