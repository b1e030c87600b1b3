"""The `takedowns` stage."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import numbers, whole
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
_HITS = pa.schema({"row": pa.int64(), "id": pa.string(), "entry": pa.int64()})
_SHOWN = 10
_ID = re.compile("[0-9a-f]{32}")
# Its path is printable ASCII without escapes, and so stays as it is in the canonical form.
_PLAIN_URL = r'^https?://[\w.-]+(?P<path>(?:/[!"$&->@-~]*)?)(?:[?#]|$)'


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
    entries, hits = _entries(listed), []
    for file in records:
        table = file.table(["id", "source_id", "url"])
        own_ids = whole(table["source_id"])
        # Many corpora use the URL as the record's own id.
        own_urls = pc.if_else(pc.match_substring(own_ids, "://"), own_ids, None)
        for keys, known in (
            (whole(table["id"]), entries.names),
            (pc.binary_join_element_wise(source, own_ids, ":"), entries.names),
            # A rewrite has its original's id as its own.
            (own_ids, entries.ids),
            (entries.pages_among(whole(table["url"])), entries.pages),
            (entries.pages_among(own_urls), entries.pages),
        ):
            rows = np.flatnonzero(numbers(pc.is_in(keys, known.keys)))
            found = (rows.tolist(), table["id"].take(rows).to_pylist(), keys.take(rows).to_pylist())
            hits += [(*at, n) for *at, key in zip(*found, strict=True) for n in known.entries[key]]
    columns = list(zip(*sorted(set(hits)), strict=True)) or [()] * len(_HITS)
    out.write_table(NAMED, pa.table(columns, schema=_HITS))
    return {}


class _Lookup:
    """The numbers of the entries that have each key."""

    def __init__(self, entries: dict[str, list[int]]) -> None:
        self.entries, self.keys = entries, pa.array(entries, pa.string())


class _Entries:
    def __init__(self, listed: Listed) -> None:
        """A spreadsheet's row is tried field by field."""
        by_name, by_url = defaultdict(list), defaultdict(list)
        for number, entry in enumerate(listed.entries().to_pylist()):
            fields = {entry, *re.split(r"[,;\t ]", entry)}
            for field in filter(None, (field.strip("\"' ") for field in fields)):
                for name in {field, field.lower()}:
                    by_name[name].append(number)
                # Only the whole entry may lack its scheme: a note could well mention a site.
                if field == entry or "://" in field:
                    by_url[canonical_url(field)].append(number)
        self.names, self.pages = _Lookup(by_name), _Lookup(by_url)
        self.ids = _Lookup({name: own for name, own in by_name.items() if _ID.fullmatch(name)})
        self._paths = pc.extract_regex(self.pages.keys, "^[^/?#]*(?P<path>[^?#]*)").field("path")

    def pages_among(self, urls: pa.Array) -> pa.Array:
        """Canonical URLs. That is slow, so a plain one whose path no entry has is left null."""
        paths = pc.struct_field(pc.extract_regex(urls, _PLAIN_URL), "path")
        may_match = pc.or_(paths.is_null(), pc.is_in(pc.ascii_rtrim(paths, "/"), self._paths))
        chosen = pc.and_(may_match, pc.not_equal(urls, "")).fill_null(False)
        pages = pa.array(map(canonical_url, urls.filter(chosen).to_pylist()), pa.string())
        return pc.replace_with_mask(pa.nulls(len(urls), pa.string()), chosen, pages)


_entries = functools.lru_cache(1)(_Entries)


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
