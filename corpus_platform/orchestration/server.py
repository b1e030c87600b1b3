"""Starting Dagster's web server and daemon on a recipe."""

import json
import os
import socket
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import yaml

from corpus_platform.core.errors import CorpusError
from corpus_platform.core.hashing import digest_value
from corpus_platform.core.s3 import S3Path
from corpus_platform.orchestration.environment import UI_URL, Options
from corpus_platform.recipe.document import Overrides, override_pairs
from corpus_platform.stages.engines import open_engine
from corpus_platform.stages.graph import Graph

_HOST = "127.0.0.1"
# A script's background job inherits an ignored SIGINT, and Dagster would ignore SIGTERM with it.
_DAGSTER = """import runpy, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
runpy.run_module("dagster", run_name="__main__")"""


@dataclass(frozen=True)
class Server:
    options: Options
    home: Path
    port: int

    @classmethod
    def prepare(cls, options: Options, port: int) -> Server:
        """An invalid recipe or engine, or a taken port, is refused here, in plain words."""
        graph = options.open()
        open_engine(graph.store, engine=options.engine, address=options.address).close()
        try:
            socket.create_server((_HOST, port)).close()
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise CorpusError(f"Port {port}: {cause}. Choose another with --port.") from error
        home = Path(os.environ.get("DAGSTER_HOME") or _own_home(graph)).expanduser()
        home.mkdir(parents=True, exist_ok=True)
        if not any(home.glob("dagster.y*ml")):
            settings = Path(__file__).with_name("dagster.yaml").read_text()
            (home / "dagster.yaml").write_text(settings + _compute_logs(graph))
        return cls(options, home.absolute(), port)

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.port}"

    @property
    def environment(self) -> dict[str, str]:
        return {
            UI_URL: self.url,
            "PYTHONWARNINGS": "ignore",
            **os.environ,
            **self.options.as_environment(),
            "DAGSTER_HOME": str(self.home),
            "DAGSTER_DISABLE_TELEMETRY": "1",
        }

    @property
    def command(self) -> list[str]:
        workspace = Path(__file__).with_name("workspace.yaml")
        command = [sys.executable, "-c", _DAGSTER, "dev", "--workspace", str(workspace)]
        command += ["--host", _HOST, "--port", str(self.port)]
        return [*command, "--log-level", "warning", "--code-server-log-level", "warning"]

    def run(self) -> NoReturn:
        """Takes this process's place, so that signals reach Dagster itself."""
        sys.stdout.flush()
        # Standard output is for data.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        os.execve(sys.executable, self.command, self.environment)


def ui(
    recipe: str | Path, *, port: int = 3000, overrides: Overrides = (), **options: Any
) -> subprocess.Popen[bytes]:
    """Start the Dagster UI on loopback, with `build`'s options. `terminate()` stops it."""
    changes = (
        f"{key}={json.dumps(value, ensure_ascii=False, default=str)}"
        for key, value in override_pairs(overrides)
    )
    server = Server.prepare(Options(Path(recipe).absolute(), tuple(changes), **options), port)
    return subprocess.Popen(server.command, env=server.environment)


def _own_home(graph: Graph) -> Path:
    """Dagster's databases need a disk, so with a store on S3 they stay beside the recipe."""
    root, name = graph.store.root, graph.recipe.name
    if isinstance(root, Path):
        return root / "dagster" / name
    return graph.project.folder / ".corpus" / "dagster" / f"{name}-{digest_value(str(root))[:8]}"


def _compute_logs(graph: Graph) -> str:
    """With a store on S3, the runs' output goes there too."""
    if not isinstance(folder := graph.store.root / f"dagster/{graph.recipe.name}", S3Path):
        return ""
    manager = {
        "module": "dagster_aws.s3.compute_log_manager",
        "class": "S3ComputeLogManager",
        "config": {"bucket": folder.bucket, "prefix": folder.key, "skip_empty_files": True},
    }
    return yaml.safe_dump({"compute_logs": manager})
