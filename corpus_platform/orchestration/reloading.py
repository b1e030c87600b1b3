"""Making Dagster load the definitions again, as the UI's Reload button does."""

from itertools import pairwise

import psutil
from dagster._grpc.client import DagsterGrpcClient

_TIMEOUT_SECONDS = 50


def reload_definitions() -> bool:
    """Sensors run in a child of `dagster code-server`, which restarts that child when asked.

    This needs no address of the web server, which follows by itself. False under other servers.
    """
    parent = psutil.Process().parent()
    arguments = parent.cmdline() if parent else []
    given = dict(pairwise(arguments))
    socket = given.get("--socket") or given.get("-s")
    port = given.get("--port") or given.get("-p")
    if "code-server" not in arguments or not (socket or port):
        return False
    client = DagsterGrpcClient(socket=socket) if socket else DagsterGrpcClient(port=int(port or 0))
    client.reload_code(timeout=_TIMEOUT_SECONDS)
    return True
