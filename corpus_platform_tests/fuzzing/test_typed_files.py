"""Recipes, locks, labels, lists and benchmarks give a value, or an error that names the file."""

import copy

import pytest
import yaml

from corpus_platform import CorpusError
from corpus_platform.filtering.lists import ListFile
from corpus_platform.leakage.items import read_items
from corpus_platform.leakage.settings import ItemFields
from corpus_platform.quality.labels import read_labels
from corpus_platform.recipe.lock import read_lock
from corpus_platform.recipe.model import Recipe
from corpus_platform.recipe.project import load_project
from corpus_platform.stages.lists import Listed
from corpus_platform_tests.fuzzing.fuzzer import fuzz, mutated
from corpus_platform_tests.fuzzing.samples import JSON, PLAIN, SAMPLES, any_json, tokens
from corpus_platform_tests.workspace import DEMO, jsonl

pytestmark = pytest.mark.slow

YAML = tokens(
    r"""- : , [ ] { } ? # | > " ' &a *a <<: ~ = --- %YAML !!int !!float !!bool !!binary !!set !!str
    !!timestamp !x .inf .nan 0x_ 0b_ 1:2 ._ 2024-13-45 "\ud800" "\0" "\U99999999" ~x 中""",
    *(b": ", b"\n  ", b"!!int ", b"!!bool ", b"!!float ", b"&a [*a]", b"9" * 5000),
)
VALUES = [
    *(None, True, False, 0, -1, 1, 2, 0.5, 10**30, 1e308, float("inf"), float("nan"), [], {}, [[]]),
    *(
        "",
        " ",
        "a",
        "中",
        "\0",
        "\ud800",
        "~x",
        "a:b",
        "{",
        "{0}",
        "1e99",
        "5%",
        "2024",
        "http://[",
        "zh",
    ),
    *([None], [1], ["a"], {"a": None}, {"a": 1}, {"a": {}}, [{}], {"min": 2, "max": 1}, b"\xff"),
]


def read_or_named(read, path, *arguments):
    try:
        read(path, *arguments)
    except CorpusError as error:
        assert path.name in str(error) or "--set" in str(error), error
    except BaseException as error:
        error.add_note(f"{arguments} {path.read_bytes()[-500:]}")
        raise


def test_a_damaged_recipe(workspace):
    recipes = [path.read_bytes() for path in sorted(DEMO.parent.glob("*/recipe.yaml"))]

    def trial(rng):
        content = mutated(rng, rng.choice(recipes), YAML)
        read_or_named(load_project, workspace.write("recipe.yaml", content))

    fuzz(100, trial)


def places(schema, definitions, place=()):
    """Every key of the recipe. `a` stands for a name of the user's, and 0 for an item."""
    schema = definitions.get(schema.get("$ref", "").rpartition("/")[2], schema)
    inner = {**schema.get("properties", {}), 0: schema.get("items")}
    inner["a"] = next(iter(schema.get("patternProperties", {}).values()), None)
    inner["a"] = inner["a"] or schema.get("additionalProperties")
    for option in schema.get("anyOf", []):
        yield from places(option, definitions, place)
    for key, own in inner.items():
        if isinstance(own, dict):
            yield (*place, key)
            yield from places(own, definitions, (*place, key))


def with_value(holder, place, value):
    if not place:
        return copy.deepcopy(value)
    if place[0] == 0:
        return [with_value(None, place[1:], value)]
    holder = holder if isinstance(holder, dict) else {}
    return holder | {place[0]: with_value(holder.get(place[0]), place[1:], value)}


def test_any_value_under_any_key_of_a_recipe(workspace):
    schema = Recipe.model_json_schema()
    known = list(dict.fromkeys(places(schema, schema["$defs"])))
    assert ("sources", "a", "fields", "text") in known

    def trial(rng):
        recipe = {"sources": {"a": {"path": "data"}}}
        for _ in range(rng.choice([1, 1, 2])):
            recipe = with_value(recipe, rng.choice(known), rng.choice(VALUES))
        read_or_named(load_project, workspace.write("recipe.yaml", yaml.safe_dump(recipe)))

    fuzz(400, trial)


def read_list(path):
    Listed.of("block.words", [ListFile(file=path.name)], path.parent).entries()


FILES = {
    "labels": (read_labels, jsonl([{"id": "ab", "label": "good", "by": "model", "grade": 3}] * 3)),
    "lock": (read_lock, b'{"format":1,"pins":{"a":{"b":{"digest":"c","documents":1,"bytes":2}}}}'),
    "list": (read_list, "# words\nspam\n垃圾, \n".encode("gbk")),
}


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_small_file(workspace, name):
    read, content = FILES[name]
    read(workspace.write(name, content))
    fuzz(
        300,
        lambda rng: read_or_named(read, workspace.write(name, mutated(rng, content, JSON + PLAIN))),
    )


def test_any_benchmark_file(workspace):
    keys = "question choices answer A B text input instruction stem label".split()

    def trial(rng):
        name, sample = rng.choice(list(SAMPLES.items()))
        content = mutated(rng, sample.content, sample.tokens)
        if rng.random() < 0.5:
            name, content = rng.choice(["a.json", "a.jsonl"]), any_json(rng, keys)
        fields = ItemFields(**rng.choice([{}, {}, {"question": "text", "choices": "meta"}]))
        read_or_named(
            lambda path: read_items("b", {name: path}, fields), workspace.write(name, content)
        )

    fuzz(200, trial)
