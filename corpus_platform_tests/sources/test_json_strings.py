import json

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.sources.json_strings import quick_records


def quick(*lines):
    records = quick_records(b"".join(line + b"\n" for line in lines), "text")
    return [record and record | {"text": str(record["text"], "utf-8")} for record in records]


@given(st.lists(st.text(max_size=100), min_size=1), st.booleans(), st.sampled_from([":", ": "]))
def test_what_writers_write_is_read_quickly(texts, is_ascii, colon):
    records = [{"id": text[:5], "text": text, "n": [1]} for text in texts]
    lines = (json.dumps(r, ensure_ascii=is_ascii, separators=(",", colon)) for r in records)
    assert quick(*map(str.encode, lines)) == records


@pytest.mark.parametrize(
    "line",
    [
        rb'{"meta": {"text": "inner"}, "text": ""}',
        rb'{"text": "first", "text": "last"}',
        rb'{"a\"text": "other", "text": "own"}',
        *(b'{"text": "a"%b}' % rest for rest in (b"1", b".0", b",")),
        *(
            b'{"text": "%b"}' % text
            for text in rb"\ud83d \ude00 \ud83d\u0041 \u12 \u00g0 \x \ ".split()
        ),
        *(
            b'{"text": "%b"}' % bytes.fromhex(text)
            for text in "09 80 c080 e4b8 e08080 eda080 f0808080 f4908080 f5808080 ff".split()
        ),
        b'{"text": "cut',
        b'["text": "a"]',
        b"",
    ],
)
def test_anything_unusual_is_left_to_the_parser(line):
    before, own, after = quick(sound := b'{"text": "\\/\\u00E9"}', line, sound)
    assert own is None
    assert before == after == (orjson.loads(sound) if line.isascii() else None)
