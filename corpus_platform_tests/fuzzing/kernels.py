"""Run by `test_kernels.py`, in a process where Numba checks every index."""

import importlib
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from tokenizers import ByteLevelBPETokenizer

import corpus_platform
from corpus_platform.cleaning.pii.settings import PiiSettings
from corpus_platform.cleaning.prepare import prepare
from corpus_platform.cleaning.settings import CleaningSettings
from corpus_platform.core import compiled
from corpus_platform.core.arrays import TEXT, text_array
from corpus_platform.core.compiling import compile_together
from corpus_platform.core.errors import CorpusError, LedgerError
from corpus_platform.core.machine_code import PACKAGE
from corpus_platform.dedup.fingerprints import Fingerprinting
from corpus_platform.filtering.signals import measure
from corpus_platform.leakage.letters import Letters
from corpus_platform.quality.excerpts import excerpts
from corpus_platform.quality.structure import structure_strengths
from corpus_platform.sources.json_strings import quick_records
from corpus_platform.text.units import split_units
from corpus_platform_tests.fuzzing.fuzzer import fuzz, mutated
from corpus_platform_tests.fuzzing.samples import JSON
from corpus_platform_tests.fuzzing.texts import any_corpus, any_text
from corpus_platform_tests.prose import bilingual, english
from corpus_platform_tests.spam import shuffled
from corpus_platform_tests.workspace import Workspace, packed_rows, released_documents

EVERYTHING = {
    "rules": False,
    "languages": "any",
    "quality": {"reference": ["good"], "classifier": {"good": "good", "bad": "bad"}},
    "block": {"words": ["quiet river", "古老的河流"], "max_words": 5},
    "benchmarks": {"items": {"path": "items.jsonl", "action": "cut"}},
    "holdout": {"documents": 2},
    "tokenizer": {"from": "tokenizer.json", "eos_token": "<end>"},
    "mix": {"tokens": 20_000, "max_epochs": 50, "prefer": "cluster_size"},
    "pack": {"seq_len": 64},
    "export": ["jsonl", "parquet", "megatron"],
}
SIMHASH = {"dedup": {"method": "simhash", "fold_traditional": True}}
CHANGES = [
    SIMHASH,
    *({"dedup": own} for own in ({"shingle": 1}, {"shingle": 12}, {"threshold": 1}, False)),
    *({key: False} for key in ("cleaning", "pii", "quality")),
    *({key: {}} for key in ("rules", "mix", "holdout", "benchmarks")),
    *({"pack": {"seq_len": size, "strategy": "concatenate"}} for size in (8, 100_000)),
    {"quality": {"reference": ["good", "data"], "perplexity": {"order": 5}}},
    {"tokenizer": {"vocab_size": 800}},
]


def measured(texts, cleaning, prints, excerpt_bytes):
    """A row for each text, from every kernel that reads text alone."""
    cleaned = prepare(texts, cleaning, PiiSettings())
    units, letters = split_units(texts), Letters.of(texts)
    own = {
        "cleaned": cleaned,
        "excerpt": excerpts(texts, excerpt_bytes),
        "letters": text_array(letters.data, letters.offsets, pa.large_binary()),
    }
    tables = [own, measure(units), structure_strengths(units), *prints.take(units)]
    for table in (tables := list(map(pa.table, tables))):
        table.validate(full=True)
    return [repr(row) for row in zip(*(table.to_pylist() for table in tables), strict=True)]


def a_text_gives_the_same_alone_and_in_a_slice(rng):
    """Alone it ends its buffer, so that a read past its end is out of bounds."""
    texts = [any_text(rng) for _ in range(rng.choice([0, 1, 3, 3]))]
    cleaning = rng.choice([{}, {}, {"unicode": "NFKC", "markdown": True, "fold": ["width"]}])
    prints = Fingerprinting(rng.choice([1, 5, 12]), rng.random() < 0.3, True, True)
    settings = (CleaningSettings(**cleaning), prints, rng.choice([100, 1200]))
    try:
        together = measured(pa.array(["before", *texts, "after"], TEXT)[1:-1], *settings)
        for text, row in zip(texts, together, strict=True):
            [alone] = measured(pa.array([text], TEXT), *settings)
            assert alone == row, set(alone.split(", ")) ^ set(row.split(", "))
    except BaseException as error:
        error.add_note(
            f"{cleaning} {[text if len(text) < 99 else text[:50] + text[-50:] for text in texts]}"
        )
        raise


def a_line_of_json_is_read_within_its_bounds(rng):
    line = json.dumps({"text": any_text(rng, 100)}, ensure_ascii=rng.random() < 0.5).encode()
    list(quick_records(mutated(rng, line, JSON) + b"\n", "text"))


def build(texts, items, changes):
    with tempfile.TemporaryDirectory() as folder:
        workspace = Workspace(Path(folder))
        workspace.write("data/a.jsonl", ["", *texts, {"text": None}])
        workspace.write("bad/a.jsonl", [*map(shuffled, bilingual(40)), *texts[::5]])
        workspace.write("good/a.jsonl", bilingual(60))
        workspace.write("items.jsonl", [english(-1), *items])
        tokenizer = ByteLevelBPETokenizer()
        tokenizer.train_from_iterator(
            [english(0)], 300, show_progress=False, special_tokens=["<end>"]
        )
        tokenizer.save(f"{folder}/tokenizer.json")
        sources = {"good": "good", "data": {"path": "data", "shard_bytes": 20_000}}
        workspace.configure(sources=sources, **EVERYTHING | changes)
        release = workspace.build()
        assert len(workspace.ledger("id")) == 62 + len(texts)
        assert released_documents(release) and packed_rows(release)
        corpus_platform.search(workspace.recipe, items=workspace.folder / "items.jsonl")


def any_corpus_builds(rng):
    texts = any_corpus(rng, rng.choice([0, 1, 5, 60]))
    items = [text[: rng.choice([3, 80, 2000])] for text in texts[::9]]
    changes = rng.choice(CHANGES) | rng.choice(CHANGES)
    try:
        build(texts, items, changes)
    except CorpusError as error:
        # A recipe may ask for what a corpus lacks.
        if isinstance(error, LedgerError):
            raise
        print(f"Refused: {error}")
    except BaseException as error:
        error.add_note(str(changes))
        raise


def every_feature_builds(rng):
    texts = any_corpus(rng, 150)
    for changes in ({}, SIMHASH | {"tokenizer": {"vocab_size": 800}}):
        build(texts, [text[:200] for text in texts[::30]], changes)


def main():
    for path in sorted(PACKAGE.rglob("*.py")):
        if "\n@kernel" in path.read_text():
            importlib.import_module(
                ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
            )
    compile_together({each.path: each.compile for each in compiled._KERNELS})
    unreached, call = set(compiled._KERNELS), compiled.Kernel.__call__
    compiled.Kernel.__call__ = lambda self, *given: unreached.discard(self) or call(self, *given)
    with pytest.raises(IndexError):
        broken = np.frombuffer("中".encode()[:1], np.uint8)
        split_units(text_array(broken, np.array([0, 1])))
    faults = []
    for trials, trial in [
        (1, every_feature_builds),
        (3, any_corpus_builds),
        (200, a_text_gives_the_same_alone_and_in_a_slice),
        (2000, a_line_of_json_is_read_within_its_bounds),
    ]:
        try:
            fuzz(trials, trial)
        except pytest.fail.Exception as error:
            faults.append(f"{trial.__name__}: {error}")
    faults += sorted(
        f"Never reached: {each.function.__module__}.{each.function.__name__}" for each in unreached
    )
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
