"""Every speed figure, as Markdown tables: start-up, whole builds, interfaces and single stages.

A peer whose environment is not given is left out.
"""

import functools
import tempfile
from pathlib import Path

from common import arguments
from end_to_end import builds
from generator import write_corpus
from interfaces import FEATURES, interfaces, startup
from stage_speed import PAIRS, dedup, stages

from corpus_platform.core.compiled import load_kernels

PARTS = {part.__name__: part for part in (startup, builds, interfaces, stages, dedup)}
STAGES = [*dict.fromkeys(prepare.__name__ for prepare, *_ in PAIRS), "main_text"]
INPUTS = ["demo", "corpus", "generated"]
# The median length of a generated document in words, and about the bytes that gives.
WORDS, DOCUMENT_BYTES = 400, 2700


def cell(value):
    if not value:
        return ""
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if value >= 100 or isinstance(value, int) else f"{value:#.3g}"


def markdown(rows):
    lines = [list(rows[0]), ["---"] + ["--:"] * (len(rows[0]) - 1)]
    lines += [list(map(cell, row.values())) for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--inputs", nargs="+", choices=INPUTS, default=INPUTS, help="of interfaces")
    parser.add_argument(
        "--features", nargs="+", choices=FEATURES, default=list(FEATURES), help="of interfaces"
    )
    parser.add_argument("--stages", nargs="+", choices=STAGES, help="only these rows of stages")
    parser.add_argument("--generated-mb", type=int, default=250)
    parser.add_argument("--workers", type=int, default=2, help="of whole builds")
    parser.add_argument("--repeats", type=int, default=3, help="of the build beside datatrove")
    parser.add_argument("--peer-python", help="an environment with datatrove")
    parser.add_argument("--lid-model", help="lid.176.ftz, for datatrove and fastText")
    parser.add_argument("--dolma-python", help="an environment with dolma")
    parser.add_argument("--kenlm-python", help="an environment with kenlm and zstandard")
    parser.add_argument(
        "--juicer-python", help="an environment with Data-Juicer, scipy and simhash-pybind"
    )
    parser.add_argument("--datatrove", action="store_true", help="run its whole pipeline too")
    options = parser.parse_args()
    if bool(options.peer_python) != bool(options.lid_model) or (
        options.datatrove and not options.peer_python
    ):
        parser.error("datatrove needs both --peer-python and --lid-model")
    with tempfile.TemporaryDirectory() as folder:

        @functools.cache
        def generated():
            count = options.generated_mb * 10**6 // DOCUMENT_BYTES
            return {"generated": {"path": write_corpus(Path(folder, "generated"), count, WORDS)}}

        # Only `startup` times the compiling, which happens once per machine.
        load_kernels(everything=True)
        for name in options.parts:
            print(f"## {name}\n", flush=True)
            with tempfile.TemporaryDirectory() as scratch:
                for rows in PARTS[name](options, Path(scratch), generated):
                    print(markdown(rows), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
