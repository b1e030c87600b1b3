import pytest

from corpus_platform_tests.orchestration.test_assets import dagster, reported  # noqa: F401

pytestmark = pytest.mark.dagster


def test_perplexity_quantiles_are_on_each_partition(dagster, workspace):  # noqa: F811
    workspace.configure(quality={"reference": "data"})
    events = reported(dagster.run())
    [expected] = workspace.query(
        "select quantile_disc(perplexity, 0.5) from documents "
        "where file = 'a.jsonl' and language = 'zh'"
    )
    for asset in ("data/scores", "data/filtered"):
        figures = events[asset, min(part for name, part in events if name == asset)]
        medians = [value for name, value in figures.items() if name.endswith("zh/p50")]
        assert medians == pytest.approx(list(expected.values()), abs=1e-3), list(figures)
