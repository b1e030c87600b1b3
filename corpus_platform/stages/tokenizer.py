"""The `tokenizer` stage."""

from collections import Counter
from dataclasses import asdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import byte_lengths, categories, numbers
from corpus_platform.core.errors import CorpusError, InputError
from corpus_platform.core.settings import Resource
from corpus_platform.mixing.budget import domain_shares
from corpus_platform.stages import curated, tally
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.pinning import pinned
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.releases import find_release
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored
from corpus_platform.tokenizing.encoding import Reference, examine
from corpus_platform.tokenizing.files import JSON, MODEL, complete_files, find_tokenizer
from corpus_platform.tokenizing.settings import TokenizerSettings
from corpus_platform.tokenizing.training import sample_chunks, train_model

PART = "tokenizer"
_SAMPLE, _SAMPLE_SUFFIX = "sample.parquet", "+sample"
# A small domain with a large weight is repeated in the sample, but no more than in a usual mix.
_MAX_SAMPLE_REPEATS = 3


def rounds(graph: Graph) -> Rounds:
    """A tokenizer, imported or trained on a sample weighted like the mix."""
    if not (settings := graph.recipe.tokenizer):
        return
    if settings.origin:
        release = find_release(graph.store, settings.origin)
        files = find_tokenizer(
            str(release.path) if release else settings.origin, graph.project.folder
        )
        yield [Task(PART, import_tokenizer, {"files": files, "eos_token": settings.eos_token})]
        return
    kept = curated.kept_groups(graph)
    corpus = tally.total(kept, "documents"), tally.total(kept, "bytes")
    # Only what differs from the defaults, so that a setting added later unpins nothing.
    given = settings.model_dump(mode="json", exclude_defaults=True)
    yield from pinned(graph, "tokenizer", PART, given, _training(graph, settings, kept), corpus)


def _training(graph: Graph, settings: TokenizerSettings, kept: list[tally.Group]) -> Rounds:
    available = tally.total_by(kept, "domain", "bytes")
    shares = domain_shares(available, graph.recipe.mix.weights)
    size = min(settings.training_bytes, sum(available.values()))
    rates = {
        name: min(size * shares[name] / available[name], _MAX_SAMPLE_REPEATS) for name in available
    }

    def task(shard: Shard) -> Task:
        candidates = graph.file("curated", shard, curated.CANDIDATES)
        arguments = {**curated.text_inputs(graph, shard), "candidates": candidates, "rates": rates}
        return Task(shard.name + _SAMPLE_SUFFIX, sample, arguments)

    yield graph.per_shard(task, _SAMPLE_SUFFIX)
    samples = [
        graph.file("tokenizer", shard.name + _SAMPLE_SUFFIX, _SAMPLE) for shard in graph.shards
    ]
    yield [Task(PART, train, {"samples": samples, "settings": settings})]


def sample(
    out: Output, *, text: Stored, selection: Stored, candidates: Stored, rates: dict[str, float]
) -> Stats:
    table = candidates.table()
    codes, domains = categories(table["domain"])
    is_training = numbers(pc.equal(table["split"], curated.TRAIN).fill_null(False))
    own_rates = np.array([rates.get(name, 0.0) for name in domains])[codes] * is_training
    texts = curated.released_text(text, selection)["text"]
    chunks, rows = sample_chunks(texts, numbers(table["identity"]), own_rates)
    out.write_table(_SAMPLE, {"text": chunks, "language": table["language"].take(rows)})
    return {}


def train(out: Output, *, samples: list[Stored], settings: TokenizerSettings) -> Stats:
    table = pa.concat_tables(file.table() for file in samples)
    if not len(table):
        raise CorpusError("The tokenizer's sample is empty. Raise tokenizer.sample_bytes.")
    trained_on = Counter[str]()
    for language, size in zip(
        table["language"].to_pylist(), byte_lengths(table["text"]).tolist(), strict=True
    ):
        trained_on[language] += size
    # Sorted, so that the model does not depend on how the corpus is sharded.
    model = train_model(sorted(table["text"].to_pylist()), settings)
    return _write(out, {MODEL: model}, None) | {
        "trained_on_bytes": dict(sorted(trained_on.items()))
    }


def import_tokenizer(out: Output, *, files: dict[str, Resource], eos_token: str | None) -> Stats:
    given = {name: file.path.read_bytes() for name, file in files.items()}
    try:
        return _write(out, given, eos_token)
    except (CorpusError, OSError):
        raise
    except Exception as error:  # The libraries raise bare exceptions.
        path = files.get(JSON, files.get(MODEL)).path  # type: ignore[union-attr]
        raise InputError(f"tokenizer.from: {path} is not a tokenizer: {error!r:.200}") from error


def _write(out: Output, given: dict[str, bytes], eos_token: str | None) -> Stats:
    files, vocabulary = complete_files(given, eos_token)
    reference: Reference = "tokenizers" if JSON in given and MODEL not in given else "sentencepiece"
    for name, content in files.items():
        out.write(name, content)
    return {"vocabulary": asdict(vocabulary), "reference": reference, **examine(files, reference)}
