"""MB per CPU-second of MinHash, passage dedup and benchmark overlap, beside the fastest peers.

Ours go from text in memory to verdicts, or to cut text, by the steps that a build takes. MinHash
pays for its own pass from text to units, which a build shares, and overlap for reading and indexing
the benchmarks. `passage_files` does just what dolma does: it reads JSONL and writes a line of
spans per document. Passages take so little time that each side gets the best of three runs.
"""

import random
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import orjson
import pyarrow as pa
from common import arguments, read_folder, report, timed, write_records
from leakage import indexed_items

from corpus_platform.core.arrays import BATCH_BYTES, offsets_of, text_array, text_batches
from corpus_platform.core.memory import reuse_freed_memory
from corpus_platform.core.startup import start_lean
from corpus_platform.dedup.clusters import find_copies
from corpus_platform.dedup.fingerprints import Fingerprinting
from corpus_platform.dedup.links import entries, groups, links
from corpus_platform.dedup.passages import PASSAGES, Pages, award
from corpus_platform.dedup.recurrence import at_most_twice, recurs, suspects
from corpus_platform.dedup.sentences import Sentences, sentences
from corpus_platform.dedup.settings import DedupSettings, PassageSettings
from corpus_platform.leakage.index import Index
from corpus_platform.sources.json_strings import quick_records
from corpus_platform.text.spans import cut, flat_spans, span_lists
from corpus_platform.text.units import split_units


def minhash(texts, _scratch, _data, method="minhash"):
    settings, bits = DedupSettings(method=method, passages=False), len(texts).bit_length()
    take = Fingerprinting.of(settings).take
    prints = pa.concat_tables(take(split_units(batch))[0] for batch in text_batches(texts))
    rows, _ = groups([links([entries(prints, settings.matcher, 0, bits)], bits)], len(texts))
    entrants = (
        prints.take(rows).append_column("place", [rows]).append_column("standing", [rows * 0])
    )
    find_copies([entrants], settings.matcher)


def simhash(texts, scratch, data):
    minhash(texts, scratch, data, "simhash")


def repeated_spans(batches):
    own = Sentences.of(pa.concat_arrays([sentences(batch) for batch in batches]))
    settings = PassageSettings()
    hashes = at_most_twice(own)
    rows, flagged = suspects(own, hashes[recurs(hashes)], settings)
    pages = Pages(Sentences.of(flagged), np.full(len(rows), PASSAGES), settings)
    cuts = pages.cuts(rows, award(pages.claims(rows * 0, rows)))
    return span_lists(len(own.offsets) - 1, rows[cuts.documents], cuts.starts, cuts.ends)


def passages(texts, _scratch, _data):
    cut(texts, repeated_spans(text_batches(texts)))


def passage_files(_texts, scratch, _data):
    records = []

    def batches(file):
        while block := file.read(BATCH_BYTES) + file.readline():
            records.extend(own := list(quick_records(block, "text")))
            texts = [record.pop("text") for record in own]
            yield text_array(b"".join(texts), offsets_of(list(map(len, texts))))

    with (scratch / "documents" / "0.jsonl").open("rb") as file:
        documents, starts, ends = (
            own.tolist() for own in flat_spans(repeated_spans(batches(file)))
        )
    for document, *span in zip(documents, starts, ends, strict=True):
        records[document].setdefault("spans", []).append(span)
    (scratch / "spans.jsonl").write_bytes(b"\n".join(map(orjson.dumps, records)))


def overlap(texts, _scratch, data):
    Index(pa.concat_tables(table for table, _ in indexed_items(data).values())).find(texts)


def cpu_seconds(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def peer_seconds(python, peer, scratch):
    """In a folder of its own, since dolma would use the Bloom filter of an earlier run."""
    with tempfile.TemporaryDirectory() as folder:
        for part in ("documents", "items/documents"):
            shutil.copytree(scratch / part, Path(folder, part))
        return timed(python, Path(__file__).with_name("dedup_peers.py"), peer, folder).result


def write_documents(folder, texts):
    (folder / "documents").mkdir(parents=True)
    records = [{"id": str(n), "source": "own", "text": text} for n, text in enumerate(texts)]
    write_records(folder / "documents" / "0.jsonl", records)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--dolma-python", help="an environment with dolma")
    parser.add_argument("--juicer-python", help="one with Data-Juicer, scipy and simhash-pybind")
    parser.add_argument("--share", type=float, default=0.3, help="of each language's documents")
    parser.add_argument(
        "parts", nargs="*", help="minhash, simhash, passages, passage_files, overlap"
    )
    options = parser.parse_args()
    start_lean()
    reuse_freed_memory()
    items = pa.concat_tables(table for table, _ in indexed_items(options.data).values())
    dolma, juicer = options.dolma_python, options.juicer_python
    peers = {
        minhash: {"datasketch_minhash": sys.executable, "juicer_minhash": juicer},
        passages: {"dolma_passages": dolma},
        passage_files: {"dolma_passages": dolma},
        overlap: {"dolma_overlap": dolma},
        simhash: {"juicer_simhash": juicer},
    }
    peers = {w: own for w, own in peers.items() if w.__name__ in options.parts or not options.parts}
    figures = {}
    for language in ("en", "zh"):
        folders = sorted((options.data / "corpus").glob(f"{language}_*"))
        texts = [record["text"] for folder in folders for record in read_folder(folder)]
        texts = random.Random(0).sample(texts, int(options.share * len(texts)))
        column = pa.array(texts, pa.large_string())
        megabytes = column.nbytes / 1e6
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder)
            write_documents(scratch, texts)
            write_documents(scratch / "items", items["question"].to_pylist())
            for work, own in peers.items():
                runs = range(3 if "dolma_passages" in own else 1)
                work(column[:500], scratch, options.data)  # It loads the kernels.
                ours = min(cpu_seconds(work, column, scratch, options.data) for _ in runs)
                theirs = {
                    peer: min(peer_seconds(python, peer, scratch) for _ in runs)
                    for peer, python in own.items()
                    if python
                }
                figures[f"{work.__name__}, {language}"] = {
                    "mb": round(megabytes, 1),
                    "ours": round(megabytes / ours, 1),
                    "peers": {peer: round(megabytes / spent, 1) for peer, spent in theirs.items()},
                    "ratio": round(min(theirs.values()) / ours, 1) if theirs else None,
                }
    report(**figures)


if __name__ == "__main__":
    main()
