"""The `release` stage."""

import datetime
from dataclasses import dataclass
from typing import Any

import orjson
import pyarrow as pa

from corpus_platform.core.arrays import constant
from corpus_platform.core.hashing import digest_value
from corpus_platform.exports.card import data_card
from corpus_platform.exports.jsonl import JSONL_CARD, encode_jsonl
from corpus_platform.stages import curated, mix, packed, tokenizer
from corpus_platform.stages.dealing import Lot, deal
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.summary import summarise
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store import releases
from corpus_platform.store.releases import Release, Shelf
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt, Stored, side_by_side

PART = "release"
_DOCUMENTS = "documents.jsonl.zst"


def rounds(graph: Graph) -> Rounds:
    """Text and tokens for trainers, with the manifest and the report."""
    recipe, files = graph.recipe, dict[str, Stored]()
    if "jsonl" in recipe.export:
        lots = yield from deal(
            graph, "release", load_documents, lambda shard: _document_inputs(graph, shard)
        )
        yield [Task(name, write_documents, {"lot": lot}) for name, lot in lots.items()]
        files |= {
            f"jsonl/{name}.jsonl.zst": graph.file("release", name, _DOCUMENTS) for name in lots
        }
    if recipe.tokenizer:
        names = [lot["name"] for lot in graph.receipt("mix", mix.PART).stats["lots"]]
        if "parquet" in recipe.export:
            files |= {
                f"parquet/{name}.parquet": graph.file("packed", name, packed.ROWS) for name in names
            }
        own = graph.receipt("tokenizer", tokenizer.PART).files
        files |= {f"tokenizer/{name}": file for name, file in own.items()}
    arguments = {
        "files": files,
        "recipe": recipe.model_dump(mode="json"),
        "report": summarise(graph),
    }
    shelf = graph.shelf
    yield [Task(PART, publish, arguments, {"shelf": shelf}, _IsPublished(shelf))]


def release_of(graph: Graph) -> Release:
    return graph.shelf.release(graph.receipt("release", PART).stats["version"])


@dataclass(frozen=True)
class _IsPublished:
    shelf: Shelf

    def __call__(self, receipt: Receipt) -> bool:
        return self.shelf.release(receipt.stats["version"]).is_whole()


def _document_inputs(graph: Graph, shard: Shard) -> dict[str, Any]:
    return {
        **curated.text_inputs(graph, shard),
        "records": graph.file("cleaned", shard, RECORDS),
        "candidates": graph.file("curated", shard, curated.CANDIDATES),
        "source": shard.source,
    }


def load_documents(
    text: Stored, selection: Stored, records: Stored, candidates: Stored, source: str
) -> pa.Table:
    table = side_by_side(
        curated.released_text(text, selection).select(["text"]),
        records.table(["id", "url", "date"]),
        candidates.table(["domain", "language"]),
    )
    table = table.append_column("source", constant(source, len(table)))
    return table.append_column("quality_score", pa.nulls(len(table), pa.float32()))


def write_documents(out: Output, *, lot: Lot) -> Stats:
    documents = lot.gather()
    out.write(_DOCUMENTS, encode_jsonl(documents), len(documents))
    return {"draws": len(documents)}


def publish(
    _out: Output,
    *,
    files: dict[str, Stored],
    recipe: dict[str, Any],
    report: dict[str, Any],
    shelf: Shelf,
) -> Stats:
    version = digest_value([{name: file.digest for name, file in files.items()}, recipe, report])[
        :12
    ]
    header = {"format": releases.FORMAT, "name": recipe["name"], "version": version}
    config = header | _describe(files, recipe, report)
    with shelf.publishing(version) as add:
        listed = {
            name: add(name, file) | ({"rows": file.rows} if file.rows else {})
            for name, file in files.items()
        }
        listed[releases.REPORT] = add(releases.REPORT, _json(header | report))
        listed["README.md"] = add("README.md", data_card(config, report).encode())
        if "jsonl" in config["paths"]:
            listed["jsonl/README.md"] = add("jsonl/README.md", JSONL_CARD)
        add(releases.CONFIG, _json(config | {"files": listed}))
    return {"version": version}


def _describe(
    files: dict[str, Stored], recipe: dict[str, Any], report: dict[str, Any]
) -> dict[str, Any]:
    paths: dict[str, dict[str, list[str]]] = {}
    for name in files:
        export, split, *_ = name.split("/")
        if export != "tokenizer":
            paths.setdefault(export, {}).setdefault(split, []).append(name)
    mixed, has_tokens = report["mix"], bool(report["tokenizer"])
    vocabulary = report["tokenizer"]["vocabulary"] if has_tokens else {}
    return {
        "date": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        "paths": paths,
        "tokenizer": "tokenizer" if has_tokens else None,
        "seq_len": recipe["pack"]["seq_len"] if has_tokens else None,
        **{name: vocabulary.get(name) for name in ("vocab_size", "eos_id", "pad_id")},
        "counts": {
            "documents": mixed["documents"],
            "draws": mixed["draws"],
            mixed["unit"]: mixed["size"],
            "rows": (report["packing"] or {}).get("rows"),
        },
        "mix": mixed["domains"],
        "recipe": recipe,
    }


def _json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
