"""The Compose file's services as plain processes on loopback.

Commands, variables, health checks and order come from the file, as Compose resolves it, and the
image's variables and files from the Dockerfile. Only host names, ports and folders are replaced.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from graphlib import TopologicalSorter
from pathlib import Path

from corpus_platform_tests.processes import kill_tree, wait_for
from corpus_platform_tests.servers import LOOPBACK, free_ports
from corpus_platform_tests.workspace import ROOT

DEPLOY = ROOT / "deploy"
_PATH = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
# In a container these have their defaults.
_WEED_PORTS = [
    "-s3.port.grpc",
    *(f"-{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")),
]


def compose_config(**variables):
    command = ["docker-compose", "--env-file", os.devnull, "config", "--format", "json"]
    return subprocess.run(
        command, cwd=DEPLOY, env=_PATH | variables, capture_output=True, text=True
    )


def resolved_services(**variables):
    result = compose_config(**variables)
    assert result.returncode == 0, result.stderr
    # Its output is a Compose file again, in which a dollar sign is doubled.
    return json.loads(result.stdout.replace("$$", "$"))["services"]


def instructions(name):
    """The arguments of each of the Dockerfile's instructions of this name."""
    lines = (DEPLOY / "Dockerfile").read_text().replace("\\\n", "").splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith(f"{name} ")]


class Stack(ExitStack):
    def __init__(self, folder, **variables):
        super().__init__()
        self.folder, self.services, self.processes = folder, resolved_services(**variables), {}
        self.ports = dict(zip((3000, 4000, 5432, 8333), free_ports(4), strict=True))

    def up(self):
        needs = {name: own.get("depends_on", {}) for name, own in self.services.items()}
        for name in TopologicalSorter(needs).static_order():
            for other, need in needs[name].items():
                self.wait_for(lambda other=other, need=need: self._meets(other, need["condition"]))
            self.start(name)

    def wait_for(self, condition):
        """Fails at once, with its log, if a service does."""

        def checked():
            for name, process in self.processes.items():
                assert not process.poll(), (self.folder / f"{name}.log").read_text()[-3000:]
            return condition()

        return wait_for(checked, 240)

    def start(self, name):
        command = [self._local(name, word) for word in self.services[name].get("command") or []]
        options = self._setting(name)
        if name == "postgres":
            command, options = self._postgres(options["env"])
        elif name == "s3":
            ports = zip(_WEED_PORTS, free_ports(len(_WEED_PORTS)), strict=True)
            command = ["weed", *command, *(f"{flag}={port}" for flag, port in ports)]
        self.processes[name] = self.enter_context(
            running(command, self.folder / f"{name}.log", **options)
        )

    def kill(self, name):
        kill_tree(self.processes.pop(name).pid)

    def environment(self, name):
        service = self.services[name]
        of_image = (pair.split("=") for own in instructions("ENV") for pair in own)
        variables = (dict(of_image) if "build" in service else {}) | service["environment"]
        return _PATH | {key: self._local(name, value) for key, value in variables.items()}

    def _setting(self, name):
        """Each service has files of its own, as in a container."""
        folder = self.folder / name
        for place in ("data", "home/corpus"):
            (folder / place).mkdir(parents=True, exist_ok=True)
        environment = self.environment(name)
        if "build" in self.services[name]:
            *files, target = instructions("COPY")[-1]
            (home := Path(self._local(name, target))).mkdir(parents=True, exist_ok=True)
            for file in map(ROOT.joinpath, files):
                (home / file.name).write_text(self._local(name, file.read_text()))
            folder = self._local(name, instructions("WORKDIR")[-1][0])
        return {"cwd": folder, "env": environment}

    def _local(self, name, text):
        hosts = "|".join(self.services)
        text = re.sub(rf"(^|//|host: )({hosts})(?=$|:\d|\n)|0\.0\.0\.0", rf"\g<1>{LOOPBACK}", text)
        text = re.sub(r"\b\d{4}\b", lambda port: str(self.ports.get(int(port[0]), port[0])), text)
        for volume in self.services[name].get("volumes", []):
            if volume["type"] == "bind" and text.startswith(volume["target"]):
                return text.replace(volume["target"], volume["source"], 1)
        return re.sub(r"(^|=)(/data|/home|/opt)", rf"\1{self.folder / name}\2", text)

    def _meets(self, name, condition):
        if condition == "service_healthy":
            check = self.services[name]["healthcheck"]
            # A check costs a second of processor time.
            time.sleep(int(re.search(r"\d+", check.get("start_interval", check["interval"]))[0]))
            _, *test = (self._local(name, w) for w in check["test"])
            return not subprocess.run(
                test, env=self.environment(name), capture_output=True
            ).returncode
        return condition == "service_started" or self.processes[name].poll() == 0

    def _postgres(self, environment):
        """What the image does on its first start. PostgreSQL refuses to run as root."""
        folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        (folder / "password").write_text(environment["POSTGRES_PASSWORD"])
        options = {"cwd": folder, "env": environment}
        if os.geteuid() == 0:
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        user = environment["POSTGRES_USER"]
        create = ["initdb", "data", "--no-sync", "--auth=scram-sha-256", "--pwfile=password"]
        create += ["--username", user, *environment["POSTGRES_INITDB_ARGS"].split()]
        subprocess.run(create, check=True, capture_output=True, **options)
        single = ["postgres", "--single", "-D", "data", "postgres"]
        subprocess.run(single, input=f"CREATE DATABASE {user}".encode(), check=True, **options)
        address = ["-h", LOOPBACK, "-p", str(self.ports[5432]), "-k", ""]
        return ["postgres", "-D", "data", *address], options


@contextmanager
def running(command, log, **options):
    with (
        log.open("ab") as file,
        subprocess.Popen(command, stdout=file, stderr=file, **options) as own,
    ):
        try:
            yield own
        finally:
            if own.poll() is None:
                kill_tree(own.pid)
