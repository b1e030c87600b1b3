"""The `tokenizer` stage."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from operator import itemgetter
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import TEXT, byte_lengths, categories, numbers
from corpus_platform.core.errors import CorpusError, InputError
from corpus_platform.core.resources import Resource
from corpus_platform.mixing.budget import Order
from corpus_platform.mixing.pool import AXES, Pool
from corpus_platform.stages import curated, tally
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.picking import pick
from corpus_platform.stages.pinning import pinned
from corpus_platform.stages.task import Stats, Task
from corpus_platform.store.releases import find_release
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Stored
from corpus_platform.tokenizing.encoding import examine, reference_of
from corpus_platform.tokenizing.extension import extend_model
from corpus_platform.tokenizing.files import JSON, MODEL, complete_files, find_tokenizer
from corpus_platform.tokenizing.settings import TokenizerSettings
from corpus_platform.tokenizing.training import sample_chunks, train_model

PART = "tokenizer"
_SAMPLE, _SAMPLE_SUFFIX = "sample.parquet", "+sample"
_CHUNKS = pa.schema({"text": TEXT, "language": pa.string()})
# A small domain with a large weight is repeated in the sample, but no more than in a usual mix.
_MAX_SAMPLE_REPEATS = 3
# Each domain, language and source is drawn from this many shards, and one more for so many bytes.
_MIN_SHARDS, _BYTES_PER_SHARD = 16, 32_000


def rounds(graph: Graph) -> Rounds:
    """A tokenizer, imported or trained on a sample weighted like the mix."""
    if not (settings := graph.recipe.tokenizer):
        return
    base = find_files(graph, settings.origin) if settings.origin else {}
    if base and not settings.extend:
        yield [Task(PART, import_tokenizer, {"files": base, "eos_token": settings.eos_token})]
        return
    if base and MODEL not in base:
        raise InputError(f"tokenizer.extend: {settings.origin} has no SentencePiece {MODEL}.")
    kept = curated.kept_groups(graph)
    corpus = tally.total(kept, "documents"), tally.total(kept, "bytes")
    # Only what differs from the defaults, so that a setting added later unpins nothing.
    given = settings.model_dump(mode="json", exclude_defaults=True)
    given |= {"from": [file.digest for file in base.values()]} if base else {}
    yield from pinned(graph, "tokenizer", PART, given, _training(graph, settings, base), corpus)


def find_files(graph: Graph, origin: str) -> dict[str, Resource]:
    release = find_release(graph.store, origin)
    return find_tokenizer(
        str(release.local_folder("tokenizer")) if release else origin, graph.project.folder
    )


def synthetic_sources(graph: Graph) -> list[str]:
    return [name for name, source in graph.recipe.sources.items() if source.is_synthetic]


def _training(graph: Graph, settings: TokenizerSettings, base: dict[str, Resource]) -> Rounds:
    inputs = sample_inputs(graph, settings.training_bytes, "zh" if base else None)
    tasks = [Task(shard.name + _SAMPLE_SUFFIX, sample, own) for shard, own in inputs.items()]
    yield list(tasks)
    samples = [graph.file("tokenizer", task.part, _SAMPLE) for task in tasks]
    placeless = settings.model_copy(update={"origin": None})
    yield [Task(PART, train, {"samples": samples, "settings": placeless, "base": base})]


def sample_inputs(graph: Graph, size: int, only: str | None = None) -> dict[Shard, dict[str, Any]]:
    """The arguments of `draw_sample` for the shards that give a sample of `size` bytes.

    Bytes stand for the tokens of the mix. `only` is a language.
    """
    supplies: dict[tuple[str, ...], dict[Shard, int]] = defaultdict(dict)
    for shard, stats in graph.stats("curated"):
        for group in tally.kept(stats["groups"]):
            supplies[group["domain"], group["language"], shard.source][shard] = group["bytes"]
    amounts = _amounts(graph, {key: sum(own.values()) for key, own in supplies.items()}, size, only)
    rates: dict[Shard, dict[str, float]] = defaultdict(dict)
    for (domain, language, source), amount in filter(itemgetter(1), amounts.items()):
        count = _MIN_SHARDS + int(amount // _BYTES_PER_SHARD)
        total = sum((picked := pick(supplies[domain, language, source], count, amount)).values())
        for shard in picked:
            # Rounded, so that the last bits of the fitting cannot differ between machines.
            rate = float(f"{min(amount / total, _MAX_SAMPLE_REPEATS):.6g}")
            rates[shard][f"{domain}/{language}"] = rate
    return {
        shard: {
            "text": curated.text_inputs(graph, shard),
            "candidates": graph.file("curated", shard, curated.CANDIDATES),
            "rates": rates[shard],
        }
        for shard in graph.shards
        if shard in rates
    }


def _amounts(
    graph: Graph, supplies: dict[tuple[str, ...], int], size: int, only: str | None
) -> dict[tuple[str, ...], float]:
    """Both are bytes by domain, language and source."""
    settings, sizes = graph.recipe.mix, np.array(list(supplies.values())).clip(1)
    columns = dict(zip(AXES, zip(*supplies, strict=True), strict=True))
    pool = Pool.of(pa.table(columns | {"size": sizes, "identity": sizes}), synthetic_sources(graph))
    by_group_only = {"long_documents": None, "top_quality": None}
    order = Order.of(pool, settings.blend().model_copy(update=by_group_only), settings)
    shares = np.zeros(len(sizes))
    for own, share in zip(order.groups.members, order.shares(), strict=True):
        shares[own] = share * sizes[own] / sizes[own].sum()
    if only:
        shares *= np.array(columns["language"]) == only
    scale = min(size, sizes[shares > 0].sum()) / (shares.sum() or 1)
    return dict(zip(supplies, (shares * scale).tolist(), strict=True))


def draw_sample(text: dict[str, Any], candidates: Stored, rates: dict[str, float]) -> pa.Table:
    """Chunks of training documents, with the `identity`, `language` and `domain` of each.

    `rates` say how often each chunk is drawn on average, by "domain/language".
    """
    table = candidates.table(["identity", "language", "domain", "split"])
    labels = (table[name].cast(pa.string()).fill_null("") for name in ("domain", "language"))
    codes, names = categories(pc.binary_join_element_wise(*labels, "/"))
    is_training = numbers(pc.equal(table["split"], curated.TRAIN).fill_null(False))
    own_rates = np.array([rates.get(name, 0.0) for name in names])[codes] * is_training
    texts = curated.released_text(**text)["text"]
    chunks, rows = sample_chunks(texts, numbers(table["identity"]), own_rates)
    return table.drop_columns("split").take(rows).append_column("text", chunks)


def sample(out: Output, **inputs: Any) -> Stats:
    out.write_table(_SAMPLE, draw_sample(**inputs).select(_CHUNKS.names))
    return {}


def train(
    out: Output, *, samples: list[Stored], settings: TokenizerSettings, base: dict[str, Resource]
) -> Stats:
    table = pa.concat_tables([_CHUNKS.empty_table(), *(file.table() for file in samples)])
    if not len(table) and not base:
        raise CorpusError("The tokenizer's sample is empty. Raise tokenizer.sample_bytes.")
    trained_on = Counter[str]()
    for language, size in zip(
        table["language"].to_pylist(), byte_lengths(table["text"]).tolist(), strict=True
    ):
        trained_on[language] += size
    stats = {"trained_on_bytes": dict(sorted(trained_on.items()))}
    # Sorted, so that the model does not depend on how the corpus is sharded.
    chunks = sorted(table["text"].to_pylist())
    del table
    # Training takes a gigabyte outside Arrow, on top of what earlier tasks left in its pool.
    pa.default_memory_pool().release_unused()
    if not settings.extend:
        return _write(out, {MODEL: train_model(chunks, settings)}, None) | stats
    with reading(base) as given:
        given[MODEL], added = extend_model(given, chunks, settings.extend)
        given.pop(JSON, None)
        return _write(out, given, settings.eos_token) | stats | {"added_pieces": added}


def import_tokenizer(out: Output, *, files: dict[str, Resource], eos_token: str | None) -> Stats:
    with reading(files) as given:
        return _write(out, given, eos_token)


@contextmanager
def reading(files: dict[str, Resource]) -> Iterator[dict[str, bytes]]:
    """The content of an outside tokenizer's files; a failure to make sense of them names it."""
    try:
        yield {name: file.path.read_bytes() for name, file in files.items()}
    except CorpusError, OSError:
        raise
    except Exception as error:  # The libraries raise bare exceptions.
        path = (files.get(JSON) or files[MODEL]).path
        raise InputError(f"tokenizer.from: {path} is not a tokenizer: {error!r:.200}") from error


def _write(out: Output, given: dict[str, bytes], eos_token: str | None) -> Stats:
    files, vocabulary = complete_files(given, eos_token)
    for name, content in files.items():
        out.write(name, content)
    reference = reference_of(files)
    return {"vocabulary": asdict(vocabulary), "reference": reference, **examine(files, reference)}
