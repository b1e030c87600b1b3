"""Tokenizers side by side, on text of the recipe's mix that none of them was trained on here."""

from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import ValidationError

from corpus_platform.core.arrays import byte_lengths, numbers
from corpus_platform.core.errors import CorpusError
from corpus_platform.core.hashing import lottery
from corpus_platform.core.resources import Resource
from corpus_platform.engines.engine import Engine
from corpus_platform.stages import tokenizer
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.runner import Observer, Runner
from corpus_platform.tokenizing.files import MODEL
from corpus_platform.tokenizing.fit import measure_fit
from corpus_platform.tokenizing.settings import TokenizerSettings
from corpus_platform.tokenizing.training import count_characters, train_model

DEFAULT_SIZES = (32_000, 64_000, 96_000)
# One document in this many is kept from training, to measure on.
_UNSEEN_EVERY = 8
_COVERAGES = (0.99, 0.999, 0.9999)

Figures = dict[str, Any]


def compare(
    graph: Graph,
    engine: Engine,
    observer: Observer,
    sizes: Sequence[int | str],
    others: Sequence[str],
    hidden_size: int,
) -> Figures:
    """Trains one tokenizer per size with the recipe's settings, and pins none."""
    own = graph.recipe.tokenizer or TokenizerSettings()
    outside = {
        name: tokenizer.find_files(graph, name)
        for name in [*([own.origin] if own.origin else []), *others]
    }
    candidates = [_resized(TokenizerSettings() if own.origin else own, size) for size in sizes]
    sample_bytes = max(each.training_bytes for each in candidates or [TokenizerSettings()])
    with closing(engine), graph.store.in_use():
        Runner(graph, engine, observer).run(through="curated")
        seen, unseen = _samples(graph, sample_bytes)
        jobs: dict[str, Callable[[], Figures]] = {
            **{
                f"{each.algorithm} {each.vocab_size}": partial(_trained, each, seen, unseen)
                for each in candidates
            },
            **{name: partial(_imported, files, seen, unseen) for name, files in outside.items()},
        }
        found = dict(engine.map(list(jobs.values()), seen.nbytes))
    counts = np.sort(count_characters(seen.to_pylist()))[::-1].cumsum()
    return {
        "trained_on_bytes": int(byte_lengths(seen).sum()),
        "measured_on_bytes": int(byte_lengths(unseen["text"]).sum()),
        "characters_for_coverage": {
            str(share): int(np.searchsorted(counts, share * counts[-1])) + 1 for share in _COVERAGES
        },
        "hidden_size": hidden_size,
        "tokenizers": {
            name: found[place] | {"embedding_parameters": found[place]["vocab_size"] * hidden_size}
            for place, name in enumerate(jobs)
        },
    }


def _resized(settings: TokenizerSettings, size: int | str) -> TokenizerSettings:
    try:
        return TokenizerSettings.model_validate(settings.model_dump() | {"vocab_size": size})
    except ValidationError as error:
        raise CorpusError(f"--size {size}: {error.errors()[0]['msg']}.") from error


def _samples(graph: Graph, size: int) -> tuple[pa.ChunkedArray, pa.Table]:
    inputs = tokenizer.sample_inputs(graph, size * _UNSEEN_EVERY // (_UNSEEN_EVERY - 1))
    table = pa.concat_tables(tokenizer.draw_sample(**own) for own in inputs.values()).sort_by(
        "text"
    )
    documents = np.unique(lottery(numbers(table["identity"]), 0, "compare"), return_inverse=True)[1]
    if not documents.any():
        raise CorpusError("Comparing tokenizers takes at least two kept documents.")
    is_unseen = documents % _UNSEEN_EVERY == 0
    return table["text"].filter(~is_unseen), table.filter(is_unseen)


def _trained(settings: TokenizerSettings, seen: pa.ChunkedArray, unseen: pa.Table) -> Figures:
    return measure_fit({MODEL: train_model(seen.to_pylist(), settings)}, unseen, seen)


def _imported(files: dict[str, Resource], seen: pa.ChunkedArray, unseen: pa.Table) -> Figures:
    with tokenizer.reading(files) as given:
        return measure_fit(given, unseen, seen)
