"""The ledger: one row per input record, joined from a shard's sidecars as a query asks for them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial

import pyarrow as pa

from corpus_platform.core.arrays import constant
from corpus_platform.core.errors import CorpusError
from corpus_platform.stages import curated, filtered, mix, signals, tokens
from corpus_platform.stages.graph import Graph, NotBuiltError, Shard
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.runner import Runner
from corpus_platform.store.stored import side_by_side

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


@dataclass(frozen=True)
class _Sidecar:
    schema: Callable[[], pa.Schema]
    read: Callable[[list[str]], pa.Table]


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
        stale = [
            stage
            for stage, outcomes in runner.outcomes.items()
            if any(outcome.state != "cached" for outcome in outcomes.values())
        ]
        try:
            self._uses = mix.uses_files(graph)
            self._shards = [self._sidecars(n, shard) for n, shard in enumerate(graph.shards)]
        except NotBuiltError as missing:
            raise CorpusError(
                f"The recipe as it stands is not built: stage `{stale[0]}` is stale. "
                "Run `corpus build`, or repeat the --set and --store of the build that you mean."
            ) from missing

    @cached_property
    def schema(self) -> pa.Schema:
        # Sources may differ in their columns; the shards of one source do not.
        firsts = {shard.source: n for n, shard in enumerate(self.graph.shards)}
        sidecars = [sidecar for n in firsts.values() for sidecar in self._shards[n]]
        types = _OPTIONAL | {f.name: f.type for sidecar in sidecars for f in sidecar.schema()}
        return pa.schema({name: types[name] for name in (*_FIRST, *types)})

    def tables(self, columns: list[str]) -> Iterator[pa.Table]:
        """These columns, a shard at a time."""
        return (self.table(index, columns) for index in range(len(self._shards)))

    def table(self, index: int, columns: list[str]) -> pa.Table:
        """These columns of the shard at this place in `graph.shards`."""
        sidecars = self._shards[index]
        parts: list[pa.Table] = []
        wanted = {"source", *columns}
        for sidecar in reversed(sidecars):
            if own := [name for name in sidecar.schema().names if name in wanted]:
                parts.append(sidecar.read(own))
                wanted -= set(own)
            if not wanted:
                break
        table = side_by_side(*parts)
        return pa.table(
            {
                name: pa.nulls(len(table), self.schema.field(name).type)
                if name in wanted
                else table[name]
                for name in columns
            }
        )

    def _sidecars(self, index: int, shard: Shard) -> list[_Sidecar]:
        """Where two hold a column, the later one has the last word."""
        graph = self.graph
        records = graph.file("cleaned", shard, RECORDS)
        files = [
            records,
            *signals.measurements(graph, shard),
            graph.file("filtered", shard, filtered.VERDICTS),
            graph.file("curated", shard, curated.VERDICTS),
        ]
        if counted := graph.receipts["tokens"].get(shard.name):
            files.append(counted.files[tokens.COUNTS])
        if used := self._uses.get(index):
            files.append(used)
        text = partial(curated.released_text, **curated.text_inputs(graph, shard))
        names = {"source": shard.source, "shard": shard.name}
        return [
            _Sidecar(
                lambda: pa.schema(dict.fromkeys(names, pa.string())),
                lambda _: pa.table(
                    {key: constant(name, records.rows or 0) for key, name in names.items()}
                ),
            ),
            _Sidecar(
                lambda: pa.schema({"text": pa.large_string()}), lambda own: text().select(own)
            ),
            *(_Sidecar(cache(file.schema), file.table) for file in files),
        ]
