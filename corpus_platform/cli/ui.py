"""`corpus ui`."""

from typing import Annotated

import typer

from corpus_platform.cli.options import Json, LockPath, RecipePath, Set, StorePath, Workers
from corpus_platform.cli.terminal import say, show_json

Port = Annotated[int, typer.Option("--port", min=1, max=65535, help="The port, on 127.0.0.1.")]


def ui(
    recipe: RecipePath,
    port: Port = 3000,
    overrides: Set = None,
    workers: Workers = None,
    store: StorePath = None,
    lock: LockPath = None,
    json: Json = False,
) -> None:
    """Serve the Dagster UI, and rebuild whenever the recipe or its files change."""
    from corpus_platform.orchestration.environment import Options
    from corpus_platform.orchestration.server import Server

    options = Options(recipe.absolute(), tuple(overrides or ()), store, lock, workers)
    server = Server.prepare(options, port)
    if json:
        show_json({"url": server.url, "dagster_home": str(server.home)})
    say(f"Starting Dagster. The lineage will be at {server.url}/asset-groups; Ctrl-C stops it.")
    say(f"With DAGSTER_HOME={server.home}, `corpus build` shows there as a run.")
    server.run()
