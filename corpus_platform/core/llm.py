"""The client for OpenAI-compatible chat endpoints."""

import os
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field

from corpus_platform.core.errors import CorpusError
from corpus_platform.core.settings import Settings

_TRANSIENT = (408, 409, 429, 500, 502, 503, 504)
_OPENAI_HOST = "api.openai.com"


class EndpointError(CorpusError):
    """The endpoint cannot be reached, refuses the request, or does not speak the protocol."""


class Endpoint(Settings):
    """A model behind an OpenAI-compatible API."""

    url: str = Field(pattern=r"^https?://[^\s/]+\S*$")
    """The API's base, such as `http://localhost:8000/v1`."""
    model: str
    key_env: str | None = None
    """The environment variable that holds the key. `OPENAI_API_KEY` goes to OpenAI alone."""
    timeout: float = Field(default=120, gt=0)
    """Seconds to wait for one answer."""
    retries: int = Field(default=4, ge=0, le=10)
    """After a rate limit, a server error or a lost connection."""
    concurrency: int = Field(default=4, ge=1, le=256)
    """Requests in flight."""


@dataclass(frozen=True)
class Reply:
    text: str
    tokens: int
    """Prompt and answer together; their bytes, an upper bound, if the server does not count."""
    cut_short: bool
    """The answer reached `max_tokens`."""


class Chat:
    """May be shared between threads."""

    def __init__(self, endpoint: Endpoint) -> None:
        import requests
        from urllib3.util import Retry

        self.endpoint = endpoint
        base = endpoint.url.rstrip("/").removesuffix("/chat/completions")
        self._url = f"{base}/chat/completions"
        self._key = _key(endpoint)
        retry = Retry(
            endpoint.retries,
            status_forcelist=_TRANSIENT,
            allowed_methods=None,
            backoff_factor=0.5,
            raise_on_status=False,
        )
        adapter = requests.adapters.HTTPAdapter(
            max_retries=retry, pool_maxsize=endpoint.concurrency
        )
        self._session = requests.Session()
        self._session.mount(f"{urlsplit(self._url).scheme}://", adapter)

    def ask(self, prompt: str, *, system: str | None = None, **options: Any) -> Reply:
        """`options` are the request's other fields, such as `max_tokens` and `temperature`."""
        turns = {"system": system, "user": prompt}
        messages = [{"role": role, "content": text} for role, text in turns.items() if text]
        response = self._post({"model": self.endpoint.model, "messages": messages, **options})
        try:
            answer = response.json()
            choice = answer["choices"][0]
            text = str(choice["message"]["content"] or "")
            counted = int((answer.get("usage") or {}).get("total_tokens") or 0)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise self._error(f"did not answer as a chat API: {response.text}") from error
        size = len(f"{system or ''}{prompt}{text}".encode(errors="replace"))
        return Reply(text, counted or size, choice.get("finish_reason") == "length")

    def _post(self, body: dict[str, Any]) -> Any:
        import requests

        try:
            response = self._session.post(
                self._url,
                json=body,
                headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
                timeout=self.endpoint.timeout,
                allow_redirects=False,
            )
        except requests.RequestException as error:
            raise self._error(f"did not answer ({type(error).__name__}).") from error
        if response.status_code != 200:
            hint = " Check `key_env`." if response.status_code in (401, 403) else ""
            raise self._error(f"answered {response.status_code}.{hint} {response.text}")
        return response

    def _error(self, cause: str) -> EndpointError:
        cause = cause.replace(self._key, "[key]") if self._key else cause
        return EndpointError(f"{self._url} {' '.join(cause.split()):.300}")


def _key(endpoint: Endpoint) -> str | None:
    at_openai = urlsplit(endpoint.url).hostname == _OPENAI_HOST
    if not (name := endpoint.key_env or ("OPENAI_API_KEY" if at_openai else None)):
        return None
    if not (key := os.environ.get(name, "").strip()):
        raise EndpointError(f"Set the environment variable {name} to the key for {endpoint.url}.")
    return key
