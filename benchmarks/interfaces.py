"""Each feature through the command line, Python and Dagster, in a new process every time."""

import json
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

import yaml
from common import CORPUS, GPT2, Timed, build, corpus_sources, timed, write_recipe
from generator import documents, write_jsonl

import corpus_platform
from corpus_platform_tests.chat_server import chat_server
from corpus_platform_tests.sources.web_server import web_server

PACKAGE = Path(corpus_platform.__file__).parent
DEMO = PACKAGE.parent / "examples" / "demo"
_OTHER_SEED = 10**6
# By input: a bound that drops some of its documents.
MIN_CHARS = {"demo": 150, "corpus": 150, "generated": 500}
COUNT_BY_REASON = "select drop_reason, count(*) from documents group by all"
FOR_TRIALS = ["holdout.documents=2", "pack.seq_len=256"]
TINY_MODEL = {"steps": 2, "step_tokens": 256, "width": 32, "documents": 1}
# Requests to the model, and pages to crawl.
FEW, MANY = 10, 500
# Where the command line spells a verb or an option in another way.
SPELLINGS = {
    "compare_tokenizers": "tokenizer compare",
    "overrides": "set",
    "variants": "variant",
}
PYTHON = """
import json, sys, corpus_platform
verb, arguments, options = json.loads(sys.argv[1])
getattr(corpus_platform, verb)(*arguments, **options)
print(0)
"""
DAGSTER = """
import dagster
from corpus_platform.orchestration.definitions import defs
defs().resolve_job_def("build").execute_in_process(instance=dagster.DagsterInstance.get())
print(0)
"""


@dataclass
class Call:
    verb: str
    arguments: list
    options: dict = field(default_factory=dict)


def command_line(call):
    words = [CORPUS, *SPELLINGS.get(call.verb, call.verb).split(), *call.arguments, "--json"]
    for name, value in call.options.items():
        flag = SPELLINGS.get(name, name).replace("_", "-")
        words += [
            f"--{flag}={own}" for own in (value if isinstance(value, list | dict) else [value])
        ]
    return until_it_serves(words) if call.verb == "review" else timed(*words)


def until_it_serves(command):
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        address, wall = json.loads(process.stdout.readline()), time.perf_counter() - started
        process.terminate()
        usage = os.wait4(process.pid, 0)[2]
    return Timed(address, wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def python(call):
    return timed(sys.executable, "-c", PYTHON, json.dumps([*vars(call).values()]))


def dagster(call):
    """The job that the sensor launches. Dagster has no questions of its own."""
    if call.verb != "build":
        return None
    [recipe] = call.arguments
    home = Path(recipe).with_name("dagster")
    home.mkdir(exist_ok=True)
    shutil.copy(PACKAGE / "orchestration" / "dagster.yaml", home)
    settings = {
        "DAGSTER_HOME": home,
        "CORPUS_RECIPE": recipe,
        "CORPUS_SET": json.dumps(call.options.get("overrides", [])),
    }
    variables = (f"{name}={value}" for name, value in settings.items())
    return timed("env", *variables, sys.executable, "-c", DAGSTER)


def change(name):
    return f"rules.chars.min={MIN_CHARS[name]}"


def daily(recipe, scratch, name):
    """Each feature's name and call. Later ones ask about the first one's release."""
    yield "build", Call("build", [recipe])
    first, changed = str(corpus_platform.release(recipe).path), {"overrides": [change(name)]}
    [document] = corpus_platform.query(recipe, "select max(id) id from documents where kept")
    # Items that no input holds, since `leaks` fails when it finds one.
    write_jsonl(items := scratch / "items.jsonl.zst", documents(1000, 50, _OTHER_SEED))
    yield "build with nothing to do", Call("build", [recipe])
    yield "plan", Call("plan", [recipe])
    yield "query", Call("query", [recipe, COUNT_BY_REASON])
    yield "explain", Call("explain", [recipe, document["id"]])
    yield "preview", Call("preview", [recipe], changed)
    yield "search", Call("search", [recipe, "the history of 中国"])
    yield "leaks", Call("leaks", [first, str(items)])
    yield "report", Call("report", [first])
    yield "verify", Call("verify", [first])
    yield "build after a threshold change", Call("build", [recipe], changed)
    yield "diff", Call("diff", [first, str(corpus_platform.release(recipe).path)])
    yield "releases", Call("releases", [recipe])
    yield "rollback", Call("rollback", [recipe])
    yield "gc", Call("gc", [recipe])


def occasional(recipe, scratch, name):
    """The model and the site are stand-ins on loopback, which answer at once."""
    count = FEW if name == "demo" else MANY
    sources = yaml.safe_load(Path(recipe).read_text())["sources"].values()
    paths = [str(Path(recipe).parent / source["path"]) for source in sources]
    yield "init", Call("init", paths, {"output": str(scratch / "starter.yaml")})
    yield "retrain", Call("retrain", [recipe])
    yield "tokenizer compare, 32K", Call("compare_tokenizers", [recipe], {"sizes": ["32K"]})
    yield "review, until it serves", Call("review", [recipe])
    with chat_server(lambda request: f"Score: {len(str(request)) % 6}") as (url, _):
        model = {"url": url, "model": "stand-in", "documents": count}
        output = {"output": str(scratch / "rewrites.jsonl")}
        yield f"rewrite, {count} documents", Call("rewrite", [recipe], model | output)
        yield f"label, {count} documents", Call("label", [recipe], model)
    # It needs more labels than the demo has documents.
    if count == MANY:
        yield "calibrate", Call("calibrate", [recipe])
    if find_spec("scrapy"):
        with web_server(linked_pages(count)) as site:
            options = {"output": str(scratch / "crawl.warc.gz"), "delay": 0}
            yield f"crawl, {count} pages", Call("crawl", [f"{site.url}/0"], options)


def linked_pages(count):
    return {
        f"/{n}": f"<p>{record['text']}</p><a href=/{(2 * n + 1) % count}>On</a>"
        f"<a href=/{(2 * n + 2) % count}>Aside</a>"
        for n, record in enumerate(documents(count, 400, _OTHER_SEED))
    }


def neural(recipe, scratch, name):
    """Two steps of a tiny model, so that the time is mostly ours and PyTorch's start-up."""
    if not find_spec("transformers"):
        return
    held_out, model = {"overrides": FOR_TRIALS}, str(scratch / "model")
    yield "build with a held-out set", Call("build", [recipe], held_out)
    yield "trial", Call("trial", [recipe], TINY_MODEL | {"output": model})
    yield "evaluate", Call("evaluate", [model, recipe], held_out | {"documents": 1})
    variants = {"variants": {change(name): [change(name)]}, "seeds": 2}
    yield "ablate, 2 by 2 runs", Call("ablate", [recipe], TINY_MODEL | held_out | variants)


FEATURES = {group.__name__: group for group in (daily, occasional, neural)}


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
    ways = {"Command line": command_line, "Python": python}
    ways |= {"Dagster": dagster} if "daily" in options.features else {}
    for name in options.inputs:
        rows = {}
        for way, run in ways.items():
            recipe = inputs[name](folder := scratch / name)
            if "daily" not in options.features:
                build(recipe)
            groups = ["daily"] if run is dagster else filter(options.features.count, FEATURES)
            for group in map(FEATURES.get, groups):
                for feature, call in group(str(recipe), folder, name):
                    first = {f"Wall s (CPU-s), {name}": feature} | dict.fromkeys(ways)
                    found, row = run(call), rows.setdefault(feature, first)
                    row[way] = found and f"{found.wall_s:.2f} ({found.cpu_s:.2f})"
            shutil.rmtree(folder)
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
