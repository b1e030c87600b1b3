import json
import os
import re
import subprocess
import sys

import pytest
from typer.main import get_command

import corpus_platform
from corpus_platform.cli.main import app
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.workspace import CORPUS, DEMO, copy_examples


def test_from_files_to_a_release_and_a_query(workspace):
    workspace.write("my data/news 2024/a.jsonl", bilingual(6))
    workspace.write("my data/论坛/b.jsonl", [*bilingual(2, start=6), "short"])
    assert workspace.run("init", "my data").returncode == 0
    assert "not built before" in workspace.run("plan", "recipe.yaml").stdout
    built = workspace.run("build", "recipe.yaml", "--json")
    assert json.loads(built.stdout)["tasks"]["raw"] == {"ran": 2, "cached": 0}
    assert "/s" in built.stderr and "left" in built.stderr
    assert "filtered: chars" in workspace.run("build", "recipe.yaml").stdout
    sql = "select source, sum(kept::int) kept from documents group by all order by all"
    assert json.loads(workspace.run("query", "recipe.yaml", sql, "--json").stdout) == [
        {"source": "news_2024", "kept": 6},
        {"source": "论坛", "kept": 2},
    ]
    assert "recipe.yaml exists" in workspace.run("init", "my data").stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["build", "gone.yaml"], "Cannot read the recipe gone.yaml"),
        (["build", "recipe.yaml"], "Source `data`: no such file or folder"),
        (["plan", "recipe.yaml", "--set", "seed"], "expected key.path=value"),
    ],
)
def test_a_failure_is_one_plain_message(workspace, arguments, message):
    workspace.configure()
    result = workspace.run(*arguments, "--json")
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
    assert len(result.stderr.splitlines()) == 1


def test_a_closed_pipe_is_no_error_to_report_and_a_full_disk_is(workspace, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    workspace.write("data/a.jsonl", bilingual(1))
    unread, pipe = os.pipe()
    os.close(unread)
    full = "Error: Cannot write to standard output: No space left on device.\n"
    for target, message in ((pipe, ""), ("/dev/full", full)):
        with open(target, "w") as out:  # noqa: PTH123
            command = [CORPUS, "init", "data", "--force"]
            done = subprocess.run(command, cwd=workspace.folder, stdout=out, stderr=subprocess.PIPE)
        assert (done.returncode, done.stderr.decode()) == (1, message)


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "corpus_platform", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.split("|")[-1].strip() for line in lines}
    assert "typer" in imported
    assert not imported & {"numpy", "pyarrow", "numba", "rich", "dagster"}


def test_a_plugin_can_use_pandas(workspace):
    workspace.write(
        "mine.py",
        "from corpus_platform import Signal\n"
        "class Long(Signal):\n"
        "    def measure(self, batch):\n"
        "        return {'long': batch.to_pandas()['text'].str.len() > 200}\n",
    )
    workspace.write("data/a.jsonl", bilingual(2))
    workspace.configure(signals="mine:Long", rules={"long": {"max": 0}})
    built = workspace.run("build", "recipe.yaml", "--json")
    assert json.loads(built.stdout)["funnel"]["documents_out"] == 1


def test_text_is_not_obeyed_by_the_terminal(workspace):
    workspace.curate(
        ["[bold]x[/bold] \x1b[2J :smile:"], cleaning=False, rules=False, languages="any"
    )
    shown = workspace.run("query", "recipe.yaml", "select text from documents").stdout
    assert r"[bold]x[/bold] \x1b[2J :smile:" in shown


def test_the_demo_drops_what_was_planted_and_repairs_the_rest(workspace):
    copy_examples(DEMO, workspace.folder)
    workspace.build()
    rows = {row["source_id"]: row for row in workspace.ledger()}
    assert {name: row["drop_reason"] for name, row in rows.items() if not row["kept"]} == {
        None: "unreadable",
        "blank": "empty",
        "zh-too-short": "chars",
        "french": "language",
        "japanese": "language",
        "menu": "newline_ratio",
        "keywords": "top_2gram_ratio",
        "stutter": "repeated_fragment_ratio",
        "repeated-lines": "duplicate_line_ratio",
        "symbols": "special_char_ratio",
        "exact-copy": "exact_duplicate",
        "near-copy-zh": "near_duplicate",
        "near-copy-en": "near_duplicate",
    }
    assert "that’s frozen" in rows["en-mojibake"]["text"]
    assert "<" not in rows["zh-stray-html"]["text"]
    assert '"&amp;"' in rows["badge.js"]["text"]


def commands():
    found = get_command(app).commands
    return {**found, "compare_tokenizers": found["tokenizer"].commands["compare"]}.items()


def test_every_command_takes_the_shared_options_and_has_a_python_twin():
    for name, command in (pair for pair in commands() if pair[0] != "tokenizer"):
        options = {option for parameter in command.params for option in parameter.opts}
        shared = set() if name in ("init", "crawl", "schema") else {"--set", "--store", "--workers"}
        assert {"--json", *shared} <= options, name
        assert callable(getattr(corpus_platform, name))


def test_a_query_may_open_with_a_comment(workspace):
    workspace.curate(bilingual(2))
    asked = workspace.run(
        "query", "recipe.yaml", "-- all = 4\nselect count(*) n from documents", "--json"
    )
    assert json.loads(asked.stdout) == [{"n": len(bilingual(2))}]
    assert "The query is empty" in workspace.run("query", "recipe.yaml", "--jsn").stderr


def test_progress_has_one_line_for_each_stage_that_ran(workspace):
    workspace.write("data/a.jsonl", bilingual(2))
    workspace.configure()
    built = workspace.run("build", "recipe.yaml", "--json")
    ran = {
        name: own["ran"] for name, own in json.loads(built.stdout)["tasks"].items() if own["ran"]
    }
    finished = re.findall(r"^(\w+) +\[#+\] +(\d+)/\2 ", built.stderr, re.MULTILINE)
    assert {name: int(count) for name, count in finished} == ran
