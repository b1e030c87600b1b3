"""Replacing personal data in texts and in a record's other fields, and judging what is left."""

import re
from collections import Counter
from typing import NamedTuple
from urllib.parse import unquote

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.cleaning.pii import chats
from corpus_platform.cleaning.pii.finder import Find, Finder
from corpus_platform.cleaning.pii.settings import Kind, PiiSettings
from corpus_platform.core.arrays import (
    TEXT,
    numbers,
    offsets_of,
    replace_rows,
    text_array,
    text_batches,
    text_buffers,
    whole,
)

_MASKS = {kind: f"<{kind.name}>".encode() for kind in Kind}
_MIN_FINDS_TO_DROP = 3
_JSON_VALUE = re.compile(r'("(?:[^"\\]++|\\.)*+"|-?\d[\d.eE+-]*+)(\s*+:)?')


class Masked(NamedTuple):
    texts: pa.Array
    columns: dict[str, pa.Array]
    """For the ledger."""
    counts: Counter[str]
    """Finds by kind."""


def mask_documents(texts: pa.Array, settings: PiiSettings, find: Finder) -> Masked:
    finds, clock_times = find(texts)
    data, offsets = text_buffers(texts)
    rows = np.array([found.row for found in finds], np.int64)
    counts = np.bincount(rows, minlength=len(texts))
    sizes = [len(data[found.start : found.end].tobytes().decode()) for found in finds]
    share = np.bincount(rows, sizes, len(texts)).astype(np.float32)
    for row in np.flatnonzero(counts).tolist():
        # Characters are the bytes that continue none.
        share[row] /= np.count_nonzero(data[offsets[row] : offsets[row + 1]].view(np.int8) >= -64)
    is_chat = clock_times >= chats.MIN_MESSAGES
    for row in np.flatnonzero(is_chat).tolist():
        is_chat[row] = chats.is_chat_log(texts[row].as_py(), clock_times[row])

    reasons = np.full(len(texts), None, object)
    reasons[is_chat & (settings.chat_logs == "drop")] = "chat_log"
    reasons[(share > settings.max_share) & (counts >= _MIN_FINDS_TO_DROP)] = "pii_share"
    for kind in settings.kinds("drop")[::-1]:
        reasons[[found.row for found in finds if found.kind == kind]] = f"pii_{kind}"
    kinds = pa.array([found.kind.value for found in finds], pa.string())
    columns = {
        "pii_count": pa.array(counts.astype(np.int32)),
        "pii_share": pa.array(share),
        "pii_kinds": pa.ListArray.from_arrays(offsets_of(counts).astype(np.int32), kinds),
        "chat_log": pa.array(is_chat),
        "cleaned_drop": pa.array(reasons, pa.string()),
    }
    return Masked(replace_finds(texts, finds), columns, Counter(kinds.to_pylist()))


def replace_finds(texts: pa.Array, finds: list[Find]) -> pa.Array:
    if not finds:
        return texts
    data, offsets = text_buffers(texts)
    view, sizes = data.data, np.diff(offsets)
    pieces: list[bytes | memoryview] = []
    done = 0
    for start, end, row, kind in finds:
        pieces += view[done:start], _MASKS[kind]
        sizes[row] += len(_MASKS[kind]) - (end - start)
        done = end
    joined = np.frombuffer(b"".join([*pieces, view[done:]]), np.uint8)
    masked = text_array(joined, offsets_of(sizes)).cast(texts.type)
    return pc.if_else(texts.is_valid(), masked, texts) if texts.null_count else masked


def mask_fields(records: pa.Table, find: Finder) -> pa.Table:
    """Mask every field that comes from the input's own text."""
    by_pattern = Finder(find.kinds)
    for name, mask, finder in (
        ("title", _mask_plain, find),
        ("problem", _mask_plain, by_pattern),
        ("url", _mask_urls, by_pattern),
        ("source_id", _mask_ids, by_pattern),
        # One that could not be read stays as written, and may be a whole byline.
        ("date", _mask_ids, by_pattern),
        ("metadata", _mask_json, find),
    ):
        if (column := records[name]).null_count < len(column):
            masked = [mask(batch, finder) for batch in text_batches(whole(column))]
            place = records.column_names.index(name)
            records = records.set_column(place, name, pa.chunked_array(masked, column.type))
    return records


def _mask_plain(values: pa.Array, find: Finder) -> pa.Array:
    return replace_finds(values, find(values).finds)


def _mask_urls(urls: pa.Array, find: Finder) -> pa.Array:
    """An escape can hide a find, so a URL that holds one is given unescaped."""
    escaped = np.flatnonzero(numbers(pc.match_substring(urls, "%").fill_null(False)))
    plain = pa.array([unquote(url) for url in urls.take(escaped).to_pylist()], urls.type)
    rows = sorted({found.row for found in find(plain).finds})
    if rows:
        urls = replace_rows(urls, escaped[rows], plain.take(rows))
    return _mask_plain(urls, find)


def _mask_ids(ids: pa.Array, find: Finder) -> pa.Array:
    """Users join on ids, and some serial numbers cannot be told from phone or card numbers."""
    is_serial = pc.match_substring_regex(ids, r"^[\w-]*$")
    return pc.if_else(is_serial, ids, _mask_urls(pc.if_else(is_serial, "", ids), find))


def _mask_json(objects: pa.Array, find: Finder) -> pa.Array:
    """Value by value, so that the JSON stays valid, but only in rows where a scan finds any."""
    if find.finds_names:
        rows = np.flatnonzero(numbers(objects.is_valid())).tolist()
    else:
        unescaped = pc.replace_substring_regex(objects, r'\\(?:u00..|[bfnrt])|\\(")', r" \1")
        rows = sorted({found.row for found in find(unescaped).finds})
    return replace_rows(objects, rows, [_mask_values(objects[row].as_py(), find) for row in rows])


def _mask_values(source: str, find: Finder) -> str:
    tokens = list(_JSON_VALUE.finditer(source))
    values = [orjson.loads(token[1]) if token[1][0] == '"' else token[1] for token in tokens]
    # A value is read after its key, which often says what it is.
    labels, label = [], ""
    for token, value in zip(tokens, values, strict=True):
        label = re.sub(r"[\d@]", "", value[-32:]) + ": " if token[2] else label
        labels.append("" if token[2] else label)
    labelled = pa.array(list(map(str.__add__, labels, values, strict=True)), TEXT)
    starts = text_buffers(labelled)[1][:-1] + [len(label.encode()) for label in labels]
    finds = [
        found._replace(start=max(found.start, int(starts[found.row])))
        for found in find(labelled).finds
        if found.end > starts[found.row]
    ]
    masked = replace_finds(labelled, finds).to_pylist()
    pieces, done = list[str](), 0
    for row in sorted({found.row for found in finds}):
        value = orjson.dumps(masked[row].removeprefix(labels[row])).decode()
        pieces += source[done : tokens[row].start()], value
        done = tokens[row].end(1)
    return "".join([*pieces, source[done:]])
