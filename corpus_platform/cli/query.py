"""`corpus query`."""

from collections.abc import Sequence
from typing import Annotated, Any, Unpack

import typer

import corpus_platform
from corpus_platform.cli.options import Json, RecipePath, Where
from corpus_platform.cli.terminal import cell, show, show_json_list, show_table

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
    batches = corpus_platform.query_batches(recipe, sql, **where)
    if json:
        show_json_list(batch.to_list() for batch in batches)
        return
    rows: list[Sequence[Any]] = []
    for batch in batches:
        columns = batch.to_arrow()[: _MAX_ROWS + 1].columns
        rows += zip(*(column.to_pylist() for column in columns), strict=True)
        if len(rows) > _MAX_ROWS:
            break
    numeric = {n for row in rows for n, value in enumerate(row) if type(value) in (int, float)}
    show_table(batch.columns, ([cell(value) for value in row] for row in rows[:_MAX_ROWS]), numeric)
    if len(rows) > _MAX_ROWS:
        show(f"\nThese are the first {_MAX_ROWS} rows. --json prints them all, whole.")
