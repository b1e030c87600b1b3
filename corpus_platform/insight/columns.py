"""The ledger: one row per input record, joined from a shard's sidecars as a query asks for them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from corpus_platform.core.arrays import constant
from corpus_platform.core.errors import CorpusError
from corpus_platform.insight.scanning import SomeRows, read_ahead
from corpus_platform.stages import curated, filtered, mix, signals, tokens
from corpus_platform.stages.graph import Graph, Shard
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.runner import Runner
from corpus_platform.store.stored import Stored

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


@dataclass(frozen=True)
class _Books:
    """The files of one shard."""

    shard: Shard
    sidecars: dict[str, Stored]
    """By role. Where two hold a column, the later one has the last word."""
    text: dict[str, Stored]

    def at(self, rows: list[int]) -> "_Books":
        sidecars, text = (
            {name: SomeRows.of(file, rows) for name, file in files.items()}
            for files in (self.sidecars, self.text)
        )
        return _Books(self.shard, sidecars, text)


class Ledger:
    """The books of a recipe as it stands. They open once every verdict is built."""

    def __init__(self, graph: Graph, through: str | None = "mix") -> None:
        self.graph = graph
        graph.recalls_listings = True
        runner = Runner(graph)
        try:
            runner.run(through)
        except CorpusError:
            # What stops a build after the verdicts is just what the ledger is asked about.
            if "tokenizer" not in runner.outcomes:
                raise
        require_built(runner, "curated")
        self._books = list(_books(graph))
        self._schemas: dict[tuple[str, str], pa.Schema] = {}

    @cached_property
    def schema(self) -> pa.Schema:
        own = [self._schema(books, role) for books in self._books for role in books.sidecars]
        schemas = [_NAMES, _TEXT, *{id(schema): schema for schema in own}.values()]
        types = _OPTIONAL | {field.name: field.type for schema in schemas for field in schema}
        return pa.schema({name: types[name] for name in (*_FIRST, *types)})

    def tables(self, columns: list[str]) -> Iterator[pa.Table]:
        """These columns, a shard at a time."""
        return read_ahead(lambda books: self._read(books, columns), self._books)

    def rows(self, index: int, rows: list[int], columns: list[str]) -> list[dict[str, Any]]:
        """Some rows, in order, of the shard at this place in `graph.shards`."""
        table = self._read(self._books[index].at(rows), columns)
        return list(table.to_pylist(maps_as_pydicts="strict"))

    def _schema(self, books: _Books, role: str) -> pa.Schema:
        """Sources may differ in their columns; the shards of one source do not."""
        if (key := (books.shard.source, role)) not in self._schemas:
            self._schemas[key] = books.sidecars[role].schema()
        return self._schemas[key]

    def _read(self, books: _Books, columns: list[str]) -> pa.Table:
        rows = books.sidecars["records"].rows or 0
        names = {"source": books.shard.source, "shard": books.shard.name}
        found = {key: constant(name, rows) for key, name in names.items() if key in columns}
        if "text" in columns:
            found["text"] = curated.released_text(**books.text)["text"]
        for role, file in reversed(books.sidecars.items()):
            if not (wanted := {*columns} - {*found}):
                break
            if own := [name for name in self._schema(books, role).names if name in wanted]:
                table = file.table(own)
                found |= zip(table.column_names, table.columns, strict=True)
        for name in {*columns} - {*found}:
            found[name] = pa.nulls(rows, self.schema.field(name).type)
        return pa.table({name: found[name] for name in columns})


def require_built(runner: Runner, last: str) -> None:
    """Refuse to answer unless every stage up to `last` is done."""
    store = runner.graph.store
    for stage, own in runner.outcomes.items():
        if not all(outcome.is_done for outcome in own.values()):
            raise CorpusError(
                f"The recipe as it stands is not built: stage `{stage}` is stale. "
                "Run `corpus build`, or repeat the --set and --store of the build that you mean."
                if store.format()
                else f"Nothing is built in {store.root}. "
                "Run `corpus build`, or give the --store of the build that you mean."
            )
        if stage == last:
            return


def _books(graph: Graph) -> Iterator[_Books]:
    uses = mix.uses_files(graph)
    for index, shard in enumerate(graph.shards):
        measured = signals.measurements(graph, shard)
        sidecars = {
            "records": graph.file("cleaned", shard, RECORDS),
            **{f"signals {number}": file for number, file in enumerate(measured)},
            "filtered": graph.file("filtered", shard, filtered.VERDICTS),
            "curated": graph.file("curated", shard, curated.VERDICTS),
        }
        if counted := graph.receipts["tokens"].get(shard.name):
            sidecars["tokens"] = counted.files[tokens.COUNTS]
        if index in uses:
            sidecars["mix"] = uses[index]
        yield _Books(shard, sidecars, curated.text_inputs(graph, shard))
