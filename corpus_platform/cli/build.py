"""`corpus build` and `corpus retrain`."""

import os
from typing import TYPE_CHECKING, Annotated, Any, Unpack

import typer

import corpus_platform
from corpus_platform.cli.diff import show_smoke
from corpus_platform.cli.options import Json, RecipePath, Working
from corpus_platform.cli.stopping import while_building
from corpus_platform.cli.terminal import say, show, show_json, show_table
from corpus_platform.core.formatting import short_bytes, short_count

if TYPE_CHECKING:
    from corpus_platform.stages.building import BuiltRelease

BLOCKED_EXIT = 3

Smoke = Annotated[
    bool, typer.Option("--smoke", help="Build a fixed sample, apart from the real releases.")
]


class Building(Working, total=False):
    engine: Annotated[
        str | None,
        typer.Option("--engine", metavar="local|ray", help="Where tasks run. Default: local."),
    ]
    address: Annotated[
        str | None,
        typer.Option(
            "--address",
            metavar="HOST:PORT",
            help="Of the Ray cluster. Default: RAY_ADDRESS, or else one is started here.",
        ),
    ]


def build(
    recipe: RecipePath, smoke: Smoke = False, json: Json = False, **options: Unpack[Building]
) -> None:
    """Build what is stale, and publish a release."""
    _run(recipe, json, smoke, **options)


def retrain(recipe: RecipePath, json: Json = False, **options: Unpack[Building]) -> None:
    """Train what is pinned again on today's corpus, pin that, and build."""
    _run(recipe, json, retrain=True, **options)


def _run(recipe: RecipePath, json: bool, smoke: bool = False, **options: Any) -> None:
    with while_building():
        if os.environ.get("DAGSTER_HOME") and not smoke:
            release = _build_as_run(recipe, **options)
        else:
            release = _build(recipe, smoke=smoke, **options)
    if json:
        _show_json(release, smoke)
    else:
        _show_summary(release)
        if smoke:
            show_smoke(release)
    for check in release.checks:
        say(f"{'Blocked' if check['blocking'] else 'Warning'}: {check['message']}")
    if release.blocked:
        say("The release was written, but did not become current.")
        raise typer.Exit(BLOCKED_EXIT)


def _build(recipe: RecipePath, **options: Any) -> BuiltRelease:
    from corpus_platform.cli.progress import Progress
    from corpus_platform.stages.building import BlockedError

    try:
        return corpus_platform.build(recipe, observer=Progress(), isolate=True, **options)
    except BlockedError as blocked:
        return blocked.release


def _build_as_run(recipe: RecipePath, **options: Any) -> BuiltRelease:
    from corpus_platform.cli.progress import Progress
    from corpus_platform.orchestration import command_line
    from corpus_platform.stages.engines import How, open_engine
    from corpus_platform.stages.graph import Graph

    how = {name: options.pop(name) for name in How.__annotations__ if name in options}
    graph = Graph.open(recipe, **options)
    return command_line.build(graph, open_engine(graph.store, isolate=True, **how), Progress())


def _show_json(release: BuiltRelease, smoke: bool) -> None:
    compared = {}
    if smoke:
        from corpus_platform.insight.comparing import since_last_smoke

        compared = {"since_last_smoke": since_last_smoke(release)}
    show_json(
        {
            "release": str(release.path),
            "version": release.version,
            "tasks": release.tasks,
            "funnel": release.report["funnel"],
            "pins": release.pins,
            "checks": release.checks,
            "blocked": release.blocked,
            **compared,
        }
    )


def _show_summary(release: BuiltRelease) -> None:
    _show_funnel(release.report["funnel"])
    mix, rows = release.report["mix"], release.config["counts"]["rows"]
    shares = ", ".join(
        f"{name} {row['delivered_share']:.1%}" for name, row in mix["domains"].items()
    )
    packed = f" in {rows:,} rows of {release.config['seq_len']:,}" if rows else ""
    show(f"\nMix      {short_count(mix['size'])} {mix['unit']}{packed}: {shares}")
    for pin in release.pins:
        then, now = pin["trained_on"], pin["now"]
        moved = (
            "trained on this corpus"
            if then == now
            else f"since then the corpus went from {then['documents']:,} to {now['documents']:,} "
            f"documents ({now['bytes'] / then['bytes'] - 1:+.1%} in bytes); "
            "`corpus retrain` renews it"
        )
        show(f"Pinned   {pin['name']} {pin['digest'][:12]}, {moved}")
    ran, cached = (
        sum(count[state] for count in release.tasks.values()) for state in ("ran", "cached")
    )
    show(f"Tasks    {ran:,} ran, {cached:,} cached")
    show(f"Release  {release.path}")


def _show_funnel(funnel: dict[str, Any]) -> None:
    def row(label: str, documents: int, size: int) -> list[str]:
        return [
            label,
            f"{documents:,}",
            f"{documents / funnel['documents_in']:.1%}",
            short_bytes(size),
        ]

    rows = [
        row("in", funnel["documents_in"], funnel["bytes_in"]),
        *(
            row(f"- {d['stage']}: {d['reason']}", d["documents"], d["bytes"])
            for d in funnel["dropped"]
        ),
        ["- cut from kept documents", "", "", short_bytes(funnel["bytes_cleaned_away"])],
        row("out", funnel["documents_out"], funnel["bytes_out"]),
    ]
    show_table(["", "documents", "share", "bytes"], rows, right=(1, 2, 3))
