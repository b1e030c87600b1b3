"""MB per CPU-second of MinHash, passage dedup and benchmark overlap, beside the fastest peers.

Ours go from text in memory to verdicts, or to cut text. Each pays for its own pass from text to
units, which a build shares, and overlap pays for reading and indexing the benchmarks.
"""

import random
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
from common import arguments, read_folder, report, timed, write_records
from leakage import indexed_items

from corpus_platform.core.arrays import text_batches
from corpus_platform.dedup.clusters import find_copies
from corpus_platform.dedup.fingerprints import Fingerprinting
from corpus_platform.dedup.passages import PASSAGES, Batch, find_cuts
from corpus_platform.dedup.sentences import Sentences, sentences
from corpus_platform.dedup.settings import DedupSettings, PassageSettings
from corpus_platform.leakage.index import Index
from corpus_platform.text.spans import cut, span_lists
from corpus_platform.text.units import split_units


def minhash(texts, scratch, _data, method="minhash"):
    settings = DedupSettings(method=method, passages=False)
    prints = (Fingerprinting.of(settings).take(split_units(b))[0] for b in text_batches(texts))
    find_copies(prints, np.arange(len(texts)), settings.matcher, scratch)


def simhash(texts, scratch, data):
    minhash(texts, scratch, data, "simhash")


def passages(texts, scratch, _data):
    own = Sentences.of(pa.concat_arrays([sentences(split_units(b)) for b in text_batches(texts)]))
    batch = Batch(own, np.arange(len(texts)), np.full(len(texts), PASSAGES))
    [cuts] = find_cuts([lambda: batch], len(own.table), PassageSettings(), scratch)
    cut(texts, span_lists(len(texts), cuts.documents, cuts.starts, cuts.ends))


def unit_pass(texts, _scratch, _data):
    for batch in text_batches(texts):
        split_units(batch)


def overlap(texts, _scratch, data):
    Index(pa.concat_tables(table for table, _ in indexed_items(data).values())).find(texts)


def cpu_seconds(work, texts, data):
    with tempfile.TemporaryDirectory() as scratch:
        started = time.process_time()
        work(texts, Path(scratch), data)
        return time.process_time() - started


def write_documents(folder, texts):
    (folder / "documents").mkdir(parents=True)
    records = [{"id": str(n), "source": "own", "text": text} for n, text in enumerate(texts)]
    write_records(folder / "documents" / "0.jsonl", records)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--dolma-python", help="an environment with dolma")
    parser.add_argument("--share", type=float, default=0.3, help="of each language's documents")
    parser.add_argument("parts", nargs="*", help="minhash, simhash, passages, unit_pass, overlap")
    options = parser.parse_args()
    items = pa.concat_tables(table for table, _ in indexed_items(options.data).values())
    peers = {
        minhash: (sys.executable, "datasketch_minhash"),
        passages: (options.dolma_python, "dolma_passages"),
        overlap: (options.dolma_python, "dolma_overlap"),
        simhash: (None, None),
        unit_pass: (None, None),
    }
    peers = {
        w: peer for w, peer in peers.items() if w.__name__ in options.parts or not options.parts
    }
    figures = {}
    for language in ("en", "zh"):
        folders = sorted((options.data / "corpus").glob(f"{language}_*"))
        texts = [record["text"] for folder in folders for record in read_folder(folder)]
        texts = random.Random(0).sample(texts, int(options.share * len(texts)))
        column = pa.array(texts, pa.large_string())
        megabytes = column.nbytes / 1e6
        with tempfile.TemporaryDirectory() as scratch:
            write_documents(Path(scratch), texts)
            write_documents(Path(scratch, "items"), items["question"].to_pylist())
            for work, (python, peer) in peers.items():
                # The first run loads the kernels.
                ours = [cpu_seconds(work, own, options.data) for own in (column[:9], column)][1]
                found = {"mb": round(megabytes, 1), "ours": round(megabytes / ours, 1)}
                if python:
                    script = Path(__file__).with_name("dedup_peers.py")
                    theirs = timed(python, script, peer, scratch).result
                    found |= {peer: round(megabytes / theirs, 1), "ratio": round(theirs / ours, 1)}
                figures[f"{work.__name__}, {language}"] = found
    report(**figures)


if __name__ == "__main__":
    main()
