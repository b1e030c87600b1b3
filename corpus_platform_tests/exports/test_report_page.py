import pytest

from corpus_platform_tests.prose import bilingual, chinese
from corpus_platform_tests.workspace import SMALL_TOKENIZER

pytestmark = pytest.mark.browser

HOSTILE = '</td><script>document.title="run"</script><img src="x"> =SUM(A1) {{ 7 * 7 }}'


def test_the_report_shows_every_part_and_keeps_text_as_text(workspace, page):
    workspace.write("odd.jsonl", [HOSTILE + chinese("odd", 2)])
    workspace.write("data/unknown.`<i>`", "")
    workspace.write("quiz.jsonl", [{"question": chinese("quiz", 2)}])
    workspace.curate(
        [*bilingual(120), *bilingual(2), "short", chinese("mail") + "请写信到 li.lei@mail.cn。"],
        sources={
            "good": {"path": "data", "domain": "news", "level": "curated", "license": "<b>MIT</b>"},
            "odd": {"path": "odd.jsonl", "domain": "code"},
        },
        quality={"reference": ["good"]},
        benchmarks={"quiz": "quiz.jsonl"},
        tokenizer=SMALL_TOKENIZER,
    )
    release = workspace.build()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(release.page.as_uri())

    def text(section):
        return " ".join(page.text_content(f"#{section}").split())

    assert requests == [release.page.as_uri()]
    assert page.locator("script, img").count() == 0
    assert HOSTILE + chinese("odd", 2) in text("samples")
    assert "<b>MIT</b>" in text("licences")
    assert page.locator("#checks code").all_inner_texts()[:2] == ["good", "<i>"]
    assert "email1" in text("personal-data")
    assert "Exact copies removed2" in text("duplicates")
    assert f"Kept{release.report['funnel']['documents_out']}" in text("funnel")
    for section, word in {
        "mix": "news",
        "leaks": "quiz",
        "tokenizer": "zh",
        "health": "Padding",
        "rules": "chars",
    }.items():
        assert word in text(section)
    assert page.locator("#funnel .plot i").first.bounding_box()["width"] > 50
    assert "li.lei" not in page.content()
