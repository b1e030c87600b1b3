"""A Ray cluster whose nodes share nothing but a network of their own, which has no way out.

It needs root, `ip` and `unshare`. The tests' own thread moves into the head's namespace.
"""

import ctypes
import os
import secrets
import shlex
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

HEAD = "10.213.0.1"
ADDRESS, CLIENT_ADDRESS = f"{HEAD}:6379", f"ray://{HEAD}:10001"
# `ray start`, but told its address. It would look up the route to a public name server for it.
_RAY = """
import os, sys, ray.scripts.scripts
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
address = sys.argv.pop(1)
ray._private.services.get_node_ip_address = lambda *_: address
sys.argv += [f"--node-ip-address={address}", "--block", "--disable-usage-stats"]
ray.scripts.scripts.main()
"""
_HEAD_SETTINGS = {
    # So that a lost node is noticed in seconds.
    "RAY_health_check_initial_delay_ms": "0",
    "RAY_health_check_period_ms": "500",
    # With gRPC's handlers, the server behind `ray://` sometimes fails to fork.
    "GRPC_ENABLE_FORK_SUPPORT": "0",
}
_NO_NAME_SERVER = "mount --bind /dev/null /etc/resolv.conf"
_READY = "Ray runtime started"


def ip(arguments):
    subprocess.run(["ip", *arguments.split()], check=True)


@contextmanager
def _namespace():
    ip(f"netns add {(name := f'corpus-{secrets.token_hex(4)}')}")
    try:
        ip(f"-n {name} link set lo up")
        yield name
    finally:
        ip(f"netns delete {name}")


@contextmanager
def own_network():
    def enter(file):
        assert ctypes.CDLL(None).setns(file.fileno(), 0) == 0

    with (
        _namespace() as name,
        Path("/proc/thread-self/ns/net").open() as outside,
        Path("/run/netns", name).open() as inside,
    ):
        enter(inside)
        try:
            ip("link add bridge type bridge")
            ip(f"address add {HEAD}/24 dev bridge")
            ip("link set bridge up")
            yield
        finally:
            enter(outside)


class Machine:
    """Its processes have a namespace too, so that they all end with the first."""

    def __init__(self, prefix, script, environment):
        self._home = environment["HOME"]
        alone = ["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"]
        self._process = subprocess.Popen(
            [*prefix, *alone, "sh", "-ec", f"{_NO_NAME_SERVER}\n{script}"],
            env=os.environ | environment | {"PYTHONUNBUFFERED": "1"},
            cwd="/",
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def wait_until_up(self):
        said = []
        for line in self._process.stdout:
            if _READY in line:
                return
            said.append(line)
        raise RuntimeError("".join(said))

    @property
    def home(self):
        """As the machine sees it."""
        return Path(f"/proc/{self._process.pid}/root{self._home}")

    def kill(self):
        self._process.kill()
        self._process.wait()
        self._process.stdout.close()


class Cluster:
    """The head runs no task. A node finds an empty folder in place of `hidden`."""

    def __init__(self, hidden, environment):
        self._hidden, self._environment, self._nodes = hidden, environment, 0

    def __enter__(self):
        with ExitStack() as stack:
            # Ray's sockets need a short path.
            self._home = stack.enter_context(tempfile.TemporaryDirectory(prefix="ray"))
            # Without this file, Ray asks the metadata services which cloud it is in.
            Path(self._home, "ray_bootstrap_config.yaml").write_text("{}")
            options = ["--head", "--num-cpus=0", "--ray-client-server-port=10001"]
            options += ["--include-dashboard=false", f"--temp-dir={self._home}"]
            head = Machine([], _start(HEAD, options), _HEAD_SETTINGS | {"HOME": self._home})
            stack.callback(head.kill)
            head.wait_until_up()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def add_node(self, gpus=0, **environment):
        self._nodes += 1
        name, address = self._stack.enter_context(_namespace()), f"{HEAD}{self._nodes}"
        ip(f"link add node{self._nodes} type veth peer name eth0 netns {name}")
        ip(f"link set node{self._nodes} master bridge up")
        ip(f"-n {name} address add {address}/24 dev eth0")
        ip(f"-n {name} link set eth0 up")
        hide = [
            f"mount -t tmpfs none {shlex.quote(str(own))}" for own in (self._hidden, self._home)
        ]
        options = [f"--address={ADDRESS}", "--num-cpus=1", f"--num-gpus={gpus}"]
        script = "\n".join([*hide, _start(address, options)])
        private = dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME"), str(self._hidden))
        environment = self._environment | private | {"NODE": str(self._nodes)} | environment
        node = Machine(["ip", "netns", "exec", name], script, environment)
        self._stack.callback(node.kill)
        return node


def _start(address, options):
    command = [sys.executable, "-c", _RAY, address, "start", "--object-store-memory=100000000"]
    return shlex.join([*command, *options])
