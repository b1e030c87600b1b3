"""Starting Dagster's web server and daemon on a recipe."""

import os
import shutil
import socket
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from corpus_platform.core.errors import CorpusError
from corpus_platform.orchestration.environment import UI_URL, Options

_HOST = "127.0.0.1"


@dataclass(frozen=True)
class Server:
    options: Options
    home: Path
    port: int

    @classmethod
    def prepare(cls, options: Options, port: int) -> "Server":
        """An invalid recipe or a taken port is refused here, in plain words."""
        graph = options.open()
        try:
            socket.create_server((_HOST, port)).close()
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise CorpusError(f"Port {port}: {cause}. Choose another with --port.") from error
        given = os.environ.get("DAGSTER_HOME")
        root = graph.store.root
        local = root if isinstance(root, Path) else graph.project.folder / ".corpus"
        home = Path(given or local / "dagster" / graph.recipe.name).expanduser()
        home.mkdir(parents=True, exist_ok=True)
        if not any(home.glob("dagster.y*ml")):
            shutil.copyfile(Path(__file__).with_name("dagster.yaml"), home / "dagster.yaml")
        return cls(options, home.absolute(), port)

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.port}"

    def run(self) -> NoReturn:
        """Takes this process's place, so that signals reach Dagster itself."""
        environment = {
            UI_URL: self.url,
            "PYTHONWARNINGS": "ignore",
            **os.environ,
            **self.options.as_environment(),
            "DAGSTER_HOME": str(self.home),
            "DAGSTER_DISABLE_TELEMETRY": "1",
        }
        workspace = Path(__file__).with_name("workspace.yaml")
        command = [sys.executable, "-m", "dagster", "dev", "--workspace", str(workspace)]
        command += ["--host", _HOST, "--port", str(self.port)]
        command += ["--log-level", "warning", "--code-server-log-level", "warning"]
        sys.stdout.flush()
        # Standard output is for data.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        os.execve(sys.executable, command, environment)
