"""MB per CPU-second from compressed JSONL to GPT-2 tokens, beside datatrove in the same run.

Both identify languages, apply Gopher-style rules, mask personal data, dedup by MinHash and
tokenize. Ours also cleans, shuffles, packs and writes two exports, and its time includes imports,
which the peer's leaves out.
"""

import statistics
import tempfile
from pathlib import Path

from common import GPT2, arguments, build, corpus_sources, report, timed, write_recipe


def main():
    parser = arguments(__doc__)
    parser.add_argument("--peer-python", help="an environment with datatrove; see the peer script")
    parser.add_argument("--lid-model", help="lid.176.ftz, for the peer")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sources = corpus_sources(options.data, domains=False)
        recipe = write_recipe(scratch, sources=sources, tokenizer={"from": GPT2})
        # The first run compiles kernels and downloads the tokenizer, once per machine.
        runs = [
            build(recipe, "--workers", options.workers, "--store", Path(scratch, f"store-{n}"))
            for n in range(options.repeats + 1)
        ][1:]
        funnel = runs[0].result["funnel"]
        megabytes, cpu = funnel["bytes_in"] / 1e6, statistics.median(run.cpu_s for run in runs)
        ours = {
            "input_mb": round(megabytes, 2),
            "cpu_s": [round(run.cpu_s, 2) for run in runs],
            "wall_s": [round(run.wall_s, 2) for run in runs],
            "peak_mb": round(max(run.peak_mb for run in runs)),
            "documents_out": funnel["documents_out"],
            "mb_per_cpu_s": round(megabytes / cpu, 2),
        }
        if not options.peer_python:
            return report(ours=ours)
        peer = timed(
            options.peer_python,
            options.data.parent / "peers" / "datatrove_e2e.py",
            *(options.data / "corpus", Path(scratch, "peer"), options.workers),
            *("--lid-model", options.lid_model),
        ).result
    peer["mb_per_cpu_s"] = round(peer["input_mb"] / peer["cpu_s"], 3)
    return report(ours=ours, datatrove=peer, ratio=round(peer["cpu_s"] / cpu, 1))


if __name__ == "__main__":
    main()
