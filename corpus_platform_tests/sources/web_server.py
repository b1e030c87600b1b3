"""A web server on loopback that misbehaves on request."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from corpus_platform.core.hashing import digest_bytes


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site = self.server
        site.seen.append((self.path, dict(self.headers)))
        body = site.pages.get(self.path, site.pages.get(self.path.partition("?")[0], 404))
        fault = site.faults.pop(0) if site.faults else None
        if isinstance(status := fault if isinstance(fault, int) else body, int):
            return self._send(status, b"", {"Retry-After": "0"})
        if isinstance(body, tuple):
            return self._send(*body)
        body = body.encode() if isinstance(body, str) else body
        status, headers = 200, {"Content-Type": "text/html"}
        if site.validates:
            headers["ETag"] = f'"{digest_bytes(body)}"'
        if site.validates and (asked := re.match(r"bytes=(\d+)-", self.headers.get("Range", ""))):
            headers["Content-Range"] = f"bytes {asked[1]}-{len(body) - 1}/{len(body)}"
            status, body = 206, body[int(asked[1]) :]
        return self._send(status, body, headers, 1 if fault is None else fault)

    def _send(self, status, body, headers, share=1):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: int(len(body) * share)])

    def log_message(self, *_):
        pass


@contextmanager
def web_server(pages):
    """A page is a body, a status, or (status, body, headers).

    `faults` spoils the next requests: a status to answer, or the share of the body to send.
    """
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as site:
        site.pages, site.faults, site.seen, site.validates = pages, [], [], True
        site.url = f"http://127.0.0.1:{site.server_port}"
        site.handle_error = lambda *_: None
        thread = threading.Thread(target=site.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield site
        finally:
            site.shutdown()
            thread.join()
