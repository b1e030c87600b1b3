"""`corpus query`."""

from typing import Annotated, Unpack

import typer

import corpus_platform
from corpus_platform.cli.options import Json, RecipePath, Where
from corpus_platform.cli.terminal import cell, show, show_json, show_table

_MAX_ROWS = 200


def query(
    recipe: RecipePath,
    sql: Annotated[
        str, typer.Argument(metavar="SQL", help="DuckDB SQL over the view `documents`.")
    ],
    json: Json = False,
    **where: Unpack[Where],
) -> None:
    """Ask the ledger, which has a row for every input record."""
    rows = corpus_platform.query(recipe, sql, **where)
    if json:
        show_json(rows.to_list())
        return
    columns = [column.to_pylist() for column in rows.to_arrow()[:_MAX_ROWS].columns]
    numeric = [
        n for n, values in enumerate(columns) if any(type(v) in (int, float) for v in values)
    ]
    show_table(
        rows.columns,
        ([cell(value) for value in row] for row in zip(*columns, strict=True)),
        numeric,
    )
    if len(rows) > _MAX_ROWS:
        show(f"\nThe first {_MAX_ROWS} of {len(rows):,} rows. --json prints them all, whole.")
