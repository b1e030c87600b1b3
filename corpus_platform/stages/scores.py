"""The `scores` stage."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import (
    byte_lengths,
    counts_of,
    numbers,
    spans_by_weight,
    text_batches,
    whole,
)
from corpus_platform.core.compiled import F32, I64
from corpus_platform.core.hashing import digest_texts, digest_value
from corpus_platform.core.resources import Resource
from corpus_platform.filtering.language_model import find_model
from corpus_platform.quality import neural
from corpus_platform.quality.classifier import Classifier
from corpus_platform.quality.cuts import OTHERS, PERPLEXITY, QUALITY, SCORES, percentiles
from corpus_platform.quality.domains import DomainDetector, DomainRules
from corpus_platform.quality.excerpts import excerpts
from corpus_platform.quality.grading import EXCERPT_BYTES, SHAPE_SIGNALS, Grader
from corpus_platform.quality.ngram import FoldedModel
from corpus_platform.quality.own_model import OwnModel
from corpus_platform.quality.settings import DomainSettings, PerplexitySettings
from corpus_platform.sources.discovery import InputFile
from corpus_platform.stages import models
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.screening import DETECTED, DOMAIN_SUFFIX, Screening, detects_domains
from corpus_platform.stages.signals import SIGNALS
from corpus_platform.stages.task import Planned, Stats, Task, Waiting
from corpus_platform.store.inputs import identify_files
from corpus_platform.store.store import Output, Store
from corpus_platform.store.stored import Stored, side_by_side
from corpus_platform.text.units import split_units

VALUES = "scores.parquet"
# A neural model's values are saved after this much text, so that a crash loses little.
_NEURAL_STEP_BYTES = 2_000_000


@dataclass(frozen=True)
class Scorer:
    suffix: str
    score: str
    languages: list[str]
    """Or `OTHERS` alone, for all."""
    task: Callable[[Shard], Task]


def rounds(graph: Graph) -> Rounds:
    """Domain, perplexity and quality, each cached apart. No threshold enters here."""
    if not (quality := graph.recipe.quality):
        return
    if quality.domains:
        yield _domain_tasks(graph, quality.domains)
    for scorer in scorers(graph):
        yield graph.per_shard(scorer.task, scorer.suffix)


def scorers(graph: Graph) -> list[Scorer]:
    if not (quality := graph.recipe.quality):
        return []
    found = list(_perplexity_scorers(graph, quality.perplexity)) if quality.perplexity else []
    if (own := quality.classifier) and own.model:
        file = find_model(own.model, graph.project.folder, "quality.classifier.model")
        languages = own.languages or [OTHERS]
        model = OwnModel(file, own.good_label, own.split_chinese)
        found.append(_scorer(graph, QUALITY, languages, score_own, model=model, wanted=languages))
    elif (grader := models.trained(graph, models.GRADER)) and grader.files:
        languages = list(grader.stats["languages"])
        found.append(_scorer(graph, QUALITY, languages, score_quality, files=grader.files))
    return found


def score_files(graph: Graph, shard: Shard, active: list[Scorer]) -> list[Stored]:
    return [graph.file("scores", shard.name + scorer.suffix, VALUES) for scorer in active]


def with_scores(table: pa.Table, files: list[Stored]) -> pa.Table:
    """`table` and a column per score, null where no scorer gave one."""
    columns = {score: pa.nulls(len(table), pa.float32()) for score in SCORES}
    for found in (file.table() for file in files):
        [score] = found.column_names
        columns[score] = pc.coalesce(columns[score], whole(found[score]))
    return side_by_side(table, pa.table(columns))


def _shard_inputs(graph: Graph, shard: Shard) -> dict[str, Stored]:
    return {
        "text": graph.file("cleaned", shard, TEXT),
        "signals": graph.file("signals", shard, SIGNALS),
    }


def _scorer(
    graph: Graph, score: str, languages: list[str], work: Callable[..., Stats], **arguments: object
) -> Scorer:
    def task(shard: Shard) -> Task:
        return Task(f"{shard.name}+{score}", work, _shard_inputs(graph, shard) | arguments)

    return Scorer(f"+{score}", score, languages, task)


def _perplexity_scorers(graph: Graph, settings: PerplexitySettings) -> Iterator[Scorer]:
    ngrams = models.trained(graph, models.NGRAM)
    files = {k: v for k, v in (ngrams.files if ngrams else {}).items() if k not in settings.neural}
    if files:
        yield _scorer(graph, PERPLEXITY, list(files), score_ngrams, files=files)
    for language in settings.neural:
        yield _neural_scorer(graph, language, settings)


def _write(out: Output, score: str, values: F32, languages: pa.ChunkedArray) -> Stats:
    column = pa.array(values, mask=np.isnan(values))
    out.write_table(VALUES, {score: column})
    return {score: percentiles(pa.table({"language": languages, score: column}), score)}


def _rows_in(languages: pa.ChunkedArray, wanted: list[str]) -> I64:
    return np.flatnonzero(numbers(pc.is_in(languages, pa.array(wanted))) | (OTHERS in wanted))


def _take(texts: pa.ChunkedArray, rows: I64) -> pa.ChunkedArray:
    return texts if len(rows) == len(texts) else texts.take(rows)


@functools.lru_cache(maxsize=4)
def _ngram_model(file: Stored) -> FoldedModel:
    return FoldedModel.from_bytes(file.read())


def score_ngrams(out: Output, *, text: Stored, signals: Stored, files: dict[str, Stored]) -> Stats:
    texts, languages = text.column("text"), signals.column("language")
    values = np.full(len(texts), np.nan, np.float32)
    for language, file in files.items():
        if len(rows := _rows_in(languages, [language])):
            batches = map(split_units, text_batches(_take(texts, rows)))
            values[rows] = np.concatenate(list(map(_ngram_model(file).perplexity, batches)))
    return _write(out, PERPLEXITY, values, languages)


@functools.lru_cache(maxsize=4)
def _grader(*files: Stored) -> Grader:
    return Grader.from_tables(*(file.table() for file in files))


def score_quality(out: Output, *, text: Stored, signals: Stored, files: dict[str, Stored]) -> Stats:
    texts = excerpts(text.column("text"), EXCERPT_BYTES)
    table = signals.table(["language", *SHAPE_SIGNALS])
    values = np.full(len(texts), np.nan, np.float32)
    for language in {name.partition(".")[0] for name in files}:
        if len(rows := _rows_in(table["language"], [language])):
            grader = _grader(*(files[f"{language}.{name}"] for name in Grader.TABLES))
            values[rows] = grader.score(_take(texts, rows), table.take(rows))
    return _write(out, QUALITY, values, table["language"])


def score_own(
    out: Output, *, text: Stored, signals: Stored, model: OwnModel, wanted: list[str]
) -> Stats:
    languages = signals.column("language")
    values, rows = np.full(len(languages), np.nan, np.float32), _rows_in(languages, wanted)
    batches = text_batches(_take(text.column("text"), rows))
    values[rows] = np.concatenate([model.score(batch) for batch in batches])
    return _write(out, QUALITY, values, languages)


def _neural_scorer(graph: Graph, language: str, settings: PerplexitySettings) -> Scorer:
    versions = neural.library_versions()
    paths = neural.model_files(settings.neural[language], graph.project.folder)
    found = [InputFile.at(path) for path in paths]
    files = list(identify_files(graph.store, str(paths[0].parent), found).values())
    suffix = f"+{PERPLEXITY}:{language}"

    def task(shard: Shard) -> Task:
        arguments = {
            **_shard_inputs(graph, shard),
            "language": language,
            "files": files,
            "window": settings.window,
            "versions": versions,
            "screening": Screening.of(graph, shard) if settings.skip_dropped else None,
        }
        aids = {"store": graph.store, "shard": shard.name}
        return Task(shard.name + suffix, score_neural, arguments, aids, gpus=1)

    return Scorer(suffix, PERPLEXITY, [language], task)


def score_neural(
    out: Output,
    *,
    text: Stored,
    signals: Stored,
    language: str,
    files: list[Resource],
    window: int,
    versions: list[str],
    screening: Screening | None,
    store: Store,
    shard: str,
) -> Stats:
    """Values are remembered by the digest of their text, so that none is computed twice."""
    languages = signals.column("language")
    rows = _rows_in(languages, [language])
    if screening:
        rows = rows[numbers(screening.table()["drop_stage"].is_null())[rows]]
    model = digest_value([[file.digest for file in files], window, versions])
    note = f"scored/{digest_value([shard, model])}"
    known: dict[str, float | None] = store.note(note) or {}
    texts = whole(text.column("text").take(rows))
    digests = [digest.hex() for digest in digest_texts(texts).to_pylist()]
    new = {digest: place for place, digest in enumerate(digests) if digest not in known}
    names, missing = list(new), texts.take(pa.array(new.values(), pa.int64()))
    for start, end in spans_by_weight(byte_lengths(missing), _NEURAL_STEP_BYTES):
        scorer = neural.load_scorer(files[0].path.parent, window, model)
        found = scorer.perplexity(missing[start:end].to_pylist())
        # Later digits depend on what else was in the batch.
        known |= zip(names[start:end], (float(f"{value:.4g}") for value in found), strict=True)
        store.write_note(note, known)
    values = np.full(len(languages), np.nan, np.float32)
    values[rows] = np.array([known[digest] for digest in digests], np.float32)
    return _write(out, PERPLEXITY, values, languages)


def _domain_tasks(graph: Graph, settings: DomainSettings) -> list[Planned]:
    rules = DomainRules(settings.custom, settings.builtin)
    declared = {source.domain for source in graph.recipe.sources.values()}
    shards = [shard for shard in graph.shards if detects_domains(graph, shard)]
    model = models.trained(graph, models.DOMAINS) if shards else None
    detection = {
        "rules": rules,
        "excerpt_bytes": settings.excerpt_bytes,
        "weights": model.files.get(models.DOMAIN_WEIGHTS) if model else None,
        "retired": sorted(set(model.stats["classes"] if model else ()) - {*rules.names, *declared}),
    }

    def task(shard: Shard) -> Planned:
        if not (cleaned := graph.receipts["cleaned"].get(shard.name)):
            return Waiting(shard.name + DOMAIN_SUFFIX, "cleaned")
        inputs = {"text": cleaned.files[TEXT], "records": cleaned.files[RECORDS]}
        return Task(shard.name + DOMAIN_SUFFIX, detect_domains, inputs | detection)

    return list(map(task, shards))


@functools.lru_cache(maxsize=1)
def _classifier(file: Stored) -> Classifier:
    return Classifier.from_table(file.table())


def detect_domains(
    out: Output,
    *,
    text: Stored,
    records: Stored,
    rules: DomainRules,
    excerpt_bytes: int,
    weights: Stored | None,
    retired: list[str],
) -> Stats:
    detector = DomainDetector(rules, _classifier(weights) if weights else None, retired)
    domains = detector.detect(
        excerpts(text.column("text"), excerpt_bytes), records.table(["url", "looks_like_code"])
    )
    out.write_table(DETECTED, {"domain": domains})
    return {"domains": counts_of(domains)}
