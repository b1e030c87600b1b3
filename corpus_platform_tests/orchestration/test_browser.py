"""The UI as a person uses it, in headless Chromium."""

import re

import pytest

from corpus_platform_tests.orchestration.serving import serve
from corpus_platform_tests.processes import wait_for
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.workspace import ran

pytestmark = pytest.mark.browser


def test_lineage_a_filter_rate_and_a_backfill_that_the_remix_follows(workspace, page):
    from playwright.sync_api import expect

    def assert_filter_rate(rate):
        page.goto(f"{ui.url}/assets/news/filtered?view=partitions&partition=1.jsonl")
        row = page.get_by_role("row").filter(has=page.get_by_text("filter_rate", exact=True))
        expect(row).to_contain_text(rate)

    for n in range(3):
        workspace.write(f"data/{n}.jsonl", [*bilingual(6, 6 * n), "Too short.", "Hi."])
    recipe = {"sources": {"news": "data"}, "orchestration": {"automatic": False}}
    workspace.configure(**recipe)
    first = workspace.build()
    with serve(workspace.recipe, workspace.folder / "home") as ui:
        ui.wait_until_it_says("Up to date")
        page.goto(f"{ui.url}/asset-groups")
        for name in ("news", "corpus"):
            expect(page.get_by_text(name, exact=True).first).to_be_visible()
        assert_filter_rate("0.25")

        workspace.configure(**recipe, rules={"chars": {"min": 300}})
        wait_for(lambda: ui.check("news/filtered", "up_to_date") == "FAILED")
        page.get_by_role("button", name=re.compile("Materialize")).first.click()
        dialog = page.get_by_role("dialog")
        dialog.get_by_role("button", name="All", exact=True).click()
        dialog.get_by_role("button", name=re.compile("^Launch")).click()

        wait_for(lambda: first.shelf.current().version != first.version)
        assert ui.backfill_status() == "COMPLETED_SUCCESS"
        assert [run["jobName"] for run in ui.runs()] == ["build", "__ASSET_JOB", "catch_up"]
        assert_filter_rate("0.625")
        wait_for(lambda: ui.check("release", "up_to_date") == "SUCCEEDED")
    assert not ran(workspace.build())
