"""Ports and HTTP servers on loopback."""

import json
import socket
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOOPBACK = "127.0.0.1"


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [probe.getsockname()[1] for probe in probes]


def free_port():
    return free_ports(1)[0]


class Handler(BaseHTTPRequestHandler):
    def posted(self):
        return json.loads(self.rfile.read(int(self.headers["Content-Length"])))

    def send(self, status, body=b"", headers=(), share=1):
        """With a `share` below 1, the connection breaks in the body."""
        self.send_response(status)
        for name, value in (dict(headers) | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[: int(len(body) * share)])

    def log_message(self, *_):
        pass


@contextmanager
def serving(handler, **state):
    """The server has a `url`, and `state` as its other attributes."""
    with ThreadingHTTPServer((LOOPBACK, 0), handler) as server:
        vars(server).update(state, url=f"http://{LOOPBACK}:{server.server_port}")
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        try:
            yield server
        finally:
            server.shutdown()
            thread.join()
