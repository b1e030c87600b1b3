import json

import pytest

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform_tests.prose import bilingual, english


@pytest.fixture
def built(workspace):
    workspace.curate([*bilingual(4), english(0), "short"])
    return workspace


def test_the_view_joins_with_itself(built):
    sql = """select c.source_id copy, k.source_id original
        from documents c join documents k on c.duplicate_of = k.id"""
    assert built.query(sql) == [{"copy": "4", "original": "0"}]


@pytest.mark.parametrize(
    "sql",
    [
        "from documents",
        "select d.* from documents d",
        "select unnest(d) from documents d",
        "select columns('.*') from documents",
    ],
)
def test_a_query_can_reach_columns_without_naming_them(built, sql):
    assert {"text", "perplexity", "chars", "uses"} <= set(built.query(sql)[0])


def test_results_become_a_data_frame_of_numbers(built):
    rows = corpus_platform.query(
        built.recipe, "select count(*) n, sum(USES) u from documents where chars > ?", [5]
    )
    frame = rows.to_pandas()
    assert frame.to_dict("records") == [{"n": 5, "u": 4}]
    assert frame["u"].dtype == "int64"


def test_a_mistyped_column_gets_a_suggestion(built):
    with pytest.raises(CorpusError, match="drop_reason"):
        built.query("select drop_reasn from documents")


def test_a_stale_recipe_is_not_answered_from_old_verdicts(built):
    with pytest.raises(CorpusError, match="stage `filtered` is stale"):
        built.query("select 1", {"rules.chars.min": 7})


@pytest.mark.parametrize("count", [0, 20_000])
def test_a_result_is_printed_as_it_comes(built, count):
    printed = built.run("query", "recipe.yaml", f"select range n from range({count})", "--json")
    assert json.loads(printed.stdout) == [{"n": n} for n in range(count)]


def test_a_query_that_fails_among_its_rows_says_why(built):
    with pytest.raises(CorpusError, match="Could not convert"):
        built.query("select if(range < 900000, '1', 'x')::int from range(1000000)")


def test_columns_of_one_name_are_all_kept(built):
    assert built.query("select 1 a, 2 a, 3 a_1") == [{"a": 1, "a_2": 2, "a_1": 3}]
