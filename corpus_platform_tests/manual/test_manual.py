import ast
import re
import shutil
import subprocess
import tomllib

import pytest
import typer
import yaml
from jsonschema import Draft202012Validator

import corpus_platform
from corpus_platform.cli.main import app
from corpus_platform.recipe.checks import CHECKS
from corpus_platform.recipe.model import Recipe
from corpus_platform_tests.manual.pages import (
    NOT_RUN,
    PAGES,
    anchors,
    blocks,
    commands,
    prose,
    spans,
)
from corpus_platform_tests.manual.reader import Reader, furnish
from corpus_platform_tests.workspace import ROOT, Workspace, copy_examples

pytestmark = pytest.mark.slow
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
CAPABILITIES = ROOT / "docs/capabilities.md"


@pytest.fixture(scope="module")
def furnished(tmp_path_factory):
    furnish(workspace := Workspace(tmp_path_factory.mktemp("furnished")))
    copy_examples(ROOT / "examples", workspace.folder / "examples")
    return workspace.folder


@pytest.fixture
def reader(furnished, tmp_path):
    return Reader(shutil.copytree(furnished, tmp_path / "folder"))


@pytest.fixture(scope="module")
def editor():
    return Draft202012Validator(corpus_platform.schema())


def is_recipe(text):
    return re.match(rf"(#.*\n)*({'|'.join(Recipe.model_fields)}):\s", text)


def subcommand(words):
    """The command that these words name, and the words that it gets."""
    command, words = typer.main.get_command(app), words[1:]
    while hasattr(command, "commands") and words and not words[0].startswith("-"):
        command, words = command.commands[words[0]], words[1:]
    return command, words


@each_page
def test_a_reader_can_follow_the_page(page, reader, editor):
    if any("corpus init" in block.text for block in blocks(page) if block.runs):
        (reader.folder / "recipe.yaml").unlink()
    for block in blocks(page):
        if block.language == "yaml" and is_recipe(block.text):
            editor.validate(recipe := reader.recipe_with(block.text))
            if not block.runs:
                reader.check(recipe)
        if block.runs:
            reader.follow(block)


@each_page
def test_what_is_not_run_at_least_parses(page):
    for block in blocks(page):
        if block.language == "python":
            ast.parse(block.text)
        elif block.language == "yaml":
            list(yaml.safe_load_all(block.text))
        elif block.language == "sh":
            subprocess.run(["bash", "-nc", block.text], check=True)
            for words in commands(block.text):
                if words[0] == "corpus" and not {"--help", "--version"} & set(words):
                    command, arguments = subcommand(words)
                    command.make_context("corpus", arguments)
        else:
            assert block.language, "A fence names its language; output is `text`."


@each_page
def test_the_commands_options_and_files_that_a_page_names_exist(page):
    scripts = [block.text for block in blocks(page) if block.language == "sh"]
    named = [span.split() for span in spans(prose(page))]
    for words in filter(None, [*named, *(own for text in scripts for own in commands(text))]):
        if words[0] == "corpus":
            command, arguments = subcommand(words)
            known = {name for own in command.params for name in [*own.opts, *own.secondary_opts]}
            assert {word for word in arguments if word.startswith("--")} <= known | {"--help"}, (
                words
            )
        elif words[0] == "make":
            subprocess.run(["make", "--dry-run", *words[1:]], cwd=ROOT, check=True)
        for word in words:
            if re.fullmatch(r"(benchmarks|deploy|examples)/[\w/-]+\.(py|ya?ml|sh)", word):
                assert (ROOT / word).exists(), word
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for target, extras in re.findall(
        r"pip install ['\"]?([\w.-]+)\[([\w,]+)\]['\"`\n]", page.read_text()
    ):
        assert target == ".", "No index has the project under its name."
        assert set(extras.split(",")) <= set(project["optional-dependencies"])


@each_page
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@pytest.mark.parametrize("readme", ["README.md", "README.zh-CN.md"])
def test_the_readme_lists_every_page(readme):
    text = (ROOT / readme).read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in text] == []


def test_the_manual_lists_every_check():
    assert set(CHECKS) <= set(spans(prose(ROOT / "docs/checks.md")))


@pytest.mark.parametrize(
    "part", prose(CAPABILITIES).split("\n## ")[1:-2], ids=lambda t: t.split()[0]
)
def test_each_capabilitys_recipe_line_builds(part, reader, editor):
    rows = [(span, row) for row in part.splitlines() for span in spans(row) if is_recipe(span)]
    assert rows
    for line, row in rows:
        editor.validate(recipe := reader.recipe_with(line))
        if NOT_RUN in row:
            reader.check(recipe)
        else:
            reader.build(recipe, "variant.yaml")
