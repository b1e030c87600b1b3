"""SQL over the ledger."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, count
from typing import Any

import pyarrow as pa

from corpus_platform.core.errors import CorpusError
from corpus_platform.insight.ledger import Ledger
from corpus_platform.insight.sql import connect

_BATCH_ROWS = 8192


class Rows(Sequence[dict[str, Any]]):
    """A query's result: a sequence of dictionaries, or a table."""

    def __init__(self, table: pa.Table) -> None:
        self._table = table.rename_columns(_distinct(table.column_names))

    @property
    def columns(self) -> list[str]:
        return list(self._table.column_names)

    def to_arrow(self) -> pa.Table:
        return self._table

    def to_pandas(self) -> Any:
        return self._table.to_pandas()

    def to_list(self) -> list[dict[str, Any]]:
        return self._rows

    @cached_property
    def _rows(self) -> list[dict[str, Any]]:
        return list(self._table.to_pylist(maps_as_pydicts="strict"))

    def __len__(self) -> int:
        return len(self._table)

    def __getitem__(self, index: Any) -> Any:
        return self._rows[index]

    def __repr__(self) -> str:
        return f"Rows({len(self)} x {self.columns})"


class _Scan:
    """A stream that DuckDB can open once for each use of the view."""

    def __init__(self, ledger: Ledger, columns: list[str]) -> None:
        self._ledger, self._columns = ledger, columns
        self.failure: CorpusError | None = None

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        schema = pa.schema(self._ledger.schema.field(name) for name in self._columns)
        return pa.RecordBatchReader.from_batches(schema, self._batches()).__arrow_c_stream__()

    def _batches(self) -> Iterator[pa.RecordBatch]:
        try:
            for table in self._ledger.tables(self._columns):
                yield from table.to_batches(_BATCH_ROWS)
        except CorpusError as error:
            self.failure = error
            raise


def query(ledger: Ledger, sql: str, parameters: Sequence[Any] = ()) -> Rows:
    return Rows(_plain_numbers(pa.concat_tables(_results(ledger, sql, parameters))))


def query_batches(ledger: Ledger, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Rows]:
    return (Rows(_plain_numbers(table)) for table in _results(ledger, sql, parameters))


def _results(ledger: Ledger, sql: str, parameters: Sequence[Any]) -> Iterator[pa.Table]:
    """The last is empty, so that a result without rows still has its columns."""
    import duckdb

    if not re.sub("--.*", "", sql).strip():
        raise CorpusError("The query is empty. Try: select * from documents limit 5")
    with connect() as connection:
        scan = _Scan(ledger, _columns_needed(connection, sql, ledger.schema.names))
        connection.register("documents", scan)
        try:
            if (relation := connection.sql(sql, params=parameters or None)) is None:
                yield pa.table({})
                return
            reader = relation.to_arrow_reader(_BATCH_ROWS)
            yield from map(pa.table, reader)
            yield pa.Table.from_batches([], reader.schema)
        # Once rows flow, DuckDB's errors come through Arrow, as OSError.
        except (duckdb.Error, OSError) as error:
            if isinstance(error, duckdb.BinderException):
                _explain_with_all_columns(connection, ledger, sql, parameters)
            raise scan.failure or CorpusError(f"The query failed: {error}") from error


def _explain_with_all_columns(
    connection: Any, ledger: Ledger, sql: str, parameters: Sequence[Any]
) -> None:
    """DuckDB suggests the nearest column, so let it see them all."""
    import duckdb

    connection.register("documents", ledger.schema.empty_table())
    try:
        connection.execute(sql, parameters)
    except duckdb.Error as error:
        raise CorpusError(f"The query failed: {error}") from error


def _columns_needed(connection: Any, sql: str, names: list[str]) -> list[str]:
    """Only the columns that the query spells are read, unless it can reach others unnamed."""
    [(tree,)] = connection.execute("select json_serialize_sql(?)", [sql]).fetchall()
    lowered = tree.lower()
    aliases = ["documents", *re.findall(r'"type":"base_table","alias":"([^"]+)"', lowered)]
    reaches_all = (
        '"error":true',
        '"star"',
        '"positional_reference"',
        '"natural"',
        '"pivot"',
        '"show_ref"',
        '"column_name_alias":["',
        '"table_function"',
    )
    if any(mark in lowered for mark in reaches_all) or any(
        f'"column_names":["{alias}"]' in lowered for alias in aliases
    ):
        return names
    return [name for name in names if f'"{name.lower()}"' in lowered] or ["source"]


def _distinct(names: list[str]) -> list[str]:
    """A join may give two columns one name, and a dictionary would lose one of them."""
    found: list[str] = []
    for name in names:
        numbered = (f"{name}_{n}" for n in count(1) if f"{name}_{n}" not in names)
        found.append(next(own for own in chain([name], numbered) if own not in found))
    return found


def _plain_numbers(table: pa.Table) -> pa.Table:
    """DuckDB sums integers into decimals, which neither JSON nor pandas takes as numbers."""
    for index, field in enumerate(table.schema):
        if pa.types.is_decimal(field.type):
            try:
                column = table[index].cast(pa.float64() if field.type.scale else pa.int64())
            except pa.ArrowInvalid:
                column = table[index].cast(pa.float64(), safe=False)
            table = table.set_column(index, field.name, column)
    return table
