import json

import pytest

from corpus_platform import CorpusError
from corpus_platform.recipe.document import read_document


@pytest.mark.parametrize("value", ["!!int ", "!!bool maybe", "0x_", r'"\ud800"', r'"\0"', "~dat/a"])
def test_a_value_that_cannot_be_is_named_with_its_line(workspace, value):
    with pytest.raises(CorpusError, match=r"line 2: `seed`: .* is no valid value"):
        read_document(workspace.write("recipe.yaml", f"name: a\nseed: {value}\n"))


def test_a_recipe_written_as_json_keeps_rare_characters(workspace):
    recipe = {"block": {"words": ["𠮷", "~x", "~/a"]}}
    assert read_document(workspace.write("recipe.yaml", json.dumps(recipe))).values == recipe
