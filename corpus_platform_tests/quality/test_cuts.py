from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform.quality import distribution
from corpus_platform.quality.cuts import (
    PERPLEXITY,
    QUALITY,
    Cuts,
    apply_cuts,
    badness,
    quantile_bounds,
)
from corpus_platform.quality.distribution import MAX_VALUES, add_tables, to_table


def table(perplexity, domains="web", quality=None):
    count = len(perplexity)
    return pa.table(
        {
            "language": ["zh"] * count,
            "domain": [domains] * count if isinstance(domains, str) else domains,
            PERPLEXITY: pa.array(perplexity, pa.float32()),
            QUALITY: pa.array(quality or [None] * count, pa.float32()),
        }
    )


def dropped(scores, worst):
    bounds = {PERPLEXITY: quantile_bounds(badness(scores), PERPLEXITY, {"zh": worst}, 100)}
    verdicts = apply_cuts(scores, np.ones(len(scores), bool), Cuts({}, bounds, [], False))
    return np.flatnonzero(verdicts[PERPLEXITY].drops).tolist()


@given(st.lists(st.integers(1, 9999), min_size=1, max_size=200, unique=True), st.integers(1, 99))
def test_a_quantile_cut_takes_the_worst_share_at_any_scale(values, percent):
    expected = sorted(np.argsort(values)[::-1][: len(values) * percent // 100].tolist())
    assert dropped(table(values), percent / 100) == expected
    assert dropped(table([10 * value for value in values]), percent / 100) == expected


@pytest.mark.parametrize(("score", "low", "high"), [(PERPLEXITY, 5, 5000), (QUALITY, -1, 1)])
def test_shards_add_up_to_a_bounded_summary_whose_cut_is_good_to_a_hundredth_of_a_point(
    score, low, high
):
    shards = np.random.default_rng(0).uniform(low, high, (4, 40_000)).astype(np.float32)
    found = add_tables(to_table(badness(table(own, quality=own.tolist()))) for own in shards)
    assert len(found[score, "zh", "web"].values) <= MAX_VALUES
    bound = quantile_bounds(found, score, {"*": 0.05}, 100)["zh"]["web"]
    failing = shards > bound if score == PERPLEXITY else shards < bound
    assert 0.0499 < failing.mean() <= 0.05


@given(st.lists(st.integers(1, 299), max_size=12, unique=True), st.integers(0, 12))
def test_the_summary_does_not_depend_on_the_shards(edges, folded):
    def summary(tables):
        return to_table(add_tables(tables))

    scores = np.random.default_rng(0).lognormal(5, 1, 300)
    with patch.object(distribution, "MAX_VALUES", 40):
        shards = [to_table(badness(table(own))) for own in np.split(scores, sorted(edges))]
        expected = to_table(badness(table(scores)))
        assert summary(shards) == summary([summary(shards[:folded]), *shards[folded:]]) == expected


def test_each_domain_has_its_own_cut_and_a_small_one_takes_the_languages():
    scores = table(
        [*range(100), *range(1000, 1100), 500, 5000], ["news"] * 100 + ["law"] * 100 + ["books"] * 2
    )
    assert dropped(scores, 0.02) == [98, 99, 198, 199, 201]


@pytest.mark.parametrize(("drop_disputed", "expected"), [(False, [3, 4]), (True, [1, 2, 3, 4])])
def test_both_must_fail_unless_one_abstains(drop_disputed, expected):
    scores = table([1, 9, 1, 9, 9, 9], ["web"] * 5 + ["code"], [0.9, 0.9, 0.1, 0.1, None, 0.1])
    cuts = Cuts({PERPLEXITY: {"zh": 5}, QUALITY: {"*": 0.5}}, {}, ["code"], drop_disputed)
    first, second = apply_cuts(scores, np.ones(6, bool), cuts).values()
    assert np.flatnonzero(first.drops | second.drops).tolist() == expected
    assert np.flatnonzero(first.disputes | second.disputes).tolist() == [1, 2]
