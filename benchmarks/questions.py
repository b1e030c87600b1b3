"""How long `explain` and `preview` take on generated documents, and what a rebuild costs."""

import statistics
import tempfile
from pathlib import Path

from common import CORPUS, arguments, build, report, timed, write_recipe
from generator import write_corpus

# A tighter rule promotes copies of what it drops; a looser one admits documents that are copies.
CHANGES = {"tighter": "rules.chars.min=150", "looser": "rules.chars.min=1"}


def median_of_five(*arguments):
    runs = [timed(CORPUS, *arguments, "--json") for _ in range(5)]
    return runs[0].result, round(statistics.median(run.wall_s for run in runs), 2)


def explaining(recipe):
    """The last kept document and the last copy, since searches go from the first."""
    sql = "select id, url from documents where {} order by file desc, record desc limit 1"
    [kept], [copy] = (
        timed(CORPUS, "query", recipe, sql.format(condition), "--json").result
        for condition in ("kept", "duplicate_of is not null")
    )
    names = {"by_id": kept["id"], "by_url": kept["url"], "a_copy": copy["url"]}
    return {key: median_of_five("explain", recipe, name)[1] for key, name in names.items()}


def previewing(recipe, change, full):
    preview, seconds = median_of_five("preview", recipe, "--set", change)
    changed = build(recipe, "--set", change)
    moves = timed(CORPUS, "diff", full.result["release"], changed.result["release"], "--json")
    return {
        "preview_s": seconds,
        "changed_in_preview": preview["changed"],
        "changed_in_build": sum(move["documents"] for move in moves.result["documents"]),
        "share_of_full_build_cpu": round(changed.cpu_s / full.cpu_s, 2),
    }


def main():
    parser = arguments(__doc__)
    parser.add_argument("--documents", type=int, default=1_000_000)
    count = parser.parse_args().documents
    with tempfile.TemporaryDirectory() as scratch:
        source = {"path": write_corpus(Path(scratch, "data"), count), "domain": "news"}
        recipe = write_recipe(scratch, sources={"generated": source})
        full = build(recipe)
        report(
            megabytes=round(full.result["funnel"]["bytes_in"] / 1e6),
            full_build_cpu_s=round(full.cpu_s, 1),
            nothing_to_build_s=median_of_five("build", recipe)[1],
            explain_s=explaining(recipe),
            **{name: previewing(recipe, change, full) for name, change in CHANGES.items()},
        )


if __name__ == "__main__":
    main()
