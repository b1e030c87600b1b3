"""Two releases side by side: their recipes, their figures, and the documents that came and went."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from corpus_platform.core.arrays import constant
from corpus_platform.core.errors import StoreError
from corpus_platform.insight.sql import connect
from corpus_platform.stages import provenance
from corpus_platform.store.releases import Release
from corpus_platform.store.stored import side_by_side

_EXAMPLES = 3
_BOOKS = pa.schema(
    dict.fromkeys(("id", "source", "source_id", "drop_reason"), pa.string()) | {"kept": pa.bool_()}
)
_MOVES = f"""
select case when b.kept then 'came' else 'went' end as direction,
       coalesce(b.source, a.source) as source,
       case when a.id is null then 'new in the input'
            when b.id is null then 'no longer in the input'
            when b.kept then 'no longer dropped for ' || a.drop_reason
            else 'dropped for ' || b.drop_reason end as cause,
       count(*) as documents,
       min({{id: coalesce(a.id, b.id), source_id: coalesce(a.source_id, b.source_id)}}, {_EXAMPLES})
           as examples
from a full join b on a.id = b.id
where coalesce(a.kept, false) != coalesce(b.kept, false)
group by all order by direction, documents desc, source, cause
"""


def compare(before: Release, after: Release) -> dict[str, Any]:
    """`documents` is None where a release has been copied away from its store."""
    try:
        documents = _moves(before, after)
    except StoreError:
        documents = None
    return {
        "before": before.version,
        "after": after.version,
        "recipe": list(_differences(before.config["recipe"], after.config["recipe"])),
        "figures": list(_differences(_figures(before), _figures(after))),
        "documents": documents,
    }


def since_last_smoke(release: Release) -> dict[str, Any] | None:
    """Compared with the smoke release published before it."""
    earlier = [other for other in release.shelf.releases() if other.path != release.path]
    return compare(earlier[-1], release) if earlier else None


def _figures(release: Release) -> dict[str, Any]:
    report = release.report
    funnel = report["funnel"]
    return {
        **{name: funnel[name] for name in ("documents_in", "documents_out", "bytes_out")},
        "dropped": {drop["reason"]: drop["documents"] for drop in funnel["dropped"]},
        "kept": {name: own["documents_out"] for name, own in report["sources"].items()},
        "counts": release.config["counts"],
        "mix": {name: row["delivered_share"] for name, row in report["mix"]["domains"].items()},
        "failed_checks": sorted({check["check"] for check in report["checks"]}),
    }


def _differences(before: Any, after: Any, place: tuple[str, ...] = ()) -> Iterator[dict[str, Any]]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from _differences(before.get(name), after.get(name), (*place, name))
    elif before != after:
        yield {"key": ".".join(place), "before": before, "after": after}


def _moves(before: Release, after: Release) -> list[dict[str, Any]]:
    old, new = provenance.books_of(before), provenance.books_of(after)
    # A shard with the same books in both holds no change.
    same = {_identity(books) for books in old} & {_identity(books) for books in new}
    with connect() as connection:
        for name, shards in (("a", old), ("b", new)):
            tables = (_read(books) for books in shards if _identity(books) not in same)
            batches = (batch for table in tables for batch in table.to_batches())
            connection.register(name, pa.RecordBatchReader.from_batches(_BOOKS, batches))
        return list(connection.sql(_MOVES).to_arrow_table().to_pylist())


def _identity(books: provenance.Books) -> tuple[str, str]:
    return books.records.digest, books.verdicts.digest


def _read(books: provenance.Books) -> pa.Table:
    table = side_by_side(
        books.records.table(["id", "source_id"]), books.verdicts.table(["kept", "drop_reason"])
    )
    return table.append_column("source", constant(books.source, len(table))).select(_BOOKS.names)
