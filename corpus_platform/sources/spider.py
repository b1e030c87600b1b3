"""The Scrapy side of a crawl. It takes its job on standard input, and prints what it did."""

import asyncio
import datetime
import io
import sys
from collections.abc import AsyncIterator, Iterator
from http.client import responses
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import orjson
from protego import Protego
from scrapy import Request, Spider
from scrapy.crawler import CrawlerProcess
from scrapy.exceptions import CloseSpider, IgnoreRequest
from scrapy.http import HtmlResponse, Response
from scrapy.linkextractors import LinkExtractor
from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from corpus_platform.sources.crawling import host_of
from corpus_platform.sources.limits import MAX_PAGE_BYTES

# Scrapy has already undone what the first three describe.
_NOT_RECORDED = ("content-encoding", "transfer-encoding", "content-length", "set-cookie")
_ROBOTS_META = "//meta[translate(@name, 'ROBTS', 'robts')='robots']/@content"
_BEFORE_RETRY = 560
_MAX_WAIT_SECONDS = 120
_OFF_HOST, _FORBIDDEN = "it leads to another host", "robots.txt forbids it"


class Gate:
    """Sees every request, redirects included, before it is sent."""

    def __init__(self, crawler: Any) -> None:
        self._crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Any) -> Gate:
        return cls(crawler)

    def process_request(self, request: Request) -> None:
        spider, host = self._crawler.spider, host_of(request.url)
        if host not in spider.hosts:
            raise IgnoreRequest(f"{_OFF_HOST}, {host}")
        if "robots_of" in request.meta:
            return
        if host not in spider.robots or not spider.robots[host].can_fetch(
            request.url, spider.job["user_agent"]
        ):
            raise IgnoreRequest(_FORBIDDEN)

    async def process_response(self, request: Request, response: Response) -> Response:
        """Scrapy would retry a rate limit at once."""
        if response.status in (429, 503):
            asked = response.headers.get("Retry-After") or b""
            wait = int(asked) if asked.isdigit() else 2 ** request.meta.get("retry_times", 0)
            await asyncio.sleep(min(wait, _MAX_WAIT_SECONDS))
        return response


class SiteSpider(Spider):
    name = "site"

    def __init__(self, job: dict[str, Any], writer: Any) -> None:
        super().__init__()
        self.job, self._writer, self._links = job, writer, LinkExtractor()
        self.hosts = {host_of(url): url for url in job["urls"]}
        self.robots: dict[str, Any] = {}
        self.pages, self.forbidden, self.failed = 0, 0, dict[str, str]()

    async def start(self) -> AsyncIterator[Request]:
        # Scrapy's own middleware ignores Crawl-delay, and crawls on when robots.txt fails.
        for host, url in self.hosts.items():
            meta = {"robots_of": host, "handle_httpstatus_list": [401, 403, 404, 410]}
            yield Request(urljoin(url, "/robots.txt"), self._obey, errback=self._fail, meta=meta)

    def _obey(self, response: Response) -> Iterator[Request]:
        host = response.meta["robots_of"]
        text = response.body.decode("utf-8-sig", "replace") if response.status == 200 else ""
        rules = self.robots[host] = Protego.parse(text)
        delay = max(self.job["delay"], rules.crawl_delay(self.job["user_agent"]) or 0)
        downloader, slot = self.crawler.engine.downloader, response.meta["download_slot"]
        downloader.per_slot_settings[slot] = {"delay": delay}
        downloader.slots[slot].delay = delay
        for url in self.job["urls"]:
            if host_of(url) == host:
                yield Request(url, self._visit, errback=self._fail, cb_kwargs={"depth": 0})

    def _visit(self, response: Response, depth: int) -> Iterator[Request]:
        if self.pages == self.job["max_pages"]:
            raise CloseSpider("max_pages")
        self._record(response)
        self.pages += 1
        if not isinstance(response, HtmlResponse) or 0 < self.job["max_depth"] <= depth:
            return
        sent = (value.decode("latin-1") for value in response.headers.getlist("X-Robots-Tag"))
        directives = ",".join([*sent, *response.xpath(_ROBOTS_META).getall()]).lower()
        if "nofollow" in directives or directives.strip() == "none":
            return
        for link in self._links.extract_links(response):
            if not link.nofollow and host_of(link.url) in self.hosts:
                deeper = {"depth": depth + 1}
                yield Request(
                    link.url, self._visit, errback=self._fail, cb_kwargs=deeper, priority=-depth
                )

    def _fail(self, failure: Any) -> None:
        response = getattr(failure.value, "response", None)
        cause = f"status {response.status}" if response else str(failure.value)[:200]
        is_start = failure.request.cb_kwargs.get("depth", 0) == 0
        self.forbidden += cause == _FORBIDDEN
        if is_start or not cause.startswith((_FORBIDDEN, _OFF_HOST)):
            url = failure.request.meta.get("redirect_urls", [failure.request.url])[0]
            self.failed[url] = cause or failure.type.__name__

    def _record(self, response: Response) -> None:
        headers = [
            (name.decode("latin-1"), value.decode("latin-1"))
            for name, values in response.headers.items()
            for value in values
            if name.decode("latin-1").lower() not in _NOT_RECORDED
        ]
        now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
        origin = {"WARC-IP-Address": str(response.ip_address)} if response.ip_address else {}
        status = f"{response.status} {responses.get(response.status, '')}"
        record = self._writer.create_warc_record(
            response.url,
            "response",
            payload=io.BytesIO(response.body),
            length=len(response.body),
            warc_headers_dict={"WARC-Date": now, **origin},
            http_headers=StatusAndHeaders(status, headers, protocol="HTTP/1.1"),
        )
        self._writer.write_record(record)


def _settings(job: dict[str, Any]) -> dict[str, Any]:
    return {
        "USER_AGENT": job["user_agent"],
        "DOWNLOADER_MIDDLEWARES": {Gate: _BEFORE_RETRY},
        "DOWNLOAD_DELAY": job["delay"],
        "DOWNLOAD_DELAY_JITTER": 0,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 1,
        "CONCURRENT_REQUESTS": 2 * len(job["urls"]),
        "DOWNLOAD_MAXSIZE": MAX_PAGE_BYTES,
        "DOWNLOAD_TIMEOUT": 60,
        "RETRY_TIMES": 4,
        "COOKIES_ENABLED": False,
        # Among the default extensions are consoles that listen on ports.
        "EXTENSIONS_BASE": {"scrapy.extensions.corestats.CoreStats": 0},
        "LOG_LEVEL": "ERROR",
    }


def main() -> None:
    job = orjson.loads(sys.stdin.buffer.read())
    with Path(job["output"]).open("wb") as file:
        writer = WARCWriter(file, gzip=True)
        about = {"software": "corpus-platform", "robots": "obey", "seeds": " ".join(job["urls"])}
        about["http-header-user-agent"] = job["user_agent"]
        writer.write_record(writer.create_warcinfo_record("", about))
        process = CrawlerProcess(_settings(job))
        crawler: Any = process.create_crawler(SiteSpider)
        process.crawl(crawler, job, writer)
        process.start()
    spider, stats = crawler.spider, crawler.stats.get_stats()
    has_failed = spider.failed or stats.get("spider_exceptions/count")
    complete = stats["finish_reason"] == "finished" and not has_failed
    done = {"pages": spider.pages, "forbidden": spider.forbidden, "failed": spider.failed}
    sys.stdout.buffer.write(orjson.dumps(done | {"complete": complete}))


if __name__ == "__main__":
    main()
