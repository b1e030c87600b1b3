import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus_platform import CorpusError
from corpus_platform.sources import json_arrays
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.sources.files import rows_of, texts_of
from corpus_platform_tests.workspace import jsonl

TEXTS = bilingual(12)
RECORDS = [{"id": n, "text": text} for n, text in enumerate(TEXTS)]


JSON_LAYOUTS = {
    "array": json.dumps(RECORDS),
    "a record per line": "[\n" + ",\n".join(map(json.dumps, RECORDS)) + ",\n]",
    "under a key": json.dumps({"RECORDS": RECORDS}, indent=4),
    "beside others": json.dumps({"tags": [{"n": 1}], "a": {"rows": RECORDS}, "total": 12}),
    "strings": json.dumps(TEXTS),
    "indented objects": "\n".join(json.dumps(record, indent=1) for record in RECORDS),
    "lines": jsonl(RECORDS),
    "by id": json.dumps({f"doc{n}": {"text": text} for n, text in enumerate(TEXTS)}),
    **{how: pd.DataFrame(RECORDS).to_json(orient=how) for how in ("columns", "split", "table")},
}


@pytest.mark.parametrize("layout", JSON_LAYOUTS)
def test_json_in_any_layout(workspace, layout):
    assert texts_of(workspace, "a.json", JSON_LAYOUTS[layout]) == TEXTS


@settings(max_examples=25)
@given(st.lists(st.text(), min_size=1, max_size=8), st.integers(60, 200), st.booleans())
def test_json_is_the_same_wherever_the_buffer_ends(workspace, texts, size, is_ascii):
    records = [{"text": text, "n": [1.5e10, None]} for text in texts]
    content = json.dumps({"v": 1, "data": {"rows": records}}, ensure_ascii=is_ascii)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(json_arrays, "_SMALL", size)
        assert texts_of(workspace, "a.json", content) == texts


@pytest.mark.parametrize("copies", [1, 400])
def test_json_with_two_arrays_must_say_which(workspace, copies):
    content = json.dumps({"train": RECORDS * copies, "test": RECORDS[:1]})
    with pytest.raises(CorpusError, match=r"several arrays \(`train`, `test`\)"):
        rows_of(workspace, "a.json", content)
    assert texts_of(workspace, "a.json", content, records="test") == TEXTS[:1]
    assert texts_of(workspace, "a.json", content, records="train") == TEXTS * copies


def test_one_object_with_a_text_is_one_document(workspace):
    content = json.dumps({"comments": [{"text": "not this"}], "text": TEXTS[0]}, indent=1)
    assert texts_of(workspace, "a.json", content) == TEXTS[:1]


@pytest.mark.parametrize("cut", [1, 2, 30])
def test_a_cut_json_array_is_damaged(workspace, cut):
    with pytest.raises(CorpusError, match=r"damaged after record 1[12]"):
        rows_of(workspace, "a.json", json.dumps(RECORDS)[:-cut])


def test_a_table_keeps_rows_that_its_first_column_lacks(workspace):
    content = json.dumps({"id": {"0": 7}, "text": {"0": "one", "1": "two"}})
    assert texts_of(workspace, "a.json", content) == ["one", "two"]


def test_a_large_table_split_by_pandas(workspace, monkeypatch):
    monkeypatch.setattr(json_arrays, "_SMALL", 200)
    assert texts_of(workspace, "a.json", JSON_LAYOUTS["split"]) == TEXTS


def test_a_text_after_a_large_array_is_not_lost_silently(workspace, monkeypatch):
    monkeypatch.setattr(json_arrays, "_SMALL", 200)
    with pytest.raises(CorpusError, match="a text beside the large array `lines`"):
        rows_of(workspace, "a.json", json.dumps({"lines": TEXTS, "text": "whole"}))
