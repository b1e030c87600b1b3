"""The review page and its server."""

import secrets
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any, Literal, Self
from urllib.parse import urlsplit

import orjson
from pydantic import BaseModel, ValidationError

from corpus_platform.core.errors import CorpusError
from corpus_platform.insight.drawing import Drawn, Verdicts
from corpus_platform.quality.cuts import SCORES
from corpus_platform.quality.disagreement import error_rates
from corpus_platform.quality.labels import Label, append_label, in_force, read_labels
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.models import labels_path

_SHOWN_CHARS = 20_000
_MAX_REQUEST_BYTES = 4096
_LOCAL_HOSTS = ("127.0.0.1", "localhost")


class _Given(BaseModel):
    id: str
    label: Literal["good", "bad"] | None


class Review:
    """A sample of documents that no reviewer has labelled yet, and the labels so far."""

    def __init__(self, graph: Graph, documents: int) -> None:
        verdicts, self.path = Verdicts(graph), labels_path(graph)
        self._labels = read_labels(self.path)
        done = [name for name, label in in_force(self._labels).items() if label.by == "reviewer"]
        drawn = verdicts.draw(documents, lambda table: table["fate"], done, _SHOWN_CHARS)
        self.documents = {found.facts["id"]: found for found in drawn}
        self._passes = verdicts.passes([*done, *self.documents])
        self._lock = threading.Lock()

    def rates(self) -> dict[str, Any]:
        return error_rates(self._labels, self._passes)

    def state(self) -> dict[str, Any]:
        given = {label.id: label.label for label in self._labels if label.by == "reviewer"}
        shown = [_shown(found) | {"label": given.get(n)} for n, found in self.documents.items()]
        return {"file": str(self.path), "documents": shown, "rates": self.rates()}

    def label(self, name: str, verdict: Literal["good", "bad"] | None) -> None:
        found = self.documents[name]
        label = Label(
            id=name,
            label=verdict,
            source=found.facts["source"],
            stratum=found.stratum,
            stratum_size=found.stratum_size,
        )
        with self._lock:
            append_label(self.path, label)
            self._labels.append(label)


def _shown(found: Drawn) -> dict[str, Any]:
    facts = found.facts
    shown = {name: facts[name] for name in ("id", "source", "language", "domain", "fate", "chars")}
    scores = {name: float(f"{facts[name]:.4g}") for name in SCORES if facts[name] is not None}
    return shown | {"scores": scores, "reason": _reason(facts), "text": found.text}


def _reason(facts: dict[str, Any]) -> str:
    if score := facts["disputed_by"]:
        return (
            f"{score} is {facts[score]:.4g} against a cut at {facts[f'{score}_cut']:.4g}, but the "
            f"other scorer passes it. It is {'kept' if facts['passes'] else 'dropped'}."
        )
    if facts["passes"]:
        return "It passes every rule and cut."
    first, *others = dict.fromkeys(facts["failed_rules"])
    also = f" It also fails {', '.join(others)}." * bool(others)
    return (
        f"{first} is {facts['drop_value']:.4g} against a bound of {facts['drop_bound']:.4g}.{also}"
    )


class ReviewServer(ThreadingHTTPServer):
    """On loopback. As a context manager it serves from a thread."""

    def __init__(self, review: Review, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except OSError as error:
            raise CorpusError(
                f"Cannot listen on port {port}: {error.strerror}. Choose another with --port."
            ) from error
        self.review, self.url = review, f"http://127.0.0.1:{self.server_port}/"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 30

    def do_GET(self) -> None:
        if not self._is_from_the_page():
            self.send_error(HTTPStatus.FORBIDDEN)
        elif self.path == "/":
            nonce = secrets.token_urlsafe()
            page = files(__package__).joinpath("review_page.html").read_text(encoding="utf-8")
            self._send("text/html", page.replace("NONCE", nonce).encode(), nonce)
        elif self.path == "/documents":
            self._send("application/json", orjson.dumps(self.server.review.state()))
        else:
            self.send_error(HTTPStatus.NOT_FOUND)

    def do_POST(self) -> None:
        is_json = self.headers.get_content_type() == "application/json"
        if not (self._is_from_the_page() and is_json and self.path == "/labels"):
            return self.send_error(HTTPStatus.FORBIDDEN)
        try:
            size = min(max(int(self.headers.get("Content-Length", 0)), 0), _MAX_REQUEST_BYTES)
            given = _Given.model_validate_json(self.rfile.read(size))
            self.server.review.label(given.id, given.label)
        except ValidationError, ValueError, KeyError:
            return self.send_error(HTTPStatus.BAD_REQUEST, "Not a label for this review")
        except OSError as error:
            return self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR, error.strerror)
        return self._send("application/json", orjson.dumps(self.server.review.rates()))

    def _is_from_the_page(self) -> bool:
        """Another site in the same browser may neither read documents nor give labels."""
        host = self.headers.get("Host", "")
        origin = self.headers.get("Origin", f"http://{host}")
        return host.partition(":")[0] in _LOCAL_HOSTS and urlsplit(origin).netloc == host

    def _send(self, kind: str, body: bytes, nonce: str | None = None) -> None:
        own = f"'nonce-{nonce}'" if nonce else "'none'"
        headers = {
            "Content-Type": f"{kind}; charset=utf-8",
            "Content-Length": str(len(body)),
            "Cache-Control": "no-store",
            "X-Content-Type-Options": "nosniff",
            "Content-Security-Policy": f"default-src 'none'; script-src {own}; style-src {own}; "
            "connect-src 'self'; frame-ancestors 'none'",
        }
        self.send_response(HTTPStatus.OK)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any, **__: Any) -> None:
        """The terminal is for the error rate."""
