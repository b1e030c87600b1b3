"""The `models` stage."""

from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.resources import Resource
from corpus_platform.quality.domains import DomainRules, train_classifier
from corpus_platform.quality.grading import EXCERPT_BYTES, SHAPE_SIGNALS
from corpus_platform.quality.labels import Label, in_force, read_labels
from corpus_platform.quality.ngram import FoldedModel
from corpus_platform.quality.settings import (
    ClassifierSettings,
    DomainSettings,
    PerplexitySettings,
    QualitySettings,
)
from corpus_platform.sources.discovery import find_files
from corpus_platform.stages import examples
from corpus_platform.stages.examples import (
    EXAMPLES,
    Draw,
    by_language,
    gathered,
    sample_shards,
    shared_out,
    without_strays,
)
from corpus_platform.stages.graders import (
    WEAK_LABEL_BYTES,
    choose_examples,
    collect_graders,
    train_grader,
)
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.pinning import is_pinned, pinned, slot_of
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.inputs import identify_files
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt, Stored

NGRAM, GRADER, DOMAINS = "language_model", "quality_classifier", "domain_classifier"
_CHOSEN = "chosen_examples"
DOMAIN_WEIGHTS = "weights.parquet"
_REFERENCE_EXCERPT_BYTES = 1_000_000
# With fewer documents, a domain classifier learns nothing that the rules do not know.
_MIN_DOMAIN_DOCUMENTS = 500
_DOMAIN_EFFORT = 1_000_000


def rounds(graph: Graph) -> Rounds:
    """The n-gram models and the classifiers. No threshold enters here."""
    if not (quality := graph.recipe.quality):
        return
    wanted = []
    if quality.domains:
        wanted.append(_domain_classifier(graph, quality.domains))
    if quality.perplexity and quality.reference:
        wanted.append(_ngram_models(graph, quality.reference, quality.perplexity))
    if quality.classifier and not quality.classifier.model:
        wanted.append(_grader(graph, quality, quality.classifier))
    # Training takes one core for long, so all of it goes in one round.
    training: list[Planned] = []
    for own in wanted:
        for tasks in own:
            if any(isinstance(task, Task) and task.work in _TRAINERS for task in tasks):
                training += tasks
                break
            yield tasks
    yield training
    for own in wanted:
        yield from own


def trained(graph: Graph, part: str) -> Receipt | None:
    """None if the recipe has no such model. Raises `NotBuiltError` until that is known."""
    if part not in graph.receipts["models"]:
        for tasks in rounds(graph):
            for task in tasks:
                graph.receipt("models", task.part)
    return graph.receipts["models"].get(part)


def labels_path(graph: Graph) -> Path:
    if (quality := graph.recipe.quality) and quality.labels:
        return graph.project.folder / Path(quality.labels).expanduser()
    return graph.project.path.with_suffix(".labels.jsonl")


def _pin(graph: Graph, part: str, settings: Any, training: Rounds) -> Rounds:
    cleaned = [receipt.stats for receipt in graph.receipts["cleaned"].values()]
    corpus = sum(s["documents"] for s in cleaned), sum(s["bytes"] for s in cleaned)
    yield from pinned(graph, "models", part, settings, training, corpus)
    # Too little text to learn from is no result to hold on to.
    if not graph.receipt("models", part).files:
        graph.pins.pop(slot_of(part, settings))


def _shards_of(graph: Graph, source: str) -> list[Shard]:
    return [shard for shard in graph.shards if shard.source == source]


def _ngram_models(graph: Graph, reference: list[str], settings: PerplexitySettings) -> Rounds:
    def training() -> Rounds:
        pools = [_shards_of(graph, name) for name in reference]
        draws = shared_out(graph, pools, settings.sample_bytes, Draw(_REFERENCE_EXCERPT_BYTES))
        samples = yield from sample_shards(graph, "+reference", draws)
        arguments = {"samples": samples, "order": settings.order, "budget": settings.sample_bytes}
        yield [Task(NGRAM, train_ngrams, arguments)]

    given = settings.model_dump(include={"order", "sample_bytes"}, exclude_defaults=True)
    yield from _pin(graph, NGRAM, {"reference": sorted(reference), **given}, training())


def train_ngrams(out: Output, *, samples: list[Stored], order: int, budget: int) -> Stats:
    languages = {}
    table = without_strays(gathered([file.table() for file in samples], budget))
    for language, own in by_language(table):
        if model := FoldedModel.train(own["text"], order):
            out.write(language, model.to_bytes())
            size = pc.sum(pc.binary_length(own["text"])).as_py()
            languages[language] = {"documents": len(own), "bytes": size}
    return {"languages": languages}


def _grader(graph: Graph, quality: QualitySettings, settings: ClassifierSettings) -> Rounds:
    files = {
        key: _identified(graph, f"quality.classifier.{key}", patterns)
        for key in ("files", "good", "bad")
        if (patterns := getattr(settings, key))
    }
    digests = {key: [file.digest for file in named.values()] for key, named in files.items()}
    slot = {"reference": sorted(quality.reference), **digests}
    slot |= settings.model_dump(include={"label_field"}, exclude_defaults=True)
    # A review must not start a classifier that cuts, unless the user asks for one.
    is_asked = graph.retrain or "classifier" in quality.model_fields_set
    has_examples = files or quality.reference or (is_asked and labels_path(graph).exists())
    if has_examples or is_pinned(graph, GRADER, slot):
        yield from _pin(graph, GRADER, slot, _grader_training(graph, quality, settings, files))


def _identified(graph: Graph, place: str, patterns: list[str]) -> dict[str, Resource]:
    files = find_files(place, patterns, graph.project.folder)
    return identify_files(graph.store, f"{graph.project.folder}:{patterns}", files)


def _grader_training(
    graph: Graph,
    quality: QualitySettings,
    settings: ClassifierSettings,
    files: dict[str, dict[str, Resource]],
) -> Rounds:
    labelled = None
    if files:
        reading = {"files": files, "label_field": settings.label_field}
        preparation = {"cleaning": graph.recipe.cleaning, "pii": graph.recipe.pii}
        yield [Task("labelled_files", examples.read_labelled, reading | preparation)]
        labelled = graph.file("models", "labelled_files", EXAMPLES)
    labels, shape = in_force(read_labels(labels_path(graph))), tuple(SHAPE_SIGNALS)
    by_source = {name: sorted(labels_of(labels, name)) for name in graph.recipe.sources}
    named = {
        shard: Draw(EXCERPT_BYTES, ids=ids, signals=shape)
        for shard in graph.shards
        if (ids := by_source[shard.source])
    }
    reviewed = yield from sample_shards(graph, "+labelled", named)
    raw = [
        name
        for name, source in graph.recipe.sources.items()
        if source.level == "raw" and name not in quality.reference
    ]
    weak = {}
    for kind, names in (
        (("good", quality.reference), ("bad", raw)) if raw and quality.reference else ()
    ):
        prose = [n for n in names if graph.recipe.sources[n].domain not in ("code", "math")]
        pools = [_shards_of(graph, name) for name in prose]
        draws = shared_out(graph, pools, WEAK_LABEL_BYTES, Draw(EXCERPT_BYTES, signals=shape))
        weak[kind] = yield from sample_shards(graph, "+quality", draws)
    arguments = {
        "labelled": labelled,
        "reviewed": reviewed,
        "good_ids": sorted(name for name, label in labels.items() if label.label == "good"),
        "model_ids": sorted(name for name, label in labels.items() if label.by == "model"),
        "weak": weak if all(weak.values()) else {},
    }
    yield [Task(_CHOSEN, choose_examples, arguments)]
    chosen = graph.receipt("models", _CHOSEN)
    tasks = {
        language: Task(f"{GRADER}-{language}", train_grader, {"examples": file})
        for language, file in chosen.files.items()
    }
    yield list(tasks.values())
    graders = {language: graph.receipt("models", task.part) for language, task in tasks.items()}
    results = {
        "files": {f"{n}.{name}": file for n in graders for name, file in graders[n].files.items()},
        "languages": {n: graders[n].stats | chosen.stats["languages"][n] for n in graders},
    }
    yield [Task(GRADER, collect_graders, results)]


def labels_of(labels: dict[str, Label], source: str) -> dict[str, Label]:
    """Those that may name a document of this source."""
    return {name: label for name, label in labels.items() if label.source in (source, None)}


def _domain_classifier(graph: Graph, settings: DomainSettings) -> Rounds:
    domains = {shard: graph.recipe.sources[shard.source].domain for shard in graph.shards}
    if not settings.classifier or all(domains.values()):
        return
    slot = settings.model_dump(mode="json", exclude_defaults=True)
    if (
        not is_pinned(graph, DOMAINS, slot)
        and examples.documents_in(graph, graph.shards) < _MIN_DOMAIN_DOCUMENTS
    ):
        return

    def training() -> Rounds:
        names = sorted(set(domains.values()), key=str)
        pools = [[shard for shard in domains if domains[shard] == name] for name in names]
        draws = shared_out(graph, pools, settings.sample_bytes, Draw(settings.excerpt_bytes))
        samples = yield from sample_shards(graph, "+domains", draws)
        rules = DomainRules(settings.custom, settings.builtin)
        arguments = {"samples": samples, "rules": rules, "budget": settings.sample_bytes}
        yield [Task(DOMAINS, train_domains, arguments)]

    yield from _pin(graph, DOMAINS, slot, training())


def train_domains(out: Output, *, samples: list[Stored], rules: DomainRules, budget: int) -> Stats:
    table = pa.concat_tables(file.table() for file in samples)
    pools = table["declared"].fill_null("")
    parts = [
        gathered([table.filter(pc.equal(pools, name))], budget)
        for name in sorted(set(pools.to_pylist()))
    ]
    sample = pa.concat_tables(parts) if parts else table
    # What sources declare is worth learning well; what the rules say is known already.
    effort = _DOMAIN_EFFORT * (1 if sample["declared"].null_count == len(sample) else 8)
    if classifier := train_classifier(rules, sample, effort):
        out.write_table(DOMAIN_WEIGHTS, classifier.to_table())
    return {"classes": classifier.classes if classifier else [], "documents": len(sample)}


_TRAINERS = (train_domains, train_ngrams, train_grader)


def summary(graph: Graph) -> dict[str, Any]:
    receipts = graph.receipts["models"]
    return {part: receipts[part].stats for part in (NGRAM, GRADER, DOMAINS) if part in receipts}
