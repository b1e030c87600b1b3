import json
import signal
import subprocess

import pytest

from corpus_platform_tests.prose import chinese, english
from corpus_platform_tests.workspace import CORPUS

pytestmark = pytest.mark.browser

MARKUP = (
    '<img src="x" onerror="document.title=1"><script>document.title=2</script><b>粗体</b> &amp;'
)


def test_a_reviewer_labels_by_key_and_sees_markup_as_text(workspace, page):
    from playwright.sync_api import expect

    texts = [f"{english(0)}\n{MARKUP}", chinese(0) + "请写信到 lin.mei@mailbox.cn", "Too short."]
    workspace.curate(texts, cleaning=False, rules={"defaults": False, "chars": {"min": 50}})
    command = [CORPUS, "review", workspace.recipe, "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            page.goto(url)
            seen = {}
            for place in (1, 2, 3):
                expect(page.locator("#place")).to_contain_text(f"{place} of 3")
                seen[text := page.text_content("#text")] = page.text_content("#reason")
                assert page.locator("#text *").count() == 0
                page.keyboard.press("b" if "粗体" in text else "G")
            expect(page.locator("#place")).to_contain_text("all labelled")
            expect(page.locator("#rates")).to_contain_text("Error rate 66.7% (95% interval")
            assert page.title() == "Review"
            assert texts[0] in seen
            assert "lin.mei" not in "".join(seen)
            assert seen["Too short."] == "chars is 10 against a bound of 50."
            page.reload()
            expect(page.locator("#place")).to_contain_text("1 of 3 · all labelled")
            server.send_signal(signal.SIGTERM)
            assert json.loads(server.communicate(timeout=30)[0])["labels"] == 3
            page.keyboard.press("u")
            expect(page.locator("#problem")).to_contain_text("Not saved")
        finally:
            server.kill()
    workspace.build()
    assert [row["drop_reason"] for row in workspace.ledger()] == ["review", None, None]
