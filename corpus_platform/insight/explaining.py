"""One document's story, from its record to its place in the release."""

import difflib
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.cleaning.settings import Change
from corpus_platform.core.arrays import numbers
from corpus_platform.core.errors import CorpusError
from corpus_platform.filtering.rules import LANGUAGE_RULE
from corpus_platform.insight.ledger import Ledger
from corpus_platform.insight.locating import pieces_in, pieces_of, rows_of_step
from corpus_platform.stages.curated import TRAIN
from corpus_platform.stages.graph import Graph, NotBuiltError, Shard
from corpus_platform.stages.raw import TEXT
from corpus_platform.stages.release import release_of
from corpus_platform.stages.screening import policy_for
from corpus_platform.store.releases import Release

MAX_MATCHES = 20
_MAX_EDITS, _EDIT_CHARS, _COMPARED_CHARS = 8, 60, 1500
_PIECES = re.compile(r"</?[A-Za-z][^<>]{0,300}>|&#?\w{1,10};|[A-Za-z0-9]+|\s+|.")
_TAG_NAME = re.compile(r"<(/?[A-Za-z][a-z1-6]{0,9})")
_SAYS_SOMETHING = re.compile(r"[A-Za-z\d\u3400-\u9fff]")
_IDENTITY = ["id", "source", "source_id", "url", "file", "record"]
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


def explain(ledger: Ledger, name: str) -> list[dict[str, Any]]:
    """Every document with this id, or else this URL, or else this id of its own."""
    for column in ("id", "url", "source_id"):
        if found := list(_find(ledger, column, name.strip())):
            return [_story(ledger, *place) for place in found[:MAX_MATCHES]]
    raise CorpusError(f"No document has the id, URL or source id `{name}`.")


def explain_rows(ledger: Ledger, split: str, rows: Iterable[int]) -> list[dict[str, Any]]:
    """The pieces of these packed rows, each with the record that it came from."""
    release = _built_release(ledger.graph)
    pieces = [piece for row in rows for piece in pieces_in(release, split, row)]
    wanted = pa.array([piece["id"] for piece in pieces], pa.string())
    records = {
        record["id"]: record
        for table in ledger.tables([*_IDENTITY, "language", "domain"])
        for record in table.filter(pc.is_in(table["id"], wanted)).to_pylist()
    }
    return [piece | {"document": records[piece["id"]]} for piece in pieces]


def explain_step(ledger: Ledger, step: int, batch_size: int) -> list[dict[str, Any]]:
    return explain_rows(ledger, TRAIN, rows_of_step(_built_release(ledger.graph), step, batch_size))


def _built_release(graph: Graph) -> Release:
    if not (release := _release(graph)):
        raise CorpusError("The recipe as it stands has no release yet. Run `corpus build`.")
    return release


def _release(graph: Graph) -> Release | None:
    try:
        return release_of(graph)
    except NotBuiltError:
        return None


def _find(ledger: Ledger, column: str, name: str) -> Iterator[tuple[int, int]]:
    if column == "id" and not re.fullmatch("[0-9a-f]{32}", name):
        return
    for index in range(len(ledger.graph.shards)):
        is_match = pc.equal(ledger.table(index, [column])[column], name).fill_null(False)
        for row in np.flatnonzero(numbers(is_match)).tolist():
            yield index, row
            if column == "id":
                return


def _row(ledger: Ledger, index: int, row: int, columns: list[str]) -> dict[str, Any]:
    return dict(ledger.table(index, columns).slice(row, 1).to_pylist(maps_as_pydicts="strict")[0])


def _story(ledger: Ledger, index: int, row: int) -> dict[str, Any]:
    graph, shard = ledger.graph, ledger.graph.shards[index]
    facts = _row(ledger, index, row, ledger.schema.names)
    release = _release(graph)
    pieces = pieces_of(release, facts["id"]) if release and facts["kept"] else []
    survivor = None
    if facts["duplicate_of"]:
        # A survivor from an earlier release is not in this ledger.
        place = next(_find(ledger, "id", facts["duplicate_of"]), None)
        survivor = _row(ledger, *place, _IDENTITY) if place else {"id": facts["duplicate_of"]}
        survivor["similarity"] = facts["similarity"]
    changes = Change(facts["changes"])
    bounds = policy_for(graph, shard.source).bounds(facts["language"], facts["domain"])
    return {
        **{name: facts.pop(name) for name in (*_IDENTITY, *_VERDICT, "language", "domain")},
        "cleaning": {
            "changes": [str(change.name).lower() for change in changes],
            "edits": _edits(graph, shard, row)
            if changes and Change.PERSONAL_DATA not in changes
            else [],
        },
        "rules": [
            _rule(name, ends, facts)
            for name, ends in bounds.items()
            if set(ends.values()) != {None}
        ],
        "duplicate_of": survivor,
        "release": str(release.path) if release else None,
        "pieces": pieces,
        "text": facts.pop("text"),
        "columns": facts,
    }


def _rule(name: str, ends: dict[str, float | None], facts: dict[str, Any]) -> dict[str, Any]:
    value = facts.get("target_language_share" if name == LANGUAGE_RULE else name)
    return {"signal": name, "value": value, "min": ends.get("min"), "max": ends.get("max")}


def _edits(graph: Graph, shard: Shard, row: int) -> list[dict[str, str]]:
    """The first edits, from the start of the text."""
    texts = [
        graph.file(stage, shard, TEXT).column("text")[row].as_py() for stage in ("raw", "cleaned")
    ]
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
        f"<{tag[1]}>"
        if (tag := _TAG_NAME.match(piece))
        else "…"
        if _SAYS_SOMETHING.match(piece)
        else piece
        for piece in pieces
    )
    return re.sub("…+", "…", "".join(shapes))[:_EDIT_CHARS]
