"""What Dagster adds: time per partition, and the time from an edit to its release."""

import os
import tempfile
import time
from pathlib import Path

from common import arguments, build, report, write_recipe, write_records

from corpus_platform_tests.orchestration.serving import serve
from corpus_platform_tests.processes import wait_for
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.workspace import DEMO, copy_examples

# Beyond 64, a source's small files are grouped into one shard.
FILES_PER_SOURCE = 64


def many_shards(folder, shards):
    sources = {}
    for shard in range(shards):
        name = f"source_{shard // FILES_PER_SOURCE}"
        (folder / name).mkdir(parents=True, exist_ok=True)
        sources[name] = {"path": name, "domain": "web"}
        records = [{"text": text} for text in (*bilingual(4, 4 * shard), "Too short.")]
        write_records(folder / name / f"{shard}.jsonl", records)
    return write_recipe(folder, sources=sources, tokenizer={"vocab_size": 800})


def overhead(folder, shards):
    """Two builds of a finished store, without and with a Dagster that has seen none of it."""
    import dagster as dg

    recipe = folder / "recipe.yaml"
    if not recipe.exists():
        build(many_shards(folder, shards))
    plain = build(recipe)
    with tempfile.TemporaryDirectory(dir=folder) as home:
        os.environ["DAGSTER_HOME"] = home
        first, again = build(recipe), build(recipe)
        instance = dg.DagsterInstance.get()
        counts = [len(instance.get_materialized_partitions(k)) for k in instance.get_asset_keys()]
    added = first.wall_s - plain.wall_s
    report(
        shards=shards,
        partitions=sum(counts),
        plain_s=round(plain.wall_s, 1),
        with_dagster_s=round(first.wall_s, 1),
        nothing_new_s=round(again.wall_s, 1),
        ms_per_partition=round(1000 * added / sum(counts), 1),
        ms_per_shard=round(1000 * added / shards, 1),
    )


def edit_to_release(folder, edits):
    copy_examples(DEMO, folder)
    recipe, seconds = folder / "recipe.yaml", []
    current = Path(build(recipe).result["release"]).with_name("current")
    text = recipe.read_text()
    with serve(recipe, folder / "home") as ui:
        for edit in range(edits):
            # Just after a tick, which is the worst moment.
            ui.wait_until_it_says("Up to date")
            version, started = current.read_text(), time.perf_counter()
            recipe.write_text(text.replace("{min: 50}", f"{{min: {145 + 5 * edit}}}"))
            wait_for(lambda version=version: current.read_text() != version)
            seconds.append(round(time.perf_counter() - started, 1))
            report(edit_to_release_s=seconds)


if __name__ == "__main__":
    parser = arguments(__doc__)
    parser.add_argument("what", choices=["overhead", "edit"])
    parser.add_argument("--shards", type=int, default=2000)
    parser.add_argument("--edits", type=int, default=3)
    parser.add_argument("--work", type=Path, help="a folder that keeps the store between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work = (options.work or Path(scratch)).resolve()
        if options.what == "overhead":
            overhead(work, options.shards)
        else:
            edit_to_release(work, options.edits)
