import json

import pytest
import yaml
from jsonschema import Draft202012Validator

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform.recipe.document import read_document
from corpus_platform.recipe.project import load_project
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.workspace import DEMO

SOURCES = "sources: {news: data}\n"


@pytest.fixture(scope="module")
def editor():
    Draft202012Validator.check_schema(schema := corpus_platform.schema())
    return Draft202012Validator(schema)


@pytest.mark.parametrize(
    "path", sorted(DEMO.parent.glob("*/recipe.yaml")), ids=lambda p: p.parts[-2]
)
def test_every_example_is_valid(editor, path):
    editor.validate(read_document(path).values)


@pytest.mark.parametrize(
    "text",
    [
        SOURCES + "rules: false\npii: false\nquality: false\ndedup: false\ntokenizer: false",
        SOURCES + "holdout: false\ncleaning: true\nmix:\nexport: jsonl, parquet\nlanguages: any",
        SOURCES + "mix: {tokens: 50B, weights: {code: 15%, rest: 0.85}}\npack: {seq_len: 4K}",
        SOURCES
        + "rules: {chars: {min: 5}, words: false, languages: {zh: {digit_ratio: {max: 3%}}}}",
        SOURCES + "holdout: {documents: 500}\nblock: {words: [a, {file: b.txt}], urls: urls.txt}",
        SOURCES + "holdout: {recent: {since: 2025-01-01}}\nbenchmarks: {quiz: [a.csv, b.csv]}",
        SOURCES + "dedup: {passages: false, priority: news}\npii: {email: false, card: drop}",
        "sources: {新闻: {path: [a, b], since: 2020, synthetic: true}}\nlanguages: zh\nname: 2024",
    ],
)
def test_what_a_build_accepts_is_valid(editor, workspace, text):
    load_project(path := workspace.write("recipe.yaml", text))
    editor.validate(read_document(path).values)


@pytest.mark.parametrize(
    "text",
    [
        "name: x",
        SOURCES + "dedupe: {}",
        SOURCES + "dedup: {treshold: 0.7}",
        SOURCES + "dedup: {method: md5}",
        SOURCES + "dedup: {threshold: 7}",
        SOURCES + "mix: {tokens: lots}",
        SOURCES + "mix: false",
        SOURCES + "rules: {chars: 50}",
        SOURCES + "rules: {domains: {law: {chars: {mni: 1}}}}",
        SOURCES + "export: [jsonl, tfrecord]",
        "sources: {news: {path: data, level: clean}}",
    ],
)
def test_what_a_build_refuses_is_marked(editor, workspace, text):
    with pytest.raises(CorpusError):
        load_project(workspace.write("recipe.yaml", text))
    assert not editor.is_valid(yaml.safe_load(text))


def test_keys_and_signals_carry_their_meaning_and_default(editor):
    definitions = editor.schema["$defs"]
    threshold = definitions["DedupSettings"]["properties"]["threshold"]
    assert "Jaccard" in threshold["description"] and threshold["default"] == 0.7
    assert definitions["RuleSettings"]["properties"]["chars"]["description"] == "Characters"


def test_init_points_editors_to_the_schema_that_the_command_prints(editor, workspace):
    workspace.write("a.jsonl", bilingual(2))
    corpus_platform.init(workspace.folder, output=workspace.recipe)
    name = (
        workspace.recipe.read_text().split("\n")[0].removeprefix("# yaml-language-server: $schema=")
    )
    printed = json.loads(workspace.run("schema").stdout)
    assert json.loads((workspace.folder / name).read_bytes()) == printed == editor.schema
    editor.validate(read_document(workspace.recipe).values)
    assert workspace.build({"tokenizer": False}).report["funnel"]["documents_in"] == 2
