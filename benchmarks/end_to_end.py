"""Whole builds, beside datatrove and beside the floor: decompressing and parsing the same files.

With the same stages, both identify languages, apply Gopher-style rules, mask personal data, dedup
by MinHash and write GPT-2 tokens. Ours also cleans, shuffles, packs, checks the rows and writes two
exports, and its time includes imports, which the peer's leaves out. "Only datatrove's work"
leaves cleaning out, and writes just the shuffled `.ds` files that datatrove writes.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path

from common import AS_IT_IS, GPT2, Timed, build, corpus_sources, timed, write_recipe
from formats import beside_the_floor

from corpus_platform.stages.table import STAGES
from corpus_platform.store.store import Store
from corpus_platform.tokenizing.files import find_tokenizer

SAME_STAGES = {
    "tokenizer": {"from": GPT2},
    "quality": False,
    "dedup": {"passages": False, "audit": False},
}


def setups(data):
    every_stage = {
        "quality": {"reference": ["en_wiki", "zh_wiki"]},
        "benchmarks": {path.name: {"path": str(path)} for path in sorted(data.glob("evals/*"))},
        "export": ["jsonl", "parquet", "megatron"],
    }
    return {
        "the same stages": SAME_STAGES,
        "only datatrove's work": SAME_STAGES | {"cleaning": False, "export": "nanotron"},
        "the defaults, with GPT-2": {"tokenizer": {"from": GPT2}},
        "every stage": every_stage,
        "text to tokens alone": AS_IT_IS | {"tokenizer": {"from": GPT2}, "export": "nanotron"},
    }


@dataclass
class Measured:
    run: Timed
    stages: dict[str, float]
    """CPU-seconds, from the receipts."""

    @property
    def megabytes(self):
        return self.run.result["funnel"]["bytes_in"] / 1e6


def stage_seconds(recipe):
    store, seconds = Store.open(recipe.with_name(".corpus")), {}
    for stage in STAGES:
        keys = [path.name for path in Path(store.root).glob(f"stages/{stage.name}/*")]
        if keys:
            seconds[stage.name] = sum(own.cpu_seconds for own in store.receipts(stage.name, keys))
    return seconds


def measure(folder, sources, settings, workers, repeats):
    """The median of some builds from nothing."""
    found = []
    for _ in range(repeats):
        recipe = write_recipe(folder / "build", sources=sources, **settings)
        found.append(Measured(build(recipe, "--workers", workers), stage_seconds(recipe)))
        shutil.rmtree(recipe.parent)
    return sorted(found, key=lambda each: each.run.cpu_s)[(repeats - 1) // 2]


def datatrove(options, scratch):
    return timed(
        options.peer_python,
        options.data.parent / "peers" / "datatrove_e2e.py",
        *(options.data / "corpus", scratch / "peer", options.workers),
        *("--lid-model", options.lid_model),
    ).result


def floor_seconds(sources):
    paths = [path for own in sources.values() for path in Path(own["path"]).glob("*.jsonl.zst")]
    return beside_the_floor(paths)["parse"]


def builds(options, scratch, generated):
    """Yields the table of builds, and the table of their stages."""
    corpus, found = corpus_sources(options.data, domains=False), {}
    # It is downloaded once per machine.
    find_tokenizer(GPT2, scratch)
    for name, settings in setups(options.data).items():
        repeats = options.repeats if settings is SAME_STAGES else 1
        found[name] = measure(scratch, corpus, settings, options.workers, repeats)
    floors = dict.fromkeys(found, floor_seconds(corpus))
    name = "the same stages, on generated text"
    found[name] = measure(scratch, generated(), SAME_STAGES, options.workers, 1)
    floors[name] = floor_seconds(generated())
    peer = datatrove(options, scratch) if options.datatrove else None
    # The others do less than datatrove, or read other text.
    compared = list(found)[:4]
    rows = [
        {
            "": f"Ours: {name}",
            "MB": own.megabytes,
            "CPU-s": own.run.cpu_s,
            "Wall s": own.run.wall_s,
            "MB per CPU-s": own.megabytes / own.run.cpu_s,
            "Times datatrove": peer and name in compared and peer["cpu_s"] / own.run.cpu_s,
            "Floor, CPU-s": floors[name],
            "Largest process, MB": own.run.peak_mb,
            "Documents kept": own.run.result["funnel"]["documents_out"],
        }
        for name, own in found.items()
    ]
    if peer:
        speed = peer["input_mb"] / peer["cpu_s"]
        figures = [peer[key] for key in ("input_mb", "cpu_s", "wall_s")] + [speed, 1, None]
        figures += [peer["peak_rss_mb"], peer["docs_out"]]
        rows.append(dict(zip(rows[0], ["datatrove", *figures], strict=True)))
    yield rows
    for own in found.values():
        own.stages["start-up and planning"] = own.run.cpu_s - sum(own.stages.values())
    yield [
        {"CPU-s": stage} | {name: own.stages.get(stage) for name, own in found.items()}
        for stage in found["every stage"].stages
    ]
