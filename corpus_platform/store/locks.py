"""A lock that many may hold together, or one alone, and that does not outlive its holder."""

import fcntl
import random
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from corpus_platform.core.files import Place, files_under, write_atomically
from corpus_platform.core.s3 import S3Error, S3Path
from corpus_platform.core.startup import IDLE_THREAD

LEASE_SECONDS = 120.0
"""On S3, how long a killed holder goes on keeping others out."""
_ALONE, _SHARED = "alone-", "shared-"


def holding(place: Place, *, alone: bool) -> AbstractContextManager[None]:
    return _leased(place, alone) if isinstance(place, S3Path) else _locked(place, alone)


@contextmanager
def _locked(path: Path, alone: bool) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield


@contextmanager
def _leased(folder: S3Path, alone: bool) -> Iterator[None]:
    """Each writes its lease and then looks for others, so that of two at least one gives way."""
    lease = folder / f"{_ALONE if alone else _SHARED}{uuid.uuid4().hex}"
    while not _take(lease, alone):
        lease.unlink()
        time.sleep(random.uniform(0.5, 1.5))
    ended = threading.Event()
    renewer = threading.Thread(target=_renew, name=IDLE_THREAD, args=(lease, ended), daemon=True)
    renewer.start()
    try:
        yield
    finally:
        ended.set()
        # A server that does not answer must not hold up the exit; the lease then runs out.
        renewer.join(1)


def _take(lease: S3Path, alone: bool) -> bool:
    write_atomically(lease, b"")
    leases = files_under(lease.parent)
    # By the server's clock, which is the only one that all holders share.
    expired_before = leases.pop(lease.name).modified_ns - LEASE_SECONDS * 1e9
    for name, facts in leases.items():
        if facts.modified_ns < expired_before:
            (lease.parent / name).unlink()
        elif alone or name.startswith(_ALONE):
            return False
    return True


def _renew(lease: S3Path, ended: threading.Event) -> None:
    while not ended.wait(LEASE_SECONDS / 6):
        with suppress(S3Error):
            write_atomically(lease, b"")
    with suppress(S3Error):
        lease.unlink()
