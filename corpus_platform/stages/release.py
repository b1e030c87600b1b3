"""The `release` stage."""

from dataclasses import dataclass
from typing import Any

import orjson

from corpus_platform.core.hashing import digest_value
from corpus_platform.exports.card import data_card
from corpus_platform.exports.jsonl import JSONL_CARD
from corpus_platform.exports.report_page import report_page
from corpus_platform.stages import curated, mix, origins, tokenizer
from corpus_platform.stages.delivering import delivered
from corpus_platform.stages.exporting import Files, data_files
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.mix import Series
from corpus_platform.stages.summary import summarise
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store import releases
from corpus_platform.store.publishing import Publication
from corpus_platform.store.releases import Release, Shelf
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt

PART = "release"
_VERSION_DIGITS = 12


def rounds(graph: Graph) -> Rounds:
    """Text and tokens for trainers, with the manifest and the report."""
    recipe = graph.recipe
    by_series = yield from data_files(graph)
    files = {path: file for own in by_series.values() for path, file in own.items()}
    if recipe.tokenizer:
        own = graph.receipt("tokenizer", tokenizer.PART).files
        files |= {f"tokenizer/{name}": file for name, file in own.items()}
    resolved, report = recipe.model_dump(mode="json"), summarise(graph)
    digests = {name: file.digest for name, file in files.items()}
    version = digest_value([digests, resolved, report])[:_VERSION_DIGITS]
    publication = Publication(graph.shelf.release(version))
    arguments = {
        "version": version,
        "listed": (yield from delivered(graph, publication, files)),
        "series": [_describe_series(graph, series, own) for series, own in by_series.items()],
        "notices": origins.files(graph),
        "recipe": resolved,
        "report": report,
    }
    is_published = _IsPublished(graph.shelf)
    yield [Task(PART, publish, arguments, {"publication": publication}, is_published)]


def release_of(graph: Graph) -> Release:
    return graph.shelf.release(graph.receipt("release", PART).stats["version"])


@dataclass(frozen=True)
class _IsPublished:
    shelf: Shelf

    def __call__(self, receipt: Receipt) -> bool:
        return self.shelf.release(receipt.stats["version"]).is_whole()


def _describe_series(graph: Graph, series: Series, files: Files) -> Stats:
    paths: dict[str, list[str]] = {}
    for name in files:
        paths.setdefault(name.partition("/")[0], []).append(name)
    return {
        "split": series.split,
        "name": series.phase,
        "seq_len": mix.seq_len_of(graph, series),
        "tokens": dict(mix.series_of(graph))[series]["size"],
        "rows": sum(files[name].rows or 0 for name in paths.get("parquet", ())) or None,
        "paths": paths,
    }


def publish(
    _out: Output,
    *,
    version: str,
    listed: dict[str, Stats],
    series: list[Stats],
    notices: dict[str, str],
    recipe: dict[str, Any],
    report: dict[str, Any],
    publication: Publication,
) -> Stats:
    header = {"format": releases.FORMAT, "name": recipe["name"], "version": version}
    config = header | {"date": publication.date()} | _describe(series, recipe, report)
    papers = {
        releases.REPORT: _json(header | report),
        releases.PAGE: report_page(config, report),
        "README.md": data_card(config, report).encode(),
        **{name: text.encode() for name, text in notices.items()},
        **({"jsonl/README.md": JSONL_CARD} if "jsonl" in config["paths"] else {}),
    }
    listed = listed | {name: publication.add(name, content) for name, content in papers.items()}
    publication.finish(_json(config | {"files": listed}), listed)
    return {"version": version}


def _describe(
    series: list[Stats], recipe: dict[str, Any], report: dict[str, Any]
) -> dict[str, Any]:
    paths: dict[str, dict[str, list[str]]] = {}
    for own in series:
        for export, names in own["paths"].items():
            paths.setdefault(export, {}).setdefault(own["split"], []).extend(names)
    longest_row = max(own["seq_len"] for own in series if own["split"] == curated.TRAIN)
    mixed, has_tokens = report["mix"], bool(report["tokenizer"])
    vocabulary = report["tokenizer"]["vocabulary"] if has_tokens else {}
    return {
        "paths": paths,
        "tokenizer": "tokenizer" if has_tokens else None,
        "seq_len": longest_row if has_tokens else None,
        **{name: vocabulary.get(name) for name in ("vocab_size", "eos_id", "pad_id")},
        "counts": {
            "documents": mixed["documents"],
            "draws": mixed["draws"],
            mixed["unit"]: mixed["size"],
            "rows": (report["packing"] or {}).get("rows"),
        },
        "mix": mixed["domains"],
        "phases": [own for own in series if own["name"]],
        "held_out": mixed["held_out"],
        "recipe": recipe,
    }


def _json(value: Any) -> bytes:
    return orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE)
