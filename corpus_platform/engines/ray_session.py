"""Joining a Ray cluster, or starting one on loopback that calls nobody."""

import logging
import os
import secrets
import site
import socket
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from corpus_platform.core.errors import CorpusError
from corpus_platform.core.variables import variables

_CONNECT_SECONDS = 5
_TRIES = 3
# One for all of this process's clusters, since Ray remembers the first that it reads.
_OWN_TOKEN = secrets.token_hex(32)
# Ray reads the first as it is imported. It then listens on loopback, and does not find this
# machine's address from the route to a public name server. Joining a cluster still works.
_STAY_INSIDE = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
_QUIET: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}


@contextmanager
def session(address: str | None, cpus: int | None) -> Iterator[dict[str, str]]:
    """Yields the variables that workers must set. A caller's own session is used and left open."""
    with ExitStack() as stack:
        with variables(_STAY_INSIDE):
            import ray

            environment = {}
            if not ray.is_initialized():
                home = stack.enter_context(tempfile.TemporaryDirectory(prefix="corpus-ray-"))
                stack.callback(ray.shutdown)
                environment = _join(address) if address else _start(cpus, Path(home))
        yield environment


def _join(address: str) -> dict[str, str]:
    import ray

    try:
        if address != "auto":
            # Ray would keep trying for many minutes.
            where = urlsplit(address if "://" in address else f"//{address}")
            if not (port := where.port or (where.scheme == "ray" and 10001)):
                raise ValueError("expected HOST:PORT")
            socket.create_connection((where.hostname, port), _CONNECT_SECONDS).close()
        for tries_left in reversed(range(_TRIES)):
            # The server behind `ray://` now and then fails to start its process for a client.
            with suppress(*[ConnectionAbortedError] if tries_left else []):
                ray.init(address, **_QUIET)
                break
    except (OSError, ValueError, RuntimeError, ImportError) as error:
        cause = (getattr(error, "strerror", None) or str(error)).strip().rstrip(".")
        raise CorpusError(f"Cannot join the Ray cluster at {address}: {cause}.") from error
    return {}


def _token() -> dict[str, str]:
    """Ray would look for it in the home that `_start` hides."""
    if os.environ.get("RAY_AUTH_TOKEN") or os.environ.get("RAY_AUTH_TOKEN_PATH"):
        return {}
    if (path := Path.home() / ".ray" / "auth_token").is_file():
        return {"RAY_AUTH_TOKEN_PATH": str(path)}
    return {"RAY_AUTH_TOKEN": _OWN_TOKEN}


def _start(cpus: int | None, home: Path) -> dict[str, str]:
    import ray

    # Even with usage statistics off, Ray asks the metadata services which cloud it is in, unless
    # its home holds a cluster's configuration.
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    with variables({"HOME": str(home), "PYTHONUSERBASE": site.getuserbase()} | _token()):
        ray.init("local", num_cpus=cpus, include_dashboard=False, **_QUIET)
    return {"HOME": str(Path.home())}
