"""`corpus ui`."""

from typing import Annotated, Any, Unpack

import typer

from corpus_platform.cli.build import Building
from corpus_platform.cli.options import Json, RecipePath
from corpus_platform.cli.terminal import say, show_json

Port = Annotated[int, typer.Option("--port", min=1, max=65535, help="The port, on 127.0.0.1.")]


def ui(
    recipe: RecipePath, port: Port = 3000, json: Json = False, **where: Unpack[Building]
) -> None:
    """Serve the Dagster UI, and rebuild whenever the recipe or its files change."""
    from corpus_platform.orchestration.environment import Options
    from corpus_platform.orchestration.server import Server

    given: dict[str, Any] = {**where, "overrides": tuple(where.get("overrides", ()))}
    options = Options(recipe.absolute(), **given)
    server = Server.prepare(options, port)
    if json:
        show_json({"url": server.url, "dagster_home": str(server.home)})
    say(f"Starting Dagster. The lineage will be at {server.url}/asset-groups; Ctrl-C stops it.")
    say(f"With DAGSTER_HOME={server.home}, `corpus build` shows there as a run.")
    server.run()
