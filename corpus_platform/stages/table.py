"""The stage table. It drives the command line, the cache keys and the orchestrator's assets."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from corpus_platform.stages import (
    audit,
    benchmarks,
    cleaned,
    curated,
    cutoffs,
    duplicates,
    filtered,
    health,
    holdout,
    mix,
    models,
    overlap,
    packed,
    raw,
    release,
    samples,
    scores,
    signals,
    smoke,
    takedowns,
    tokenizer,
    tokens,
)
from corpus_platform.stages.graph import Graph, Rounds


class Scope(StrEnum):
    SOURCE_SHARD = "source shard"
    """Per shard, and independent of other sources."""
    SHARD = "shard"
    """Per shard, after a corpus-wide stage."""
    CORPUS = "corpus"
    OUTPUT_SHARD = "output shard"


@dataclass(frozen=True)
class Stage:
    name: str
    version: int
    """Raise it whenever the same inputs would give other output; a golden test holds it to that."""
    scope: Scope
    upstream: tuple[str, ...]
    sections: tuple[str, ...]
    """The recipe's sections that its settings come from."""
    rounds: Callable[[Graph], Rounds]
    libraries: tuple[str, ...] = ()
    """Those whose version can change its output."""
    begins_after: str | None = None
    """An earlier stage that is enough for its rounds up to `AWAIT_UPSTREAM`."""

    @property
    def description(self) -> str:
        return str(self.rounds.__doc__)


STAGES = (
    Stage(
        "raw",
        1,
        Scope.SOURCE_SHARD,
        (),
        ("sources",),
        smoke.sampling(raw.rounds),
        ("chardet", "fastwarc", "feedparser", "lxml", "resiliparse"),
    ),
    Stage(
        "cleaned",
        2,
        Scope.SOURCE_SHARD,
        ("raw",),
        ("cleaning", "pii"),
        cleaned.rounds,
        ("unicodedata", "ftfy"),
    ),
    Stage(
        "signals",
        1,
        Scope.SOURCE_SHARD,
        ("cleaned",),
        ("language", "signals", "block", "dedup"),
        signals.rounds,
        ("unicodedata", "pycld2", "fasttext-community", "opencc"),
    ),
    Stage(
        "models",
        1,
        Scope.CORPUS,
        ("signals",),
        ("quality",),
        models.rounds,
        ("unicodedata",),
    ),
    Stage(
        "scores",
        1,
        Scope.SOURCE_SHARD,
        ("signals", "models"),
        ("quality",),
        scores.rounds,
        ("unicodedata", "fasttext-community"),
    ),
    Stage("cutoffs", 2, Scope.CORPUS, ("scores",), ("quality", "rules"), cutoffs.rounds),
    Stage(
        "filtered",
        1,
        Scope.SOURCE_SHARD,
        ("signals", "scores", "cutoffs"),
        ("languages", "language", "rules", "quality"),
        filtered.rounds,
    ),
    Stage("takedowns", 1, Scope.CORPUS, ("cleaned",), ("takedown",), takedowns.rounds),
    Stage(
        "benchmarks",
        1,
        Scope.CORPUS,
        (),
        ("benchmarks", "cleaning", "pii"),
        benchmarks.rounds,
        ("unicodedata", "ftfy"),
    ),
    Stage(
        "overlap",
        1,
        Scope.SOURCE_SHARD,
        ("cleaned", "benchmarks"),
        (),
        overlap.rounds,
        ("unicodedata", "opencc"),
    ),
    Stage(
        "duplicates",
        1,
        Scope.CORPUS,
        ("filtered", "overlap", "takedowns"),
        ("dedup", "benchmarks", "holdout"),
        duplicates.rounds,
    ),
    Stage(
        "holdout",
        1,
        Scope.CORPUS,
        ("duplicates",),
        ("holdout", "seed"),
        holdout.rounds,
        ("opencc",),
    ),
    Stage(
        "curated",
        1,
        Scope.SHARD,
        ("filtered", "overlap", "duplicates", "holdout"),
        (),
        curated.rounds,
    ),
    Stage("audit", 1, Scope.CORPUS, ("curated",), ("dedup",), audit.rounds, ("datasketch",)),
    Stage("samples", 1, Scope.SHARD, ("curated",), (), samples.rounds),
    Stage(
        "tokenizer",
        1,
        Scope.CORPUS,
        ("curated",),
        ("tokenizer",),
        tokenizer.rounds,
        ("sentencepiece", "tokenizers", "gigatoken"),
    ),
    Stage(
        "tokens",
        1,
        Scope.SHARD,
        ("curated", "tokenizer"),
        (),
        tokens.rounds,
        ("sentencepiece", "tokenizers", "gigatoken"),
    ),
    Stage("mix", 1, Scope.CORPUS, ("tokens",), ("mix", "pack", "seed"), mix.rounds),
    Stage(
        "packed",
        1,
        Scope.OUTPUT_SHARD,
        ("mix",),
        ("pack", "export", "seed"),
        packed.rounds,
        ("pyarrow", "tokenizers"),
    ),
    Stage("health", 1, Scope.CORPUS, ("packed",), (), health.rounds),
    Stage(
        "release",
        1,
        Scope.CORPUS,
        ("packed", "health", "samples", "audit"),
        ("export", "pack"),
        release.rounds,
        ("pyarrow",),
        begins_after="mix",
    ),
)
