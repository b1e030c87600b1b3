"""The `duplicates` stage on made-up fingerprints, in one process whose address space is capped.

Each shard has 78% distinct documents, 10% exact and 10% near copies of another shard's, 1% near
copies of one page, and 1% that quote another shard's document. A document has four sentences.
"""

import argparse
import resource
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import pyarrow as pa
from common import report, write_recipe

from corpus_platform.core.arrays import constant, text_array
from corpus_platform.dedup.minhash import BINS
from corpus_platform.dedup.sentences import ENDS_WITH_STOP, OPENS_LINE, SENTENCE, WORD, Sentences
from corpus_platform.stages import duplicates, filtered
from corpus_platform.stages.graph import Graph, Shard
from corpus_platform.stages.raw import RECORDS
from corpus_platform.stages.signals import FINGERPRINTS, SENTENCES
from corpus_platform.stages.task import Job

ROWS, SENTENCES_EACH = 50_000, 4
EXACT, NEAR, HOT, QUOTING = (
    slice(ROWS * a // 100, ROWS * b // 100) for a, b in ((78, 88), (88, 98), (98, 99), (99, 100))
)


def random_bytes(rng, width):
    return np.frombuffer(rng.bytes(ROWS * width), np.uint8).reshape(ROWS, width).copy()


def originals(number):
    """Digests, sketches and the hashes of sentences."""
    rng = np.random.default_rng([0, number])
    return [random_bytes(rng, width) for width in (16, BINS, 8 * SENTENCES_EACH)]


def planted(number, shards):
    digests, sketches, hashes = own = originals(number)
    others, rng = originals((number + shards // 2) % shards), np.random.default_rng([1, number])
    for mine, theirs in zip(own, others, strict=True):
        mine[EXACT] = theirs[: ROWS // 10]
    # A near copy keeps 230 of 256 bins and three of four sentences; a quotation only the sentences.
    bins, models = rng.permutation(BINS)[:230], slice(ROWS // 10, ROWS // 5)
    sketches[NEAR, bins], hashes[NEAR, 8:] = others[1][models, bins], others[2][models, 8:]
    sketches[HOT, bins], hashes[HOT, 8:] = bins, 0
    hashes[QUOTING, 16:] = others[2][ROWS // 5 : ROWS // 5 + ROWS // 100, 16:]
    return digests, sketches, hashes.view(np.uint64).ravel()


def fixed(matrix):
    return pa.Array.from_buffers(pa.binary(matrix.shape[1]), ROWS, [None, pa.py_buffer(matrix)])


def write_shard(graph, shard, shards):
    """What the earlier stages would have left."""
    digests, sketches, hashes = planted(shard.index, shards)
    table = np.zeros(len(hashes), SENTENCE)
    table["hash"], table["size"], table["flags"] = hashes, 20 * WORD, OPENS_LINE | ENDS_WITH_STOP
    table["start"] = np.arange(len(table)) % SENTENCES_EACH * 120
    table["end"] = table["start"] + 119
    ids = np.random.default_rng([2, shard.index]).bytes(16 * ROWS).hex().encode()
    no = np.zeros(ROWS, np.bool_)
    stages = {
        "cleaned": {
            RECORDS: {
                "id": text_array(ids, np.arange(ROWS + 1, dtype=np.int32) * 32, pa.string()),
                "file": constant(shard.group, ROWS),
                "looks_like_code": no,
            }
        },
        "signals": {
            FINGERPRINTS: {"digest": fixed(digests), "sketch": fixed(sketches), "is_blank": no},
            SENTENCES: {
                "sentences": Sentences(table, np.arange(ROWS + 1) * SENTENCES_EACH).column()
            },
        },
        "filtered": {
            filtered.SURVIVORS: {"survives": ~no},
            filtered.DOMAINS: {"domain": constant("web", ROWS)},
        },
    }
    for stage, files in stages.items():
        out = graph.store.output(stage, str(shard.index))
        for name, columns in files.items():
            out.write_table(name, columns)
        books = {"groups": [{"drop_stage": None, "documents": ROWS}]}
        graph.receipts[stage][shard.name] = out.commit({}, books, 0)


def run_stage(graph):
    """Returns the CPU-seconds of each step."""
    seconds = Counter()
    for tasks in duplicates.rounds(graph):
        for task in tasks:
            receipt = Job(graph.store, "duplicates", task.key("duplicates", 1, ()), task)()
            graph.receipts["duplicates"][task.part] = receipt
            seconds[task.part.rstrip("-0123456789")] += receipt.cpu_seconds
    return {step: round(own, 1) for step, own in seconds.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=float, default=20, help="each takes 1.2 GB of disk")
    parser.add_argument("--cap-gb", type=float, default=4)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (int(options.cap_gb * 1e9),) * 2)
    shards = max(2, round(options.millions * 1e6 / ROWS))
    with tempfile.TemporaryDirectory() as scratch:
        graph = Graph.open(write_recipe(Path(scratch), sources={"pages": "unread"}))
        graph.shards = [Shard("pages", "crawl.jsonl", index) for index in range(shards)]
        for shard in graph.shards:
            write_shard(graph, shard, shards)
        started = time.process_time()
        steps = run_stage(graph)
        seconds, found = time.process_time() - started, duplicates.summary(graph)
        files = [f for own in graph.receipts["duplicates"].values() for f in own.files.values()]
    count = shards * ROWS
    report(
        documents=count,
        cap_gb=options.cap_gb,
        peak_mb=round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6),
        cpu_s=round(seconds, 1),
        microseconds_per_document=round(1e6 * seconds / count, 2),
        stored_bytes_per_document=round(sum(file.size for file in files) / count),
        files=len(files),
        exact={"planted": count // 10, "removed": found["exact"]},
        near={"planted": count // 10 + count // 100 - 1, "removed": found["near"]},
        quoting={"planted": count // 100, "cut": found["passages"]["documents"]},
        largest_cluster=found["largest"][0]["size"],
        cpu_s_by_step=steps,
    )


if __name__ == "__main__":
    main()
