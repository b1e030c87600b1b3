"""Files behind `https://`, `s3://` and `hf://`: listing them, and fetching one whole."""

import functools
import gzip
import os
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any
from urllib.parse import quote, unquote, urljoin, urlsplit

from corpus_platform.core.errors import InputError
from corpus_platform.core.hashing import BLOCK_BYTES, digest_stream, digest_value
from corpus_platform.core.s3 import ObjectChangedError, S3Error, S3Path

ATTEMPTS = 6
"""In a row, without progress."""
BACKOFF_SECONDS = 1.0
_TIMEOUT_SECONDS = 60
_TRANSIENT = (408, 429, 500, 502, 503, 504)
_HUB_PATH = re.compile(r"hf://(?:datasets/)?([^/@]+/[^/@]+)(?:@([^/]+))?/?(.*)")
_MAX_LIST_BYTES = 64 << 20
# A list gives no sizes. Its files are large, and are to be read side by side.
_LISTED_BYTES = 100 << 20


def is_url(path: str) -> bool:
    return bool(re.match(r"[A-Za-z][\w+.-]+://", path))


def without_secrets(path: str) -> str:
    """A URL without its password and its query, which may be a signature."""
    if path.lower().startswith("http"):
        return re.sub(r"(?<=://)[^/]*@|\?.*", "", path)
    # Elsewhere `?` is a glob, and `@` after the first slash a revision.
    return re.sub(r"(?<=://)[^/]*:[^/]*@", "", path)


@dataclass(frozen=True)
class RemoteFile:
    url: str
    size: int
    digest: str
    """Changes whenever the content does."""
    etag: str | None = None
    on_hub: bool = False

    def __str__(self) -> str:
        return without_secrets(self.url)


class _InterruptedError(Exception):
    """The transfer may succeed if it is tried again."""


@dataclass
class Downloads:
    """Holds its connections for one listing or one task, so that no fork inherits them."""

    source: str

    def listing(self, pattern: str) -> dict[str, RemoteFile]:
        """Every file that a URL may match, by its path. Wildcards are the caller's to apply."""
        scheme = pattern.partition("://")[0].lower()
        listers = {"http": self._web, "https": self._web, "s3": self._bucket, "hf": self._hub}
        if scheme not in listers:
            raise self._error(pattern, "only https://, http://, s3:// and hf:// can be read")
        return listers[scheme](pattern)

    @contextmanager
    def local_copy(self, file: RemoteFile) -> Iterator[Path]:
        with tempfile.NamedTemporaryFile(prefix="corpus-") as copy:
            self._fetch(file, copy)
            copy.flush()
            yield Path(copy.name)

    def _fetch(self, file: RemoteFile, target: IO[bytes]) -> None:
        transfer = self._from_bucket if file.url.startswith("s3://") else self._from_web
        failures = furthest = 0
        while True:
            try:
                return transfer(file, target)
            except _InterruptedError as error:
                failures = 1 if target.tell() > furthest else failures + 1
                furthest = max(furthest, target.tell())
                if failures == ATTEMPTS:
                    cause = f"the connection broke {ATTEMPTS} times, at byte {furthest:,}"
                    raise self._error(file.url, f"{cause}. Build again to retry") from error
                time.sleep(BACKOFF_SECONDS * (2 ** (failures - 1) - 1))

    def _error(self, url: str, cause: str) -> InputError:
        return InputError(f"Source `{self.source}`: {without_secrets(url)}: {cause}.")

    def _changed(self, file: RemoteFile) -> InputError:
        return self._error(file.url, "it changed while it was read. Build again")

    @functools.cached_property
    def _session(self) -> Any:
        import requests
        from urllib3.util import Retry

        retry = Retry(
            ATTEMPTS - 1,
            connect=2,
            status_forcelist=_TRANSIENT,
            backoff_factor=BACKOFF_SECONDS,
            raise_on_status=False,
        )
        session = requests.Session()
        session.headers.update({"Accept-Encoding": "identity", "User-Agent": "corpus-platform"})
        for scheme in ("http://", "https://"):
            session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))
        return session

    def _get(self, url: str, headers: dict[str, str]) -> Any:
        """Not HEAD, which signed URLs refuse. The body is fetched only if it is read."""
        import requests

        try:
            response = self._session.get(
                url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS
            )
        except requests.RequestException as error:
            raise self._error(url, f"no answer ({type(error).__name__})") from error
        if response.status_code not in (200, 206):
            response.close()
            tries = f" {ATTEMPTS} times" if response.status_code in _TRANSIENT else ""
            is_hub = response.status_code in (401, 403) and "/datasets/" in url
            hint = ". Check the name; a gated set needs HF_TOKEN" if is_hub else ""
            raise self._error(url, f"the server answered {response.status_code}{tries}{hint}")
        return response

    def _web(self, url: str) -> dict[str, RemoteFile]:
        name = unquote(urlsplit(url).path).rstrip("/").rpartition("/")[2] or "index.html"
        if name.endswith((".paths", ".paths.gz", "urls.txt")):
            return self._listed(url)
        with closing(self._get(url, {})) as response:
            headers = response.headers
        size, etag = int(headers.get("Content-Length") or _LISTED_BYTES), headers.get("ETag")
        version = etag or headers.get("Last-Modified")
        file = RemoteFile(url, size, digest_value([url, size, version]), etag)
        if not version:
            with self.local_copy(file) as path, path.open("rb") as copy:
                file = replace(file, size=path.stat().st_size, digest=digest_stream(copy))
        return {name: file}

    def _listed(self, url: str) -> dict[str, RemoteFile]:
        """A list of files that never change, as Common Crawl and RedPajama publish."""
        with self.local_copy(RemoteFile(url, 0, "")) as path, path.open("rb") as file:
            is_gzip = file.peek(2)[:2] == b"\x1f\x8b"
            try:
                data = (gzip.open(file) if is_gzip else file).read(_MAX_LIST_BYTES)  # noqa: SIM115
            except (OSError, EOFError) as error:
                raise self._error(url, f"the list is damaged: {error}") from error
        if len(data) == _MAX_LIST_BYTES:
            raise self._error(url, f"the list is over the limit of {_MAX_LIST_BYTES >> 20} MiB")
        root = urljoin(url, "/")
        urls = (urljoin(root, line) for line in data.decode(errors="replace").split())
        files = {}
        for each in urls:
            if not each.startswith(root):
                raise self._error(url, "the list names a file on another host")
            files[unquote(urlsplit(each).path[1:])] = RemoteFile(
                each, _LISTED_BYTES, digest_value(each)
            )
        return files

    def _from_web(self, file: RemoteFile, target: IO[bytes]) -> None:
        from urllib3.exceptions import HTTPError

        headers = _hub_headers() if file.on_hub else {}
        if target.tell():
            headers["Range"] = f"bytes={target.tell()}-"
        with closing(self._get(file.url, headers)) as response:
            if file.etag and response.headers.get("ETag", file.etag) != file.etag:
                raise self._changed(file)
            sent = re.match(r"bytes (\d+)-\d+/(\d+)", response.headers.get("Content-Range", ""))
            target.truncate(target.seek(min(target.tell(), int(sent[1])) if sent else 0))
            try:
                while block := response.raw.read1(BLOCK_BYTES, decode_content=False):
                    target.write(block)
            except HTTPError as error:
                raise _InterruptedError from error
        stated = int(sent[2] if sent else response.headers.get("Content-Length") or 0)
        if target.tell() < max(stated, file.size if file.size != _LISTED_BYTES else 0):
            raise _InterruptedError

    def _hub(self, pattern: str) -> dict[str, RemoteFile]:
        from huggingface_hub import constants

        if not (found := _HUB_PATH.fullmatch(pattern)):
            raise self._error(pattern, "expected hf://datasets/OWNER/NAME[@REVISION]/PATH")
        repository, revision, path = found[1], unquote(found[2] or "main"), found[3]
        endpoint = os.environ.get("HF_ENDPOINT", constants.ENDPOINT).rstrip("/")
        api = f"{endpoint}/api/datasets/{repository}"
        try:
            with closing(self._get(f"{api}/revision/{quote(revision, '')}", _hub_headers())) as got:
                commit = got.json()["sha"]
            # The path may name a file, so its folder is listed first, then what lies under it.
            fixed = fixed_part(path).rstrip("/")
            entries = self._tree(f"{api}/tree/{commit}", fixed.rpartition("/")[0], deep=not fixed)
            if any(entry["type"] == "directory" and entry["path"] == fixed for entry in entries):
                entries = self._tree(f"{api}/tree/{commit}", fixed, deep=True)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise self._error(pattern, f"the hub's listing failed: {error!r:.200}") from error
        base = f"{endpoint}/datasets/{repository}/resolve/{commit}"
        return {
            entry["path"]: RemoteFile(
                f"{base}/{quote(entry['path'])}", entry["size"], entry["oid"], on_hub=True
            )
            for entry in entries
            if entry["type"] == "file"
        }

    def _tree(self, base: str, folder: str, *, deep: bool) -> Any:
        url = f"{base}/{quote(folder, '')}".rstrip("/") + f"?recursive={str(deep).lower()}"
        entries = []
        while url:
            with closing(self._get(url, _hub_headers())) as page:
                entries += page.json()
                url = page.links.get("next", {}).get("url")
        return entries

    def _bucket(self, pattern: str) -> dict[str, RemoteFile]:
        with self._from_s3():
            path = S3Path.parse(pattern)
            objects = [(o["Key"], o["Size"], o["ETag"]) for o in path.objects(fixed_part(path.key))]
        return {
            key: RemoteFile(str(S3Path(path.bucket, key)), size, digest_value([etag, size]), etag)
            for key, size, etag in objects
            if not key.endswith("/")
        }

    def _from_bucket(self, file: RemoteFile, target: IO[bytes]) -> None:
        with self._from_s3():
            try:
                target.writelines(S3Path.parse(file.url).chunks(etag=file.etag or ""))
            except (ObjectChangedError, FileNotFoundError) as error:
                raise self._changed(file) from error

    @contextmanager
    def _from_s3(self) -> Iterator[None]:
        try:
            yield
        except S3Error as error:
            raise InputError(f"Source `{self.source}`: {error}") from error


def path_within(pattern: str) -> str:
    """What follows the bucket or the repository. A web address matches all that it lists."""
    if found := _HUB_PATH.fullmatch(pattern):
        return found[3]
    return pattern[len("s3://") :].partition("/")[2] if pattern[:3].lower() == "s3:" else ""


def fixed_part(path: str) -> str:
    """The folders before the first wildcard."""
    wild = re.search(r"[*?\[]", path)
    return path[: path.rfind("/", 0, wild.start()) + 1] if wild else path


def _hub_headers() -> dict[str, str]:
    from huggingface_hub import get_token

    return {"Authorization": f"Bearer {token}"} if (token := get_token()) else {}
