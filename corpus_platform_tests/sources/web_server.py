"""A web server on loopback that misbehaves on request."""

import re

from corpus_platform.core.hashing import digest_bytes
from corpus_platform_tests.servers import Handler, serving


class _Site(Handler):
    def do_GET(self):
        site = self.server
        site.seen.append((self.path, dict(self.headers)))
        body = site.pages.get(self.path, site.pages.get(self.path.partition("?")[0], 404))
        fault = site.faults.pop(0) if site.faults else None
        if isinstance(status := fault if isinstance(fault, int) else body, int):
            return self.send(status, b"", {"Retry-After": "0"})
        if isinstance(body, tuple):
            return self.send(*body)
        body = body.encode() if isinstance(body, str) else body
        status, headers = 200, {"Content-Type": "text/html"}
        if site.validates:
            headers["ETag"] = f'"{digest_bytes(body)}"'
        if site.validates and (asked := re.match(r"bytes=(\d+)-", self.headers.get("Range", ""))):
            headers["Content-Range"] = f"bytes {asked[1]}-{len(body) - 1}/{len(body)}"
            status, body = 206, body[int(asked[1]) :]
        return self.send(status, body, headers, 1 if fault is None else fault)


def web_server(pages):
    """A page is a body, a status, or (status, body, headers).

    `faults` spoils the next requests: a status to answer, or the share of the body to send.
    """
    return serving(
        _Site, pages=pages, faults=[], seen=[], validates=True, handle_error=lambda *_: None
    )
