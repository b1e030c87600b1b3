"""One document's story, from its record to its place in the release."""

import difflib
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, groupby, islice
from operator import call, itemgetter
from typing import Any

import numpy as np

from corpus_platform.cleaning.settings import Change
from corpus_platform.core.arrays import categories
from corpus_platform.core.errors import CorpusError
from corpus_platform.filtering.rules import LANGUAGE_RULE
from corpus_platform.insight.columns import Columns
from corpus_platform.insight.locating import Place, pieces_in, pieces_of, release_in, rows_of_step
from corpus_platform.insight.scanning import SomeRows, among, read_ahead
from corpus_platform.store.catalog import Catalog, ShardFiles

MAX_MATCHES = 20
_MAX_EDITS, _EDIT_CHARS, _COMPARED_CHARS = 8, 60, 1500
_ID = re.compile("[0-9a-fA-F]{32}")
_PIECES = re.compile(r"</?[A-Za-z][^<>]{0,300}>|&#?\w{1,10};|[A-Za-z0-9]+|\s+|.")
_TAG_NAME = re.compile(r"<(/?[A-Za-z][a-z1-6]{0,9})")
_IDENTITY = ["id", "source", "source_id", "url", "file", "record"]
_SHOWN_WITH_PIECES, _OPENING_CHARS = ["language", "domain", "text"], 200
_VERDICT = [
    "kept",
    "drop_stage",
    "drop_reason",
    "drop_value",
    "drop_bound",
    "failed_rules",
    "problem",
    "split",
    "uses",
    "tokens",
]


def explain(catalog: Catalog, name: str) -> list[dict[str, Any]]:
    """The first documents with this id, or else URL, or else id of their own, or else file."""
    name, ledger = name.strip(), Columns(catalog.shards)
    searches = [("id", name.lower())] * bool(_ID.fullmatch(name))
    for column, value in (*searches, ("url", name), ("source_id", name)):
        limit = 1 if column == "id" else MAX_MATCHES
        if places := list(islice(_find(ledger, column, [value]), limit)):
            return _stories(catalog, ledger, places)
    if places := list(islice(_find_file(ledger, name), MAX_MATCHES)):
        return _stories(catalog, ledger, places)
    raise CorpusError(f"No document has the id, URL, source id or file `{name}`.")


def explain_rows(catalog: Catalog, split: str, rows: Iterable[int]) -> list[dict[str, Any]]:
    """The pieces of these packed rows, each with the record that it came from."""
    pieces, ledger = pieces_in(release_in(catalog), split, *rows), Columns(catalog.shards)
    found = _by_id(ledger, {piece["id"] for piece in pieces}, [*_IDENTITY, *_SHOWN_WITH_PIECES])
    records = {row["id"]: row | {"text": row["text"][:_OPENING_CHARS]} for row in found}
    return [piece | {"document": records[piece["id"]]} for piece in pieces]


def explain_step(catalog: Catalog, step: int, batch_size: int) -> list[dict[str, Any]]:
    return explain_rows(catalog, "train", rows_of_step(release_in(catalog), step, batch_size))


def _find(ledger: Columns, column: str, values: list[str]) -> Iterator[Place]:
    for index, table in enumerate(ledger.tables([column])):
        yield from ((index, row) for row in among(table[column], values))


def _find_file(ledger: Columns, name: str) -> Iterator[Place]:
    """Either may have more folders before it: the name as typed, or that within the source."""
    typed = "/" + name.replace("\\", "/")
    for index, table in enumerate(ledger.tables(["file"])):
        codes, files = categories(table["file"])
        fits = np.array([typed.endswith(f"/{f}") or f"/{f}".endswith(typed) for f in files], bool)
        yield from ((index, row) for row in np.flatnonzero(fits[codes]).tolist())


def _rows(ledger: Columns, places: Iterable[Place], columns: list[str]) -> Iterator[dict[str, Any]]:
    shards = ((index, [row for _, row in own]) for index, own in groupby(places, itemgetter(0)))
    return chain.from_iterable(read_ahead(lambda own: ledger.rows(*own, columns), shards))


def _by_id(ledger: Columns, ids: set[str], columns: list[str]) -> Iterator[dict[str, Any]]:
    return _rows(ledger, islice(_find(ledger, "id", list(ids)), len(ids)), columns)


def _stories(catalog: Catalog, ledger: Columns, places: list[Place]) -> list[dict[str, Any]]:
    reads: list[Callable[[], Any]] = [
        lambda: list(_rows(ledger, places, ledger.schema.names)),
        lambda: pieces_of(catalog, places),
    ]
    rows, pieces = read_ahead(call, reads)
    heads = {row["duplicate_of"] for row in rows} - {None}
    found = {row["id"]: row for row in _by_id(ledger, heads, _IDENTITY)}
    # A survivor from an earlier release is not in this ledger.
    survivors = {head: {"id": head} for head in heads} | found
    return [
        _story(catalog, place, facts, survivors.get(facts["duplicate_of"]))
        | {"release": catalog.release, "pieces": pieces.get(facts["id"], [])}
        for place, facts in zip(places, rows, strict=True)
    ]


def _story(
    catalog: Catalog, place: Place, row: dict[str, Any], survivor: dict[str, Any] | None
) -> dict[str, Any]:
    shard, facts = catalog.shards[place[0]], dict(row)
    changes = Change(facts["changes"])
    kind = shard.source, facts["language"], facts["domain"]
    [bounds] = (
        own.bounds for own in catalog.rules if (own.source, own.language, own.domain) == kind
    )
    return {
        **{name: facts.pop(name) for name in (*_IDENTITY, *_VERDICT, "language", "domain")},
        "cleaning": {
            "changes": [str(change.name).lower() for change in changes],
            "edits": _edits(shard, place[1])
            if changes and Change.PERSONAL_DATA not in changes
            else [],
        },
        "rules": [
            _rule(name, ends, facts)
            for name, ends in bounds.items()
            if set(ends.values()) != {None}
        ],
        "duplicate_of": survivor and survivor | {"similarity": facts["similarity"]},
        "text": facts.pop("text"),
        "columns": facts,
    }


def _rule(name: str, ends: dict[str, float | None], facts: dict[str, Any]) -> dict[str, Any]:
    value = facts.get("target_language_share" if name == LANGUAGE_RULE else name)
    return {"signal": name, "value": value, "min": ends.get("min"), "max": ends.get("max")}


def _edits(shard: ShardFiles, row: int) -> list[dict[str, str]]:
    """The first edits, from the start of the text."""
    files = (SomeRows.of(file, [row]) for file in (shard.raw_text, shard.text))
    texts = [file.column("text")[0].as_py() for file in files]
    before, after = (_PIECES.findall(text[:_COMPARED_CHARS]) for text in texts)
    spans = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    # Where the texts were cut short, their last difference is the cut.
    spans = spans[:-1] if len(texts[0]) > _COMPARED_CHARS else spans
    return [
        {"before": _shown(before[a:b]), "after": "".join(after[c:d])[:_EDIT_CHARS]}
        for kind, a, b, c, d in spans
        if kind != "equal"
    ][:_MAX_EDITS]


def _shown(pieces: list[str]) -> str:
    """Masking never saw what cleaning removed, so no words of it are shown, only marks and tags."""
    shapes = (
        f"<{tag[1]}>" if (tag := _TAG_NAME.match(piece)) else "…" if piece[0].isalnum() else piece
        for piece in pieces
    )
    return re.sub("…+", "…", "".join(shapes))[:_EDIT_CHARS]
