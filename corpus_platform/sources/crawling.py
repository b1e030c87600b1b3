"""A crawl of one's own, written as WARC."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import orjson

from corpus_platform.core.errors import CorpusError
from corpus_platform.core.extras import require_extra
from corpus_platform.core.files import draft_beside

USER_AGENT = "corpus-platform"


@dataclass(frozen=True)
class Crawl:
    path: Path
    pages: int
    complete: bool
    """No page failed, and no limit ended the crawl."""
    forbidden: int
    """Links that robots.txt does not allow."""
    failed: dict[str, str]
    """The cause, by URL."""


def host_of(url: str) -> str:
    """With its port, unless that is the usual one. Empty if this is no web address."""
    try:
        parts = urlsplit(url)
        port = "" if parts.port in (None, 80, 443) else f":{parts.port}"
        host = (parts.hostname or "").encode("idna").decode()
    except ValueError:
        return ""
    return host + port if host and parts.scheme in ("http", "https") else ""


def crawl(
    *urls: str,
    output: str | Path = "crawl.warc.gz",
    max_pages: int = 1000,
    max_depth: int = 0,
    delay: float = 1.0,
    user_agent: str = USER_AGENT,
) -> Crawl:
    """Follow links from these pages, on their hosts alone and as robots.txt allows."""
    path = Path(output).absolute()
    require_extra("crawl", "Crawling")
    for url in urls or [""]:
        if not host_of(url):
            raise CorpusError(f"Expected a URL that starts with https:// or http://; got {url!r}.")
    if not path.name.endswith(".warc.gz"):
        raise CorpusError(f"The output's name must end in .warc.gz; got {path.name}.")
    if path.exists():
        raise CorpusError(f"{path} exists. Choose another --output.")
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_beside(path)
    limits = {"max_pages": max_pages, "max_depth": max_depth, "delay": delay}
    try:
        found = _run({"urls": urls, "output": str(draft), "user_agent": user_agent, **limits})
        if not found["pages"]:
            causes = [f"{url}: {cause}" for url, cause in list(found["failed"].items())[:5]]
            raise CorpusError("\n  ".join(["No page was fetched.", *causes]))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    return Crawl(path, **found)


def _run(job: dict[str, Any]) -> Any:
    """In a process of its own, since Scrapy's event loop can start only once in each."""
    command = [sys.executable, "-P", "-m", "corpus_platform.sources.spider"]
    pipes: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as process:
        try:
            output, errors = process.communicate(orjson.dumps(job))
        except KeyboardInterrupt:
            # Ctrl-C reaches the spider too. It finishes the pages in hand, and they are kept.
            output, errors = process.communicate()
    if not output:
        last = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise CorpusError(f"The crawler stopped: {last}")
    return orjson.loads(output)
