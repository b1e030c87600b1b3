"""The `takedowns` stage."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator

import pyarrow as pa

from corpus_platform.filtering.urls import canonical_url
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.lists import Listed
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

PART, NAMED = "takedowns", "named.parquet"
_SCHEMA = pa.schema({"shard": pa.string(), "row": pa.int64(), "id": pa.string()})
_SHOWN = 10


def rounds(graph: Graph) -> Rounds:
    """The documents that the takedown list names. It reads ids and URLs, never text."""
    if not graph.recipe.takedown:
        return
    listed = Listed.of("takedown", graph.recipe.takedown, graph.project.folder)

    def task(shard: Shard) -> Task:
        # An entry may be a URL as it was read, or as it was released with a mask in it.
        records = [graph.file(stage, shard, RECORDS) for stage in ("raw", "cleaned")]
        arguments = {"source": shard.source, "records": records, "listed": listed}
        return Task(shard.name, find_named, arguments)

    yield graph.per_shard(task)
    found = {shard.name: graph.file("takedowns", shard, NAMED) for shard in graph.shards}
    yield [Task(PART, gather_named, {"found": found, "listed": listed})]


def named(graph: Graph) -> Stored | None:
    """`shard`, `row` and `id` of each named document; None without a list."""
    return graph.file("takedowns", PART, NAMED) if graph.recipe.takedown else None


def find_named(out: Output, *, source: str, records: list[Stored], listed: Listed) -> Stats:
    by_name, by_url = _index(listed)
    hits: set[tuple[int, str, int]] = set()
    for file in records:
        columns = file.table(["id", "source_id", "url"]).to_pydict().values()
        for row, (identity, own_id, url) in enumerate(zip(*columns, strict=True)):
            entries = by_name.get(identity, []) + by_name.get(f"{source}:{own_id}", [])
            # Many corpora use the URL as the record's own id.
            for page in (url, own_id if own_id and "://" in own_id else None):
                entries += by_url.get(canonical_url(page), []) if page else []
            hits.update((row, identity, entry) for entry in entries)
    rows = [dict(zip(("row", "id", "entry"), hit, strict=True)) for hit in sorted(hits)]
    schema = pa.schema({"row": pa.int64(), "id": pa.string(), "entry": pa.int64()})
    out.write_table(NAMED, pa.Table.from_pylist(rows, schema))
    return {}


@functools.lru_cache(1)
def _index(listed: Listed) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
    """The entries' numbers, by id and by URL. A spreadsheet's row is tried field by field."""
    by_name, by_url = defaultdict(list), defaultdict(list)
    for number, entry in enumerate(listed.entries().to_pylist()):
        fields = {entry, *re.split(r"[,;\t ]", entry)}
        for field in filter(None, (field.strip("\"' ") for field in fields)):
            for name in {field, field.lower()}:
                by_name[name].append(number)
            # Only the whole entry may lack its scheme: a note could well mention a site.
            if field == entry or "://" in field:
                by_url[canonical_url(field)].append(number)
    return by_name, by_url


def gather_named(out: Output, *, found: dict[str, Stored], listed: Listed) -> Stats:
    hits = [hit | {"shard": shard} for shard, f in found.items() for hit in f.table().to_pylist()]
    documents = {(hit["shard"], hit["row"]): hit for hit in hits}
    out.write_table(NAMED, pa.Table.from_pylist(list(documents.values()), _SCHEMA))
    entries = len(listed.entries())
    unmatched = sorted(set(range(entries)) - {hit["entry"] for hit in hits})
    return {
        "entries": entries,
        "documents": len(documents),
        "unmatched": len(unmatched),
        "first_unmatched": [number + 1 for number in unmatched[:_SHOWN]],
    }


def summary(graph: Graph) -> Stats | None:
    return graph.receipt("takedowns", PART).stats if graph.recipe.takedown else None


def findings(graph: Graph) -> Iterator[Finding]:
    """Entries go by their number, since findings are published with the release."""
    if (stats := summary(graph)) and stats["unmatched"]:
        places = ", ".join(map(str, stats["first_unmatched"]))
        yield Finding(
            "takedown_unmatched",
            f"{stats['unmatched']:,} of {stats['entries']:,} takedown entries match no document "
            f"(entry {places}{', ...' * (stats['unmatched'] > _SHOWN)}). "
            "An entry is an `id`, a URL, or `source:source_id`.",
        )
