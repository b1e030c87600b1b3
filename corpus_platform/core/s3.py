"""Objects on S3 or any compatible server, with the few verbs of a path that the store needs."""

import functools
import io
import os
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, BinaryIO

from corpus_platform.core.errors import StoreError

SCHEME = "s3://"
CONNECTIONS = 32
PART_BYTES = 32 << 20
"""S3 takes 10,000 parts, so an object has at most 335 GB."""
_READ_BYTES = 8 << 20
_COPY_PART_BYTES = 1 << 30
_BROKEN_TRANSFERS = 6
# Used where the standard AWS settings are silent. The attempts outlast about half a minute's
# outage. Many compatible servers refuse AWS's newer checksums, and our files have their own.
_DEFAULTS = {
    "max_attempts": 12,
    "request_checksum_calculation": "when_required",
    "response_checksum_validation": "when_required",
}


class S3Error(StoreError):
    """A request failed, retries included."""


class ObjectChangedError(S3Error):
    """The object is not the one that was listed, or that the transfer began with."""


def client() -> Any:
    """One per process and settings, since a fork must not share connections."""
    return _client(os.getpid(), *(item for item in os.environ.items() if item[0][:4] == "AWS_"))


@functools.lru_cache(1)
def _client(*_identity: Any) -> Any:
    import boto3
    import botocore.config
    import botocore.session

    session = botocore.session.get_session()
    for name, value in _DEFAULTS.items():
        if not (os.environ.get(f"AWS_{name.upper()}") or name in session.get_scoped_config()):
            session.set_config_variable(name, value)
    mode = "adaptive" if session.get_config_variable("retry_mode") == "adaptive" else "standard"
    config = botocore.config.Config(
        retries={"mode": mode},
        connect_timeout=10,
        max_pool_connections=CONNECTIONS,
        signature_version=None if session.get_credentials() else botocore.UNSIGNED,
    )
    return boto3.Session(botocore_session=session).client("s3", config=config)


@dataclass(frozen=True, order=True)
class S3Path:
    bucket: str
    key: str

    @classmethod
    def parse(cls, url: str) -> S3Path:
        if re.match(r"[^/]*:.*@", url[len(SCHEME) :]):
            raise S3Error("An s3:// URL takes no password: set AWS_PROFILE or AWS_ACCESS_KEY_ID.")
        bucket, _, key = url[len(SCHEME) :].partition("/")
        return cls(bucket, key)

    def __str__(self) -> str:
        return f"{SCHEME}{self.bucket}/{self.key}"

    def __truediv__(self, name: str) -> S3Path:
        return S3Path(self.bucket, self.prefix + name)

    @property
    def prefix(self) -> str:
        """What the keys under it start with, if it is a folder."""
        return f"{self.key}/" if self.key else ""

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def parent(self) -> S3Path:
        return S3Path(self.bucket, self.key.rpartition("/")[0])

    def is_file(self) -> bool:
        with suppress(FileNotFoundError):
            return bool(self.key and self._call("head_object"))
        return False

    def unlink(self, missing_ok: bool = True) -> None:
        with suppress(*[FileNotFoundError] * missing_ok):
            self._call("delete_object")

    def read_bytes(self) -> bytes:
        return b"".join(self.chunks())

    def chunks(self, start: int = 0, end: int | None = None, etag: str = "") -> Iterator[bytes]:
        """A transfer that breaks goes on where it stopped."""
        from botocore.exceptions import BotoCoreError

        failures = 0
        while end is None or start < end:
            span = f"bytes={start}-{'' if end is None else end - 1}" if start or end else ""
            response = self._call("get_object", Range=span, IfMatch=etag)
            etag, end = response["ETag"], start + response["ContentLength"]
            try:
                with closing(response["Body"]) as body:
                    for chunk in body.iter_chunks(1 << 20):
                        start, failures = start + len(chunk), 0
                        yield chunk
            except BotoCoreError as error:
                if (failures := failures + 1) == _BROKEN_TRANSFERS:
                    raise S3Error(f"{self}: the transfer keeps breaking: {error}") from error

    def open(self, mode: str = "rb", buffering: int = _READ_BYTES) -> BinaryIO:
        """For reading. Without a buffer, each read is one request."""
        assert mode == "rb"
        reader: Any = _Reader(self, self._call("head_object"))
        return io.BufferedReader(reader, buffering) if buffering else reader

    @contextmanager
    def writing(self) -> Iterator[Any]:
        """The object appears when the block ends, and not if it fails."""
        upload = _Upload(self)
        try:
            yield upload
            upload.finish()
        except BaseException as error:
            # After Ctrl-C or an outage this would only wait; `gc` removes the parts.
            if isinstance(error, Exception) and not isinstance(error, S3Error):
                upload.abort()
            raise

    def create(self, data: bytes) -> None:
        """Write it unless it exists."""
        with suppress(ObjectChangedError):
            try:
                self._call("put_object", Body=data, IfNoneMatch="*")
            except NotImplementedError:
                self._call("put_object", Body=data)

    def copy_from(self, source: S3Path) -> None:
        """The server copies, and no byte passes through here."""
        from boto3.s3.transfer import TransferConfig

        config = TransferConfig(_COPY_PART_BYTES, 1, _COPY_PART_BYTES, use_threads=False)
        with self._requesting():
            origin = {"Bucket": source.bucket, "Key": source.key}
            client().copy(origin, self.bucket, self.key, Config=config)

    def objects(self, start: str) -> Iterator[dict[str, Any]]:
        """The bucket's objects whose keys start so."""
        return self._listed("list_objects_v2", "Contents", Prefix=start)

    def folders(self) -> list[S3Path]:
        found = self._listed("list_objects_v2", "CommonPrefixes", Prefix=self.prefix, Delimiter="/")
        return [S3Path(self.bucket, entry["Prefix"].rstrip("/")) for entry in found]

    def abort_uploads(self) -> None:
        """Free the parts that killed writers left under this folder, which no listing shows."""
        for entry in list(self._listed("list_multipart_uploads", "Uploads", Prefix=self.prefix)):
            if entry["Key"].startswith(self.prefix):
                _Upload(S3Path(self.bucket, entry["Key"]), entry["UploadId"]).abort()

    def _listed(self, operation: str, field: str, **options: str) -> Iterator[dict[str, Any]]:
        with self._requesting():
            for page in client().get_paginator(operation).paginate(Bucket=self.bucket, **options):
                yield from page.get(field, ())

    def _call(self, operation: str, **options: Any) -> Any:
        given = {name: value for name, value in options.items() if value != ""}
        with self._requesting():
            return getattr(client(), operation)(Bucket=self.bucket, Key=self.key, **given)

    @contextmanager
    def _requesting(self) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError, ConnectionError, HTTPClientError

        try:
            yield
        except ClientError as error:
            code = error.response["Error"].get("Code")
            if code in ("404", "NoSuchKey", "NoSuchUpload", "InvalidRange"):
                raise FileNotFoundError(2, "No such object", str(self)) from error
            if code == "NotImplemented":
                raise NotImplementedError(f"{self}: {error}") from error
            kind = ObjectChangedError if code in ("412", "PreconditionFailed") else S3Error
            raise kind(f"{self}: {str(error).rstrip('.')}.{_advice(error.response)}") from error
        except (ConnectionError, HTTPClientError) as error:
            raise S3Error(
                f"{self}: no answer from {client().meta.endpoint_url}. If that is the right server "
                "(AWS_ENDPOINT_URL), try again when it is back: finished work is kept."
            ) from error
        except BotoCoreError as error:
            raise S3Error(f"{self}: {str(error).rstrip('.')}.") from error


def _advice(response: dict[str, Any]) -> str:
    status = response["ResponseMetadata"].get("HTTPStatusCode", 0)
    if status == 403:
        return " Check AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
    return " Try again when the server is well: finished work is kept." if status >= 500 else ""


class _Reader(io.RawIOBase):
    def __init__(self, path: S3Path, head: dict[str, Any]) -> None:
        self._path, self._size, self._etag = path, head["ContentLength"], head["ETag"]
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = int(offset + (0, self._position, self._size)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        target, start = memoryview(buffer).cast("B"), self._position
        end = min(start + len(target), self._size)
        for chunk in self._path.chunks(start, end, self._etag):
            at = self._position - start
            target[at : at + len(chunk)] = chunk
            self._position += len(chunk)
        return self._position - start

    def readall(self) -> bytes:
        return self.read(max(0, self._size - self._position)) or b""


class _Upload:
    """Holds one part at a time. A small object takes a single request."""

    def __init__(self, path: S3Path, upload_id: str = "") -> None:
        self._path, self._id = path, upload_id
        self._pending = bytearray()
        self._parts: list[dict[str, Any]] = []

    def write(self, data: Any) -> int:
        view = memoryview(data)
        rest = view.cast("B") if view.nbytes else memoryview(b"")
        while rest:
            room = PART_BYTES - len(self._pending)
            self._pending += rest[:room]
            if rest := rest[room:]:
                self._send_part()
        return view.nbytes

    def finish(self) -> None:
        if not self._id:
            self._path._call("put_object", Body=self._pending)
            return
        self._send_part()
        parts = {"Parts": self._parts}
        self._path._call("complete_multipart_upload", UploadId=self._id, MultipartUpload=parts)

    def abort(self) -> None:
        if self._id:
            with suppress(FileNotFoundError):
                self._path._call("abort_multipart_upload", UploadId=self._id)

    def _send_part(self) -> None:
        self._id = self._id or self._path._call("create_multipart_upload")["UploadId"]
        part = {"PartNumber": len(self._parts) + 1}
        sent = self._path._call("upload_part", UploadId=self._id, Body=self._pending, **part)
        self._parts.append(part | {"ETag": sent["ETag"]})
        self._pending = bytearray()
