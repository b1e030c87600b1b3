"""One peer's CPU time on `documents/*.jsonl`, without imports. Run by dedup_speed.py."""

import functools
import importlib.machinery
import importlib.util
import json
import os
import re
import sys
import time
from pathlib import Path

UNIT = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")
BY_NGRAM = {"ngram_length": 13, "stride": 1, "overlap_threshold": 0.5}

# Data-Juicer installs whatever it misses.
os.environ.update(PIP_NO_INDEX="1", UV_OFFLINE="1")


def read(folder):
    return [json.loads(line)["text"] for line in (folder / "documents/0.jsonl").open()]


def datasketch_minhash(folder):
    from datasketch import MinHash, MinHashLSH

    texts, started = read(folder), time.process_time()
    index, empty = MinHashLSH(threshold=0.7, num_perm=128), MinHash(num_perm=128)
    for number, text in enumerate(texts):
        units, sketch = UNIT.findall(text.lower()), empty.copy()
        sketch.update_batch(
            {" ".join(units[n : n + 5]).encode() for n in range(max(1, len(units) - 4))}
        )
        if not index.query(sketch):
            index.insert(number, sketch)
    return time.process_time() - started


def juicer(folder, name, **options):
    """Its fingerprints alone, without finding the clusters."""
    from data_juicer.ops import deduplicator

    texts = read(folder)
    is_chinese = sum(text.count("的") for text in texts) > len(texts)
    step = getattr(deduplicator, name)("character" if is_chinese else "space", 5, **options)
    step.compute_hash({"text": texts[0]})
    started = time.process_time()
    for text in texts:
        step.compute_hash({"text": text})
    return time.process_time() - started


def juicer_minhash(folder):
    return juicer(folder, "DocumentMinhashDeduplicator", num_permutations=128)


def juicer_simhash(folder):
    return juicer(folder, "DocumentSimhashDeduplicator")


@functools.cache
def dolma_native():
    [package] = importlib.util.find_spec("dolma").submodule_search_locations
    return importlib.util.module_from_spec(
        importlib.machinery.PathFinder.find_spec("dolma", [package])
    )


def dolma(folder, documents, name, *, read_only=False, **paragraphs):
    """Its Rust deduper, which marks spans and cuts nothing. `pip install --no-deps` is enough."""
    native = dolma_native()
    config = {
        "documents": [str(documents / "documents/*.jsonl")],
        "work_dir": {"input": str(folder / "in"), "output": str(folder / "out")},
        "dedupe": {
            "name": name,
            "skip_empty": True,
            "paragraphs": {"attribute_name": name, **paragraphs},
        },
        "bloom_filter": {
            "file": str(folder / f"{name}.bloom"),
            "read_only": read_only,
            "size_in_bytes": 0,
            "estimated_doc_count": 1_000_000,
            "desired_false_positive_rate": 1e-4,
        },
        "processes": 1,
    }
    started = time.process_time()
    native.deduper_entrypoint(json.dumps(config))
    return time.process_time() - started


def dolma_passages(folder):
    return dolma(folder, folder, "paragraphs")


def dolma_overlap(folder):
    indexing = dolma(folder, folder / "items", "overlap", by_ngram=BY_NGRAM)
    return indexing + dolma(folder, folder, "overlap", read_only=True, by_ngram=BY_NGRAM)


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](Path(sys.argv[2]))))
