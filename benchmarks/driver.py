"""What each shard and each task costs the process that plans a build.

The same generated text is built in few and in many shards, so the difference is theirs alone.
"""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

from common import report, timed, write_recipe
from generator import write_jsonl
from scaling import FILE_BYTES, REFERENCE_BYTES, stream

import corpus_platform

SHARD_BYTES = (200_000, 12_000)


def build_here(recipe):
    tasks = corpus_platform.build(recipe, workers=2).tasks
    figures = {
        "shards": tasks["cleaned"]["ran"],
        "tasks": sum(own["ran"] for own in tasks.values()),
        "cpu_ms": round(1000 * time.process_time()),
        "peak_kb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1.024),
    }
    print(json.dumps(figures))


def main():
    with tempfile.TemporaryDirectory() as scratch:
        reference, web = (Path(scratch, f"{name}.jsonl.zst") for name in ("reference", "web"))
        write_jsonl(reference, stream(REFERENCE_BYTES, 0))
        write_jsonl(web, stream(FILE_BYTES, 1))
        runs = []
        for size in SHARD_BYTES:
            recipe = write_recipe(
                Path(scratch, str(size)),
                sources={
                    "reference": {"path": str(reference)},
                    "web": {"path": str(web), "shard_bytes": size},
                },
                quality={"reference": ["reference"]},
            )
            runs.append(timed(sys.executable, __file__, recipe).result)
    more = {name: runs[1][name] - runs[0][name] for name in runs[0]}
    report(
        runs=runs,
        kb_per_shard=round(more["peak_kb"] / more["shards"]),
        cpu_ms_per_task=round(more["cpu_ms"] / more["tasks"], 2),
    )


if __name__ == "__main__":
    build_here(sys.argv[1]) if sys.argv[1:] else main()
