import json
import time

import pytest

import corpus_platform
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.sources.files import page
from corpus_platform_tests.sources.web_server import web_server

pytestmark = pytest.mark.remote
TEXTS = bilingual(3)


def links(*urls):
    return "".join(f'<a href="{url}">more</a>' for url in urls)


def test_a_crawl_obeys_robots_stays_on_its_host_and_can_be_built(workspace):
    with web_server({"/": "elsewhere"}) as other, web_server({}) as site:
        site.pages |= {
            "/robots.txt": "User-agent: *\nDisallow: /private",
            "/": page(TEXTS[0], foot=links("/a", "/private", "/away", "/in", "/gone", other.url)),
            "/a": page(TEXTS[1], '<meta name="robots" content="noai, nofollow">', links("/b")),
            "/away": (302, b"", {"Location": other.url}),
            "/in": (302, b"", {"Location": "/private/2"}),
        }
        site.faults = [None, 429, 0.5]
        done = workspace.run(
            "crawl", f"{site.url}/", "-o", "data/a.warc.gz", "--delay", 0, "--json"
        )
    report = json.loads(done.stdout)
    assert other.seen == []
    assert {path for path, _ in site.seen} == {"/robots.txt", "/", "/a", "/away", "/in", "/gone"}
    assert (report["pages"], report["forbidden"], report["complete"]) == (2, 2, False)
    assert report["failed"] == {f"{site.url}/gone": "status 404"}
    workspace.configure()
    workspace.build()
    home, noai = workspace.ledger()
    assert (home["url"], noai["raw_drop"]) == (f"{site.url}/", "noai")
    assert TEXTS[0] in home["text"]
    assert home["date"].startswith("20")


def test_nothing_is_crawled_while_robots_txt_fails(workspace):
    with (
        web_server({"/robots.txt": 503, "/": page(TEXTS[0])}) as site,
        pytest.raises(corpus_platform.CorpusError, match=r"robots\.txt: status 503"),
    ):
        corpus_platform.crawl(site.url, output=workspace.folder / "a.warc.gz", delay=0)
    assert {path for path, _ in site.seen} == {"/robots.txt"}
    assert list(workspace.folder.iterdir()) == []


def test_the_sites_delay_and_the_page_limit_hold(workspace):
    class Pages(dict):
        def get(self, path, _=None):
            times.setdefault(path, time.monotonic())
            return "User-agent: *\nCrawl-delay: 0.3" if "robots" in path else links(f"{path}x")

    times = {}
    with web_server(Pages()) as site:
        output = workspace.folder / "a.warc.gz"
        done = corpus_platform.crawl(f"{site.url}/", output=output, delay=0, max_pages=3)
    assert (done.pages, done.complete) == (3, False)
    assert times["/xx"] - times["/"] > 0.45
