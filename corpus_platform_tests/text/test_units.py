import itertools

import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.text import tables
from corpus_platform.text.units import split_units, unit_hashes

texts = st.lists(
    st.text(st.sampled_from("aB1é中。 \nかก한𠮷🙂") | st.characters(codec="utf-8")), max_size=5
)


def plain_units(text):
    def kind(char):
        return tables.character_table()[ord(char)] >> tables.CLASS_SHIFT

    for in_word, run in itertools.groupby(
        text, lambda char: tables.DIGIT <= kind(char) < tables.HAN
    ):
        chars = "".join(run)
        yield from [chars] if in_word else (char for char in chars if kind(char) >= tables.HAN)


def found_units(batch):
    units, joined = split_units(pa.array(batch, pa.string())), "".join(batch)
    words = [joined[start:end] for start, end in zip(units.starts, units.ends, strict=True)]
    return [words[start:end] for start, end in itertools.pairwise(units.offsets)]


@given(texts)
def test_the_kernel_agrees_with_plain_python(batch):
    assert found_units(batch) == [list(plain_units(text)) for text in batch]


def test_a_unit_is_a_word_or_one_chinese_character():
    assert found_units(["用Python3写，café!"]) == [["用", "Python3", "写", "café"]]


def test_hashes_ignore_case_width_and_punctuation():
    assert unit_hashes("ＡＢＣ１，你好").tolist() == unit_hashes("abc1, 你 好").tolist()
    assert len(set(unit_hashes("ab ba a b 你 好"))) == 6
