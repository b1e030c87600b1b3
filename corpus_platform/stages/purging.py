"""Records whose text was purged from the store, and must not enter it again."""

from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import whole
from corpus_platform.store.store import Store

REASON = "takedown"
_NOTE = "purged"

# Ids, by source and file.
Purged = dict[str, dict[str, list[str]]]


def read_purged(store: Store) -> Purged:
    return dict(store.note(_NOTE, vital=True) or {})


def add_purged(store: Store, records: Iterable[tuple[str, str, str]]) -> None:
    """`records` are a source, a file and an id."""
    purged = read_purged(store)
    for source, file, identity in records:
        ids = purged.setdefault(source, {}).setdefault(file, [])
        ids[:] = sorted({*ids, identity})
    store.write_note(_NOTE, purged)


def blank(text: pa.Array, records: pa.Table, ids: list[str]) -> tuple[pa.Array, pa.Table]:
    """Keep of these records only what identifies them, and drop them as taken down."""
    if not ids:
        return text, records
    is_purged = whole(pc.is_in(records["id"], pa.array(ids, pa.string())))
    for name, value in (("title", None), ("metadata", None), ("raw_drop", REASON)):
        column = pc.if_else(is_purged, pa.scalar(value, pa.string()), records[name])
        records = records.set_column(records.schema.get_field_index(name), name, column)
    return pc.if_else(is_purged, pa.scalar("", text.type), text), records
