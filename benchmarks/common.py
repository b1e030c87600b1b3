"""What the benchmarks share: the public data's layout, and timing a command."""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import orjson
import pyarrow as pa
import yaml

CORPUS = str(Path(sys.executable).with_name("corpus"))
GPT2 = "openai-community/gpt2"
# By the second word of a folder's name. The other folders are web text.
_DOMAINS = {
    **{name: name for name in ("news", "books", "law", "math", "medical", "papers", "finance")},
    "wiki": "encyclopedia",
    "hant": "encyclopedia",
    "dialogue": "dialogue",
    "code": "code",
}

UNFILTERED = {"rules": False, "languages": "any"}
AS_IT_IS = UNFILTERED | dict.fromkeys(("cleaning", "pii", "quality", "dedup"), False)
# Written apart from the product's own splitter, so that it can disagree.
UNIT = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")

os.environ.pop("DAGSTER_HOME", None)
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true", DAGSTER_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1"
)


def arguments(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--data",
        type=lambda text: Path(text).resolve(),
        default=Path(__file__).resolve().parents[2] / "shared" / "data",
        help="the folder that holds corpus/ and labels/",
    )
    return parser


def read_records(*paths):
    lines = (line for path in paths for line in pa.input_stream(path).read().splitlines())
    return [orjson.loads(line) for line in lines if line]


def read_folder(folder):
    return read_records(*sorted(folder.glob("*.jsonl.zst")))


def read_corpus(data):
    """The records of each folder, by its name."""
    return {folder.name: read_folder(folder) for folder in sorted((data / "corpus").iterdir())}


def corpus_sources(data, *, domains=True):
    """One source per folder of the corpus."""
    sources = {}
    for folder in sorted((data / "corpus").iterdir()):
        domain = _DOMAINS.get(folder.name.split("_")[:2][-1], "web")
        sources[folder.name] = {"path": str(folder)} | ({"domain": domain} if domains else {})
    return sources


def write_recipe(folder, **recipe):
    path = Path(folder) / "recipe.yaml"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(recipe, sort_keys=False, allow_unicode=True))
    return path


def write_records(path, records):
    path.write_bytes(b"".join(orjson.dumps(record) + b"\n" for record in records))
    return str(path)


@dataclass
class Timed:
    result: object
    wall_s: float
    cpu_s: float
    """Of the command and all its workers, start-up included."""
    peak_mb: float
    """Of its largest process."""


def timed(*command):
    """Run a command that prints JSON on its last line."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        started = time.perf_counter()
        process = subprocess.Popen([str(part) for part in command], stdout=out, stderr=err)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        for stream in (out, err):
            stream.seek(0)
        if process.returncode:
            sys.exit(f"{command} failed:\n{err.read().decode()[-3000:]}")
        result = json.loads(out.read().splitlines()[-1])
    return Timed(result, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def build(recipe, *options):
    return timed(CORPUS, "build", recipe, "--json", *options)


def report(**figures):
    print(json.dumps(figures, indent=2, ensure_ascii=False))


def run_parts(description, *parts):
    """Each part takes the data's folder and a scratch folder, and returns its figures."""
    by_name = {part.__name__: part for part in parts}
    parser = arguments(description)
    parser.add_argument("--only", choices=by_name)
    options, figures = parser.parse_args(), {}
    for name in [options.only] if options.only else by_name:
        with tempfile.TemporaryDirectory() as scratch:
            figures[name] = by_name[name](options.data, Path(scratch))
    report(**figures)
