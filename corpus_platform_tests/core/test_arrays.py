import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.core.arrays import categories


@given(st.lists(st.tuples(st.sampled_from(["en", "zh", "ja"]), st.booleans())), st.booleans())
def test_categories_are_the_values_that_rows_have(rows, comes_encoded):
    column = pa.array([value for value, _ in rows], pa.string())
    column = column.dictionary_encode() if comes_encoded else column
    column = column.filter(pa.array([is_kept for _, is_kept in rows], pa.bool_()))
    codes, names = categories(column)
    assert [names[code] for code in codes] == column.to_pylist()
    assert sorted(names) == sorted(set(column.to_pylist()))
