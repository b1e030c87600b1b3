"""The `health` stage."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import numbers, whole
from corpus_platform.packing.health import classify_tokens, scan_rows
from corpus_platform.stages import packed, tokenizer
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored
from corpus_platform.tokenizing.files import JSON

PART = "health"
BATCHES = 1000
MAX_RUN_CHARS = 1000
MAX_ODD_SHARE = 0.05
MAX_PADDING_SHARE = 0.05
MAX_REPEATED_SHARE = 0.03
MIN_COVERAGE = 0.2
MIN_MEDIAN_TOKENS = 16
# Shares say little below this many rows or sentences, or this many tokens per piece of vocabulary.
_MIN_SAMPLE = 100
_OFFENDERS = 5
_KINDS, _COUNTS, _LENGTHS = "kinds.parquet", "counts.parquet", "lengths.parquet"
_MEASURES = ("digit_run", "repeat_run", "odd_tokens", "repeated_sentences")


def rounds(graph: Graph) -> Rounds:
    """Lengths, runs, odd tokens, coverage, padding and repeats in the packed rows."""
    if not graph.recipe.tokenizer or "parquet" not in graph.recipe.export:
        return
    trained = graph.receipt("tokenizer", tokenizer.PART)
    lots = packed.lots(graph)
    arguments = {"definition": trained.files[JSON], "eos_id": trained.stats["vocabulary"]["eos_id"]}
    yield [Task("tokens", classify, arguments)]
    shared = {"kinds": graph.file("health", "tokens", _KINDS), "batches": -(-BATCHES // len(lots))}
    yield [
        Task(name, scan, {"rows": found.files[packed.ROWS], **shared})
        for name, found in sorted(lots.items())
    ]
    scans = [graph.receipt("health", name) for name in sorted(lots)]
    totals = {
        "counts": [found.files[_COUNTS] for found in scans],
        "lengths": [found.files[_LENGTHS] for found in scans],
        "scans": [found.stats for found in scans],
        "padding": sum(found.stats["padding"] for found in lots.values()),
    }
    yield [Task(PART, add_up, totals)]


def classify(out: Output, *, definition: Stored, eos_id: int) -> Stats:
    import tokenizers

    loaded = tokenizers.Tokenizer.from_buffer(definition.read().to_pybytes())
    size = max(loaded.get_vocab().values()) + 1
    texts = [loaded.decode([token], skip_special_tokens=False) for token in range(size)]
    added = loaded.get_added_tokens_decoder().items()
    kinds, widths = classify_tokens(
        texts, [n for n, token in added if token.special and n != eos_id]
    )
    out.write_table(_KINDS, {"kind": kinds, "width": widths})
    return {}


def scan(out: Output, *, rows: Stored, kinds: Stored, batches: int) -> Stats:
    table, vocabulary = rows.table(["input_ids", "seq_lengths", "doc_ids"]), kinds.table()
    found = scan_rows(table, numbers(vocabulary["kind"]), numbers(vocabulary["width"]), batches)
    ids = whole(table["doc_ids"]).flatten()
    out.write_table(_COUNTS, {"count": found["counts"]})
    out.write_table(_LENGTHS, {"count": np.bincount(found["lengths"])})
    return {
        "rows": len(table),
        "batches": found["batches"],
        "sentences": found["sentences"],
        "totals": {name: int(found[name].sum()) for name in ("odd_tokens", "repeated_sentences")},
        "offenders": {name: _worst(found[name], ids) for name in _MEASURES}
        | {"shortest": _worst(found["lengths"], ids, lowest=True)},
    }


def _worst(values: Any, ids: pa.Array, *, lowest: bool = False) -> list[dict[str, Any]]:
    rows = np.argsort(values if lowest else -values, kind="stable")[:_OFFENDERS].tolist()
    return [{"id": ids[row].as_py(), "value": int(values[row])} for row in rows if values[row]]


def add_up(
    _out: Output, *, counts: list[Stored], lengths: list[Stored], scans: list[Stats], padding: int
) -> Stats:
    uses, pieces = (_sum_columns(files) for files in (counts, lengths))
    tokens, sentences = int(uses.sum()), sum(found["sentences"] for found in scans)
    below = pieces.cumsum()

    def total(name: str) -> int:
        return sum(found["totals"][name] for found in scans)

    def offenders(name: str) -> list[dict[str, Any]]:
        every = (offender for found in scans for offender in found["offenders"][name])
        ranked = sorted(every, key=lambda o: o["value"], reverse=name != "shortest")
        return list({o["id"]: o for o in reversed(ranked[:_OFFENDERS])}.values())[::-1]

    return {
        "tokens": tokens,
        "rows": sum(found["rows"] for found in scans),
        "piece_tokens": {
            f"p{percent}": int(np.searchsorted(below, max(1, below[-1] * percent / 100)))
            for percent in (0, 1, 10, 50, 90, 99, 100)
        },
        "vocab_size": len(uses),
        "coverage": round(int(np.count_nonzero(uses)) / len(uses), 6),
        "odd_share": round(total("odd_tokens") / tokens, 6),
        "padding_share": round(padding / (padding + tokens), 6),
        "batches": sum(found["batches"] for found in scans),
        "sentences": sentences,
        "repeated_sentence_share": round(total("repeated_sentences") / max(1, sentences), 6),
        "offenders": {name: offenders(name) for name in (*_MEASURES, "shortest")},
    }


def _sum_columns(files: list[Stored]) -> Any:
    totals = np.zeros(max(file.rows or 0 for file in files), np.int64)
    for file in files:
        totals[: file.rows] += numbers(file.column("count"))
    return totals


def summary(graph: Graph) -> Stats | None:
    found = graph.receipts["health"].get(PART)
    return found.stats if found else None


def findings(graph: Graph) -> Iterator[Finding]:
    if not (health := summary(graph)):
        return

    def finding(check: str, message: str, offenders: list[dict[str, Any]]) -> Finding:
        named = ", ".join(f"{found['id']} ({found['value']:,})" for found in offenders[:3])
        return Finding(check, message + (f" Worst: {named}." if named else ""))

    worst, enough = health["offenders"], health["rows"] >= _MIN_SAMPLE
    for check, what in (
        ("digit_run", "digits"),
        ("repeat_run", "characters of one repeated token"),
    ):
        if long := [found for found in worst[check] if found["value"] >= MAX_RUN_CHARS]:
            yield finding(check, f"A packed row holds {long[0]['value']:,} {what} in a row.", long)
    if enough and (median := health["piece_tokens"]["p50"]) < min(
        MIN_MEDIAN_TOKENS, health["tokens"] / health["rows"] / 4
    ):
        yield finding(
            "short_pieces",
            f"Half of the packed pieces have {median} tokens or fewer.",
            worst["shortest"],
        )
    if enough and (share := health["odd_share"]) > MAX_ODD_SHARE:
        yield finding(
            "odd_tokens",
            f"{share:.1%} of the tokens are unknown or part of a character.",
            worst["odd_tokens"],
        )
    if enough and (share := health["padding_share"]) > MAX_PADDING_SHARE:
        yield finding(
            "padding",
            f"{share:.1%} of the packed rows would be padding. Try another pack.seq_len.",
            [],
        )
    if (
        health["tokens"] >= _MIN_SAMPLE * health["vocab_size"]
        and (share := health["coverage"]) < MIN_COVERAGE
    ):
        yield finding(
            "token_coverage", f"Only {share:.1%} of the vocabulary occurs in the release.", []
        )
    if (
        health["sentences"] >= _MIN_SAMPLE
        and (share := health["repeated_sentence_share"]) > MAX_REPEATED_SHARE
    ):
        yield finding(
            "batch_repeats",
            f"{share:.1%} of the sentences in a batch repeat another document's in it.",
            worst["repeated_sentences"],
        )
