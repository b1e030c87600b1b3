"""CPU time and memory as the corpus grows, with odd inputs, and with two workers.

Every case builds generated text with the default recipe and a reference for the quality models.
Inputs are kept in `--folder` for the next run; each store is deleted once it is measured.
"""

import argparse
import json
import multiprocessing
import shutil
import statistics
import time
from collections import Counter
from itertools import islice
from operator import itemgetter
from pathlib import Path

import numpy as np
from common import build, report, write_recipe
from generator import documents, texts, write_jsonl

from corpus_platform.stages.graph import Graph
from corpus_platform.stages.runner import Runner

# The median in words and the spread of its logarithm, as on the web; and the mean that they give.
WORDS, SPREAD, DOCUMENT_BYTES = 400, 1.0, 3650
FILE_BYTES, REFERENCE_BYTES = 65e6, 10e6


def stream(size, seed):
    return documents(int(size / DOCUMENT_BYTES), WORDS, seed, SPREAD)


def many_files(size):
    """Smaller corpora are the first files of larger ones, so the cases share them."""

    def write(folder):
        paths = [folder / f"web-{n:03d}.jsonl.zst" for n in range(round(size / FILE_BYTES))]
        for seed, path in enumerate(paths, 1):
            once(path, lambda draft, seed=seed: write_jsonl(draft, stream(FILE_BYTES, seed)))
        return paths

    return write


def one_file(folder):
    return [once(folder / "huge.jsonl.zst", lambda draft: write_jsonl(draft, stream(2e9, 1000)))]


def tiny_documents():
    return documents(100_000, 150, 1001)


def joined_tiny_files(folder):
    """It tells what the files cost from what short documents do."""
    return [once(folder / "tiny.jsonl.zst", lambda draft: write_jsonl(draft, tiny_documents()))]


def tiny_files(folder):
    def write(draft):
        records = tiny_documents()
        for number in range(100):
            (draft / f"{number:02d}").mkdir(parents=True, exist_ok=True)
            for record in islice(records, 1000):
                (draft / f"{number:02d}/{record['id']}.txt").write_text(record["text"])

    return [once(folder / "tiny", write)]


def long_document(folder):
    """Half in each language, beside an ordinary file."""

    def write(draft):
        rng = np.random.default_rng(1002)
        halves = [
            texts(rng, name, [words])[0] for name, words in (("zh", 4_400_000), ("en", 4_200_000))
        ]
        write_jsonl(draft, [{"id": "book", "text": "\n".join(halves)}])

    return [once(folder / "book.jsonl.zst", write), *many_files(FILE_BYTES)(folder)]


def once(path, write):
    if not path.exists():
        write(draft := path.with_name(f"draft-{path.name}"))
        draft.rename(path)
    return path


CASES = {
    "0.13GB": many_files(0.13e9),
    "1.3GB": many_files(1.3e9),
    "5GB": many_files(5e9),
    "one-2GB-file": one_file,
    "100000-files": tiny_files,
    "those-in-one-file": joined_tiny_files,
    "50MB-document": long_document,
}


def recipe_for(case, folder):
    reference = once(
        folder / "reference.jsonl.zst", lambda draft: write_jsonl(draft, stream(REFERENCE_BYTES, 0))
    )
    sources = {
        "reference": {"path": str(reference), "level": "curated", "domain": "encyclopedia"},
        "web": {"path": [str(path) for path in CASES[case](folder)]},
    }
    if case == "50MB-document":
        sources["book"] = {
            "path": sources["web"]["path"].pop(0),
            "domain": "books",
            "level": "curated",
        }
    return write_recipe(folder / case, sources=sources, quality={"reference": ["reference"]})


def stored_files(value):
    """In a task's arguments. Each is one read, or a few."""
    if isinstance(value, dict | list):
        return sum(map(stored_files, value.values() if isinstance(value, dict) else value))
    return isinstance(value, str) and value.startswith("file:")


def accounts(recipe, megabytes):
    """By stage, from the receipts. Planning to retrain finds the pinned models' samples."""
    runner, stages = Runner(Graph.open(recipe, retrain=True)), {}
    for stage, outcomes in runner.run().items():
        tasks = {outcome.key: outcome.task for outcome in outcomes.values()}
        receipts = runner.graph.store.receipts(stage, list(tasks))
        files = [file for receipt in receipts for file in receipt.files.values()]
        seconds = [receipt.cpu_seconds for receipt in receipts]
        stages[stage] = {
            "cpu_ms_per_mb": round(1000 * sum(seconds) / megabytes, 2),
            "longest_task_s": round(max(seconds, default=0), 2),
            "stored_per_input_byte": round(sum(file.size for file in files) / 1e6 / megabytes, 3),
            "tasks": len(tasks),
            "files_written": len(files) + len(tasks),
            "files_or_parts_read": sum(stored_files(task.inputs) for task in tasks.values()),
        }
    totals = Counter()
    for figures in stages.values():
        totals.update(figures)
    del totals["longest_task_s"]
    return {"in_tasks": {name: round(value, 3) for name, value in totals.items()}, "stages": stages}


def measure(case, folder, workers):
    recipe = recipe_for(case, folder)
    try:
        run = build(recipe, "--workers", workers)
        funnel = json.loads(Path(run.result["release"], "report.json").read_text())["funnel"]
        megabytes = funnel["bytes_in"] / 1e6
        found = accounts(recipe, megabytes)
        training = sum(found["stages"][name]["cpu_ms_per_mb"] for name in ("models", "tokenizer"))
        return {
            "mb": round(megabytes),
            "documents": funnel["documents_in"],
            "kept_share_of_bytes": round(funnel["bytes_out"] / funnel["bytes_in"], 3),
            "version": Path(run.result["release"]).name,
            "wall_s": round(run.wall_s, 1),
            "cpu_s": round(run.cpu_s, 1),
            "cpu_ms_per_mb": round(1000 * run.cpu_s / megabytes, 1),
            "cpu_ms_per_mb_without_training": round(1000 * run.cpu_s / megabytes - training, 1),
            "largest_process_mb": round(run.peak_mb),
            **found,
        }
    finally:
        shutil.rmtree(recipe.parent)


def spin(_=None):
    started = time.perf_counter()
    sum(n * n for n in range(20_000_000))
    return time.perf_counter() - started


def machine_speedup():
    """What two processes gain here when they share nothing and never wait."""
    with multiprocessing.get_context("fork").Pool(2) as pool:
        return round(statistics.median(2 * spin() / max(pool.map(spin, "ab")) for _ in range(5)), 2)


def repeated(case, folder, workers, repeats):
    """The median run with two workers. The order turns, since the machine's speed drifts."""
    runs, ceilings = {count: [] for count in workers}, []
    for turn in range(repeats):
        if 1 in runs:
            ceilings.append(machine_speedup())
        for count in workers[:: -1 if turn % 2 else 1]:
            runs[count].append(measure(case, folder, count))
    figures = sorted(runs[2], key=itemgetter("cpu_s"))[(repeats - 1) // 2]
    figures["each_cpu_ms_per_mb"] = [run["cpu_ms_per_mb"] for run in runs[2]]
    if 1 in runs:
        pairs = zip(runs[1], runs[2], strict=True)
        figures["speedups"] = [round(one["wall_s"] / two["wall_s"], 2) for one, two in pairs]
        figures["machine_speedups"] = ceilings
        # The machine's drift moves wall and CPU time alike, and leaves this alone.
        figures["cores_busy"] = [round(run["cpu_s"] / run["wall_s"], 2) for run in runs[2]]
        figures["one_worker_cpu_ms_per_mb"] = [run["cpu_ms_per_mb"] for run in runs[1]]
        figures["versions"] = sorted({run["version"] for own in runs.values() for run in own})
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=lambda text: Path(text).resolve(), required=True)
    parser.add_argument("--cases", nargs="*", choices=CASES, default=list(CASES))
    parser.add_argument(
        "--speedup", nargs="*", choices=CASES, default=["1.3GB"], help="also run with one worker"
    )
    parser.add_argument("--repeats", type=int, default=1)
    parser.add_argument("--inputs-only", action="store_true", help="write them, and stop")
    options, figures = parser.parse_args(), {}
    options.folder.mkdir(parents=True, exist_ok=True)
    for case in options.cases:
        if options.inputs_only:
            CASES[case](options.folder)
            continue
        workers = (2, 1) if case in options.speedup else (2,)
        figures[case] = repeated(case, options.folder, workers, options.repeats)
    report(**figures)


if __name__ == "__main__":
    main()
