"""How long `explain` and `preview` take on generated documents, and what a rebuild costs."""

import statistics
import tempfile
from pathlib import Path

from common import CORPUS, arguments, build, report, timed, write_recipe
from generator import write_corpus

CHANGE = ("--set", "rules.chars.min=100")


def median_of_three(*arguments):
    runs = [timed(CORPUS, *arguments, "--json") for _ in range(3)]
    return runs[0].result, round(statistics.median(run.wall_s for run in runs), 2)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--documents", type=int, default=1_000_000)
    count = parser.parse_args().documents
    with tempfile.TemporaryDirectory() as scratch:
        source = {"path": write_corpus(Path(scratch, "data"), count), "domain": "news"}
        recipe = write_recipe(scratch, sources={"generated": source})
        full = build(recipe)
        [last] = timed(
            CORPUS,
            "query",
            recipe,
            "select id, url from documents where kept order by file desc, record desc limit 1",
            "--json",
        ).result
        seconds = {
            f"explain_by_{key}": median_of_three("explain", recipe, name)[1]
            for key, name in last.items()
        }
        preview, seconds["preview"] = median_of_three("preview", recipe, *CHANGE)
        changed = build(recipe, *CHANGE)
        moves = timed(
            CORPUS, "diff", full.result["release"], changed.result["release"], "--json"
        ).result
    report(
        megabytes=round(full.result["funnel"]["bytes_in"] / 1e6),
        seconds=seconds,
        changed={
            "preview": preview["changed"],
            "build": sum(move["documents"] for move in moves["documents"]),
        },
        cpu_s={"full_build": round(full.cpu_s, 1), "after_the_change": round(changed.cpu_s, 1)},
        peak_mb=round(full.peak_mb),
    )


if __name__ == "__main__":
    main()
