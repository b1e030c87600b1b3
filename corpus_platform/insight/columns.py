"""The ledger's columns, a row per input record, joined from sidecars as a question needs them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from corpus_platform.core.arrays import constant
from corpus_platform.insight.scanning import SomeRows, read_ahead
from corpus_platform.store.catalog import ShardFiles
from corpus_platform.text.spans import cut

_FIRST = (
    *("id", "source", "source_id", "url", "kept", "drop_stage", "drop_reason", "duplicate_of"),
    *("split", "language", "domain", "perplexity", "quality_score", "uses", "tokens", "text"),
)
# Null until a stage writes them.
_OPTIONAL = {
    "perplexity": pa.float32(),
    "quality_score": pa.float32(),
    "uses": pa.int32(),
    "tokens": pa.int64(),
}
_NAMES = pa.schema({"source": pa.string(), "shard": pa.string()})
_TEXT = pa.schema({"text": pa.large_string()})


class Columns:
    def __init__(self, shards: list[ShardFiles]) -> None:
        self.shards = shards
        self._schemas: dict[tuple[str, str], pa.Schema] = {}

    @cached_property
    def schema(self) -> pa.Schema:
        own = [self._schema(shard, role) for shard in self.shards for role in shard.sidecars]
        schemas = [_NAMES, _TEXT, *{id(schema): schema for schema in own}.values()]
        types = _OPTIONAL | {field.name: field.type for schema in schemas for field in schema}
        return pa.schema({name: types[name] for name in (*_FIRST, *types)})

    def tables(self, columns: list[str]) -> Iterator[pa.Table]:
        """These columns, a shard at a time."""
        return read_ahead(lambda shard: self._read(shard, columns), self.shards)

    def rows(self, index: int, rows: list[int], columns: list[str]) -> list[dict[str, Any]]:
        """Some rows, in order, of the shard at this place in `shards`."""
        table = self._read(_at(self.shards[index], rows), columns)
        return list(table.to_pylist(maps_as_pydicts="strict"))

    def _schema(self, shard: ShardFiles, role: str) -> pa.Schema:
        """Sources may differ in their columns; the shards of one source do not."""
        if (key := (shard.source, role)) not in self._schemas:
            self._schemas[key] = shard.sidecars[role].schema()
        return self._schemas[key]

    def _read(self, shard: ShardFiles, columns: list[str]) -> pa.Table:
        rows = shard.sidecars["records"].rows or 0
        names = {"source": shard.source, "shard": shard.name}
        found = {key: constant(name, rows) for key, name in names.items() if key in columns}
        if "text" in columns:
            found["text"] = cut(shard.text.column("text"), shard.selection.column("cuts"))
        for role, file in reversed(shard.sidecars.items()):
            if not (wanted := {*columns} - {*found}):
                break
            if own := [name for name in self._schema(shard, role).names if name in wanted]:
                table = file.table(own)
                found |= zip(table.column_names, table.columns, strict=True)
        for name in {*columns} - {*found}:
            found[name] = pa.nulls(rows, self.schema.field(name).type)
        return pa.table({name: found[name] for name in columns})


def _at(shard: ShardFiles, rows: list[int]) -> ShardFiles:
    return replace(
        shard,
        sidecars={role: SomeRows.of(file, rows) for role, file in shard.sidecars.items()},
        text=SomeRows.of(shard.text, rows),
        selection=SomeRows.of(shard.selection, rows),
    )
