"""The `health` stage."""

from collections.abc import Iterator
from typing import Any

from corpus_platform.packing.checkup import Checkup
from corpus_platform.stages import curated, packed
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.folding import fold
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.task import Stats, Task
from corpus_platform.stages.tokens import tokenizer_of
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored

PART = "health"
MAX_RUN_CHARS = 1000
MAX_ODD_SHARE = 0.05
MAX_PADDING_SHARE = 0.05
MAX_REPEATED_SHARE = 0.03
MIN_COVERAGE = 0.2
MIN_MEDIAN_TOKENS = 16
# Shares say little below this many rows or sentences, or this many tokens per piece of vocabulary.
_MIN_SAMPLE = 100


def rounds(graph: Graph) -> Rounds:
    """Lengths, runs, odd tokens, coverage, padding and repeats in the packed rows."""
    if not packed.has_rows(graph):
        return
    files = [
        lot.files[packed.CHECKUP]
        for series, lots in packed.lots(graph).items()
        if series.split == curated.TRAIN
        for lot in lots.values()
    ]
    files = yield from fold(graph, "health", files, merge)
    vocab_size = tokenizer_of(graph).vocabulary.vocab_size
    yield [Task(PART, add_up, {"files": files, "vocab_size": vocab_size})]


def merge(out: Output, *, files: list[Stored]) -> Stats:
    out.write(packed.CHECKUP, Checkup.read(file.read() for file in files).to_bytes())
    return {}


def add_up(_out: Output, *, files: list[Stored], vocab_size: int) -> Stats:
    return Checkup.read(file.read() for file in files).figures(vocab_size)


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
