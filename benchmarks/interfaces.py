"""Each feature through the command line, Python and Dagster, in a new process every time."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

from common import CORPUS, GPT2, corpus_sources, timed, write_recipe
from generator import documents, write_jsonl

import corpus_platform

PACKAGE = Path(corpus_platform.__file__).parent
DEMO = PACKAGE.parent / "examples" / "demo"
_ITEMS_SEED = 10**6
CHANGE = "rules.chars.min=150"
COUNT_BY_REASON = "select drop_reason, count(*) from documents group by all"
PYTHON = """
import json, sys, corpus_platform
verb, arguments, overrides = json.loads(sys.argv[1])
getattr(corpus_platform, verb)(*arguments, **({"overrides": overrides} if overrides else {}))
print(0)
"""
DAGSTER = """
import dagster
from corpus_platform.orchestration.definitions import defs
defs().resolve_job_def("build").execute_in_process(instance=dagster.DagsterInstance.get())
print(0)
"""


def command_line(verb, arguments, overrides):
    return timed(CORPUS, verb, *arguments, *(f"--set={own}" for own in overrides), "--json")


def python(verb, arguments, overrides):
    return timed(sys.executable, "-c", PYTHON, json.dumps([verb, arguments, overrides]))


def dagster(verb, arguments, overrides):
    """The job that the sensor launches. Dagster has no questions of its own."""
    if verb != "build":
        return None
    home = Path(arguments[0]).with_name("dagster")
    home.mkdir(exist_ok=True)
    shutil.copy(PACKAGE / "orchestration" / "dagster.yaml", home)
    settings = {
        "DAGSTER_HOME": home,
        "CORPUS_RECIPE": arguments[0],
        "CORPUS_SET": json.dumps(overrides),
    }
    variables = (f"{name}={value}" for name, value in settings.items())
    return timed("env", *variables, sys.executable, "-c", DAGSTER)


def features(recipe, evaluation):
    """Each one's name, verb, arguments and overrides. Later ones ask about the first's release."""
    yield "build", "build", [recipe], []
    first = str(corpus_platform.release(recipe).path)
    [document] = corpus_platform.query(recipe, "select max(id) id from documents where kept")
    yield "build with nothing to do", "build", [recipe], []
    yield "plan", "plan", [recipe], []
    yield "query", "query", [recipe, COUNT_BY_REASON], []
    yield "explain", "explain", [recipe, document["id"]], []
    yield "preview", "preview", [recipe], [CHANGE]
    yield "search", "search", [recipe, "the history of 中国"], []
    yield "leaks", "leaks", [first, evaluation], []
    yield "report", "report", [first], []
    yield "verify", "verify", [first], []
    yield "build after a threshold change", "build", [recipe], [CHANGE]
    yield "diff", "diff", [first, str(corpus_platform.release(recipe).path)], []
    yield "releases", "releases", [recipe], []
    yield "rollback", "rollback", [recipe], []
    yield "gc", "gc", [recipe], []


def copy_demo(folder):
    shutil.copytree(DEMO, folder, ignore=shutil.ignore_patterns(".corpus", "*.lock"))
    return folder / "recipe.yaml"


def interfaces(options, scratch, generated):
    """Yields a table of seconds for each input."""
    tokenizer = {"from": GPT2}
    inputs = {
        "demo": copy_demo,
        "corpus": lambda folder: write_recipe(
            folder, sources=corpus_sources(options.data), tokenizer=tokenizer
        ),
        "generated": lambda folder: write_recipe(folder, sources=generated(), tokenizer=tokenizer),
    }
    ways = {"Command line": command_line, "Python": python, "Dagster": dagster}
    # Items that no input holds, since `leaks` fails when it finds one.
    write_jsonl(items := scratch / "items.jsonl.zst", documents(1000, 50, _ITEMS_SEED))
    for name in options.inputs:
        rows = {}
        for way, run in ways.items():
            recipe = inputs[name](scratch / name)
            for feature, *call in features(str(recipe), str(items)):
                row = rows.setdefault(feature, {f"Wall s (CPU-s), {name}": feature})
                row[way] = (found := run(*call)) and f"{found.wall_s:.2f} ({found.cpu_s:.2f})"
            shutil.rmtree(recipe.parent)
        yield list(rows.values())


def startup(_options, scratch, _generated):
    """The first run is of a copy of the package, which has bytecode as pip leaves it."""
    copy = scratch / "site" / PACKAGE.name
    shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
    subprocess.run([sys.executable, "-m", "compileall", "-q", copy], check=True)
    corpus = "env", f"PYTHONPATH={copy.parent}", CORPUS
    runs = {
        name: timed(*corpus, "build", copy_demo(scratch / str(number)), "--json")
        for number, name in enumerate(("The very first build of the demo", "The demo after that"))
    }
    runs["`corpus --help`"] = timed("sh", "-c", '"$@" --help && echo 0', "sh", *corpus)
    yield [{"": name, "Wall s": run.wall_s, "CPU-s": run.cpu_s} for name, run in runs.items()]
