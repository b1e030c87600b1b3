"""One spelling for each address, so that a list matches however its entries were typed."""

import re
from urllib.parse import unquote

_URL = re.compile(
    r"\s*+(?:[A-Za-z][A-Za-z0-9+.-]*+://|//)?+(?:[^/?#]*@)?+"
    r"(?P<host>\[[^\]]*+\]|[^/?#:\s]*+)(?P<port>:\d*+)?(?P<path>[^?#]*+)"
    r"(?:\?(?P<query>[^#]*+))?(?P<fragment>.*)",
    re.DOTALL,
)
_TRACKING = ("utm_", "fbclid=", "gclid=", "spm=")
# A hosts file's address, an ad blocker's anchors, and wildcards.
_LIST_MARKS = re.compile(r"^(?:(?:0\.0\.0\.0|127\.0\.0\.1|::1?)\s++|\|\||\*?\.)|\^$")


def canonical_url(url: str) -> str:
    """Without scheme, `www.`, default port, anchor, tracking, escapes or a final slash."""
    parts = _URL.match(url)
    assert parts
    port = "" if parts["port"] in (None, ":", ":80", ":443") else parts["port"]
    fields = (parts["query"] or "").strip().split("&")
    query = "&".join(field for field in fields if not field.startswith(_TRACKING))
    # In a single-page site, the fragment names the page.
    route = parts["fragment"].strip() if parts["fragment"][1:2] in ("/", "!") else ""
    rest = parts["path"].strip().rstrip("/") + (query and f"?{query}") + route
    return _canonical_host(parts["host"]) + port + unquote(rest, errors="backslashreplace")


def canonical_domain(entry: str) -> str:
    parts = _URL.match(_LIST_MARKS.sub("", entry))
    assert parts
    return _canonical_host(parts["host"])


def _canonical_host(host: str) -> str:
    host = host.lower().rstrip(".").removeprefix("www.")
    try:
        return host if host.isascii() else host.encode("idna").decode()
    except UnicodeError:
        return host


def domains_of(url: str) -> list[str]:
    """The host, and each domain above it."""
    labels = canonical_domain(url).split(".")[-127:]
    return [".".join(labels[start:]) for start in range(len(labels))]


def pages_above(url: str) -> list[str]:
    """The page, and each folder above it. Block lists ignore letter case."""
    page = canonical_url(url).lower()
    return [page, *(page[: cut.start()] for cut in re.finditer(r"[/?&#]", page[:2048]))]
