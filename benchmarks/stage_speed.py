"""MB per CPU-second of each stage's work on text in memory, beside the fastest peer's.

Both sides get the same random sample, after a few other calls that load what they need. Each of
ours pays for its own pass from text to units, which a build shares. Our tokens stay in memory,
and datatrove also writes its own to a file.
"""

import gc
import json
import random
import subprocess
import sys
import time
from bisect import bisect
from itertools import accumulate
from pathlib import Path

import html_text
import pyarrow as pa
from common import GPT2, read_folder, read_records, timed
from formats import read
from generator import write_jsonl
from stage_peers import chunks

from corpus_platform.cleaning.clean import clean
from corpus_platform.cleaning.pii.finder import Finder
from corpus_platform.cleaning.pii.masking import mask_documents
from corpus_platform.cleaning.pii.settings import PiiSettings
from corpus_platform.cleaning.settings import CleaningSettings
from corpus_platform.core.arrays import TEXT, text_batches
from corpus_platform.core.memory import reuse_freed_memory
from corpus_platform.filtering.language import identify, language_columns
from corpus_platform.filtering.signals import measure
from corpus_platform.quality.classifier import Classifier, features_of
from corpus_platform.quality.ngram import FoldedModel
from corpus_platform.quality.settings import PerplexitySettings
from corpus_platform.sources.html import main_text
from corpus_platform.text.stop_words import stop_words
from corpus_platform.text.units import split_units
from corpus_platform.tokenizing.encoding import Encoder, reference_of
from corpus_platform.tokenizing.files import JSON, MODEL, complete_files, find_tokenizer
from corpus_platform.tokenizing.settings import TokenizerSettings
from corpus_platform.tokenizing.training import train_model

HERE = Path(__file__).parent
SAMPLE_BYTES, TRAINING_BYTES = 5_000_000, 2_000_000
# Each language's half of a default build's.
TOKENIZER_SAMPLE_BYTES = 12_000_000
# For work that would take only hundredths of a second over the usual sample.
QUICK_SAMPLE_BYTES = 30_000_000
# For a peer that would take a minute over the whole sample.
SLOW_SAMPLE_BYTES = 1_000_000

# Each of these prepares our work from other texts, and returns it as a function of a batch.


def reading(folder, _others):
    return lambda _: read(folder / "texts.jsonl.zst")


def cleaning(*_):
    return lambda texts: clean(texts, CleaningSettings(), all_code=False)


def personal_data(*_):
    return lambda texts: mask_documents(texts, PiiSettings(), Finder())


def language(*_):
    def work(texts):
        units = split_units(texts)
        return language_columns(units, identify(units, stop_words().find(units)))

    return work


def rule_signals(*_):
    return lambda texts: measure(split_units(texts))


def classifier_training(*_):
    return lambda texts: Classifier.train(
        features_of(texts), [str(n % 2) for n in range(len(texts))], effort=1
    )


def classifier(_folder, others):
    model = classifier_training()(others[:200])
    return lambda texts: model.chances(features_of(texts))


def perplexity(_folder, others):
    model = FoldedModel.train(others, order=PerplexitySettings().order)
    return lambda texts: model.perplexity(split_units(texts))


def gpt2_tokens(folder, _others):
    given = {name: file.path.read_bytes() for name, file in find_tokenizer(GPT2, folder).items()}
    return encoder(folder, JSON, given)


def tokenizer_training(*_):
    return lambda texts: train_model(chunks(texts.to_pylist()), TokenizerSettings())


def trained_tokens(folder, others):
    model = train_model(chunks(others.to_pylist()), TokenizerSettings(vocab_size=16_000))
    return encoder(folder, MODEL, {MODEL: model})


def encoder(folder, name, given):
    (folder / name).write_bytes(given[name])
    files, vocabulary = complete_files(given, None)
    return Encoder(files, vocabulary, reference_of(files), fast=True).encode


# Ours, its peer in stage_peers.py, the option that names the peer's environment, and the sample.
PAIRS = [
    (reading, "datatrove_reader", "peer_python", QUICK_SAMPLE_BYTES),
    (cleaning, "ftfy_cleaning", None, SLOW_SAMPLE_BYTES),
    (personal_data, "datatrove_personal_data", "peer_python", SAMPLE_BYTES),
    (language, "fasttext_language", "peer_python", SAMPLE_BYTES),
    (rule_signals, "datatrove_gopher", "peer_python", SLOW_SAMPLE_BYTES),
    (rule_signals, "juicer_rules", "juicer_python", SLOW_SAMPLE_BYTES),
    (classifier_training, "fasttext_training", None, SAMPLE_BYTES),
    (classifier, "fasttext_classifier", None, SAMPLE_BYTES),
    (perplexity, "kenlm_perplexity", "kenlm_python", QUICK_SAMPLE_BYTES),
    (gpt2_tokens, "datatrove_tokens", "peer_python", SAMPLE_BYTES),
    (tokenizer_training, "sentencepiece_training", None, TOKENIZER_SAMPLE_BYTES),
    (trained_tokens, "sentencepiece_tokens", None, SAMPLE_BYTES),
]
UNBATCHED = (reading, classifier_training, tokenizer_training)


def first_bytes(texts, size):
    """Without the few books, one of which would be the whole sample."""
    short = [text for text in texts if len(text) < size / 50]
    return short[: bisect(list(accumulate(len(text.encode()) for text in short)), size)]


def row(stage, name, ours, peer, theirs):
    return {
        "MB per CPU-s": f"{stage.replace('_', ' ')}, {name}",
        "Ours": ours,
        "Peer": peer and peer.partition("_")[0],
        "Peer's": theirs,
        "Ratio": theirs and ours / theirs,
    }


def text_stages(options, scratch, name):
    folders = sorted(options.data.glob(f"corpus/{name}_*"))
    texts = [record["text"] for folder in folders for record in read_folder(folder)]
    random.Random(0).shuffle(texts)
    others = pa.array(first_bytes(reversed(texts), TRAINING_BYTES), TEXT)
    write_jsonl(scratch / "others.jsonl.zst", ({"text": text} for text in others.to_pylist()))
    for prepare, peer, environment, size in PAIRS:
        if options.stages and prepare.__name__ not in options.stages:
            continue
        sample = first_bytes(texts, size)
        write_jsonl(scratch / "texts.jsonl.zst", ({"text": text} for text in sample))
        column, work = pa.array(sample, TEXT), prepare(scratch, others)
        work(others[:100])
        # As in a worker, no collection walks what was there before the work.
        gc.freeze()
        started = time.process_time()
        for batch in [column] if prepare in UNBATCHED else text_batches(column):
            work(batch)
        ours, theirs = column.nbytes / 1e6 / (time.process_time() - started), None
        if python := getattr(options, environment) if environment else sys.executable:
            arguments = peer, scratch, name, options.lid_model
            theirs = column.nbytes / 1e6 / timed(python, HERE / "stage_peers.py", *arguments).result
        yield row(prepare.__name__, name, ours, peer, theirs)


def main_text_stage(options):
    import trafilatura

    pages = read_records(options.data / "html/pages.jsonl.zst")[::2]
    ours, theirs = (
        html_text.measure(extract, pages)["mb_per_cpu_s"]
        for extract in (
            lambda html: main_text(html, fast=False).text,
            lambda html: trafilatura.extract(html) or "",
        )
    )
    return row("main text", "of HTML", ours, "trafilatura", theirs)


def dedup_stages(options):
    command = [sys.executable, HERE / "dedup_speed.py", "--data", options.data]
    for peer in ("dolma", "juicer"):
        if python := getattr(options, f"{peer}_python"):
            command += [f"--{peer}-python", python]
    for name, found in json.loads(subprocess.check_output(command)).items():
        for peer, speed in found["peers"].items() or [(None, None)]:
            yield row(*name.split(", "), found["ours"], peer, speed)


def stages(options, scratch, _generated):
    # As every worker does.
    reuse_freed_memory()
    rows = [own for name in ("en", "zh") for own in text_stages(options, scratch, name)]
    has_html = not options.stages or "main_text" in options.stages
    yield [main_text_stage(options), *rows] if has_html else rows


def dedup(options, _scratch, _generated):
    yield list(dedup_stages(options))
