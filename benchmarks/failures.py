"""Kill or interrupt builds at random moments, and see that they stop and resume as they should."""

import argparse
import json
import os
import random
import shutil
import signal
import subprocess
import tempfile
import time
import uuid
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from common import CORPUS, build, report, write_recipe, write_records
from generator import documents

_MARK = "CORPUS_FAILURE_TRIAL"
_DOCUMENTS_PER_MB = 2_500
_SOURCES = 4


class Trial:
    """A build in a fresh store, which is still running at a random moment."""

    def __init__(self, recipe, options, moments, own_group):
        self.store, self.mark = recipe.with_name("store"), uuid.uuid4().hex
        self.arguments = [recipe, "--store", self.store, "--lock", self.store / "lock", *options]
        for moment in moments:
            shutil.rmtree(self.store, ignore_errors=True)
            self.driver = subprocess.Popen(
                [CORPUS, "build", "--json", *map(str, self.arguments)],
                env=os.environ | {_MARK: self.mark},
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=own_group,
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )
            try:
                self.driver.communicate(timeout=moment)
            except subprocess.TimeoutExpired:
                return

    def receipts(self):
        paths = self.store.glob("stages/*/*/receipt.json")
        return {(path, path.stat().st_mtime_ns) for path in paths}

    def workers(self):
        """Ray's own services are its children too."""
        found = []
        for process in psutil.Process(self.driver.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if process.name() == "corpus" or process.name().startswith("ray::Worker"):
                    found.append(process)
        return found

    def processes(self):
        """Orphans included."""
        every = psutil.process_iter(["environ"])
        return [each for each in every if (each.info["environ"] or {}).get(_MARK) == self.mark]

    def left_by(self, deadline):
        while (left := self.processes()) and time.monotonic() < deadline:
            time.sleep(0.02)
        return len(left)


def kills(trials, version, rng):
    """A killed driver is started again. A build that loses a worker must go on by itself."""
    counts = Counter(drivers_killed=0, workers_killed=0)
    for trial in trials:
        done, workers = trial.receipts(), trial.workers()
        if workers and rng.random() < 0.5:
            with suppress(psutil.NoSuchProcess):
                rng.choice(workers).kill()
            result = json.loads(trial.driver.communicate()[0] or "{}")
            counts["workers_killed"] += 1
        else:
            trial.driver.kill()
            trial.driver.communicate()
            done, result = trial.receipts(), build(*trial.arguments).result
            counts["drivers_killed"] += 1
        counts["same_release"] += result.get("version") == version
        counts["tasks_finished_before"] += len(done)
        counts["finished_tasks_redone"] += len(done - trial.receipts())
        counts["processes_left"] += trial.left_by(time.monotonic() + 2)
    return counts


def interrupts(trials, *_):
    """The seconds from Ctrl-C until the last of the build's processes is gone."""
    seconds, left = [], 0
    for trial in trials:
        started = time.monotonic()
        os.killpg(trial.driver.pid, signal.SIGINT)
        trial.driver.communicate()
        left += trial.left_by(started + 10)
        seconds.append(round(time.monotonic() - started, 2))
    return {"seconds": seconds, "slowest": max(seconds), "processes_left": left}


def write_corpus(folder, megabytes):
    count = int(megabytes * _DOCUMENTS_PER_MB / _SOURCES)
    paths = (
        write_records(folder / f"{n}.jsonl", documents(count, seed=n)) for n in range(_SOURCES)
    )
    return write_recipe(
        folder,
        sources={f"s{n}": {"path": path, "shard_bytes": "1M"} for n, path in enumerate(paths)},
        quality={"reference": ["s0"], "classifier": False},
        holdout={"validation": {"documents": 50}},
        tokenizer={"vocab_size": 6000, "sample_bytes": "500K"},
        pack={"shard_tokens": "300K"},
        export=["jsonl", "parquet", "megatron"],
    )


def main():
    parts = {part.__name__: part for part in (kills, interrupts)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--trials", type=int, default=50)
    parser.add_argument("--megabytes", type=float, default=8)
    parser.add_argument("--engine", default="local")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    rng, options = random.Random(given.seed), ["--workers", 2, "--engine", given.engine]
    with tempfile.TemporaryDirectory() as scratch:
        recipe = write_corpus(Path(scratch), given.megabytes)
        # The first build may compile, so the second says how long one takes.
        build(recipe, *options, "--store", Path(scratch, "first"), "--lock", Path(scratch, "lock"))
        clean = build(recipe, *options)
        moments = iter(lambda: rng.uniform(0, clean.wall_s), None)
        own_group = given.part == "interrupts"
        trials = (Trial(recipe, options, moments, own_group) for _ in range(given.trials))
        figures = parts[given.part](trials, clean.result["version"], rng)
    report(build_seconds=round(clean.wall_s, 1), **figures)


if __name__ == "__main__":
    main()
