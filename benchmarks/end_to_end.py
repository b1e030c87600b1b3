"""MB per CPU-second from compressed JSONL to GPT-2 tokens, beside datatrove in the same run.

Both identify languages, apply Gopher-style rules, mask personal data, dedup by MinHash and
tokenize. Ours also cleans, shuffles, packs, checks the rows and writes two exports, and its time
includes imports, which the peer's leaves out.
"""

import statistics
import tempfile
from pathlib import Path

from common import GPT2, arguments, build, corpus_sources, report, timed, write_recipe

SETUPS = {
    "same_stages": {"quality": False, "dedup": {"passages": False, "audit": False}},
    "defaults": {},
}


def measure(options, folder, settings, repeats):
    sources = corpus_sources(options.data, domains=False)
    runs = [
        build(
            write_recipe(folder / str(n), sources=sources, tokenizer={"from": GPT2}, **settings),
            *("--workers", options.workers),
        )
        for n in range(repeats)
    ]
    funnel = runs[0].result["funnel"]
    megabytes = funnel["bytes_in"] / 1e6
    return {
        "input_mb": round(megabytes, 2),
        "cpu_s": [round(run.cpu_s, 2) for run in runs],
        "wall_s": [round(run.wall_s, 2) for run in runs],
        "peak_mb": round(max(run.peak_mb for run in runs)),
        "documents_out": funnel["documents_out"],
        "mb_per_cpu_s": round(megabytes / statistics.median(run.cpu_s for run in runs), 2),
    }


def main():
    parser = arguments(__doc__)
    parser.add_argument("--peer-python", help="an environment with datatrove; see the peer script")
    parser.add_argument("--lid-model", help="lid.176.ftz, for the peer")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        # The first run compiles kernels and downloads the tokenizer, once per machine.
        measure(options, scratch / "first", {}, 1)
        figures = {
            name: measure(options, scratch / name, settings, options.repeats)
            for name, settings in SETUPS.items()
        }
        if options.peer_python:
            peer = timed(
                options.peer_python,
                options.data.parent / "peers" / "datatrove_e2e.py",
                *(options.data / "corpus", scratch / "peer", options.workers),
                *("--lid-model", options.lid_model),
            ).result
            speed = peer["input_mb"] / peer["cpu_s"]
            for own in figures.values():
                own["times_datatrove"] = round(own["mb_per_cpu_s"] / speed, 1)
            figures["datatrove"] = peer | {"mb_per_cpu_s": round(speed, 3)}
    report(**figures)


if __name__ == "__main__":
    main()
