"""`corpus build` and `corpus retrain`."""

import os
from typing import TYPE_CHECKING, Annotated, Any

import typer

import corpus_platform
from corpus_platform.cli.diff import show_smoke
from corpus_platform.cli.options import Json, LockPath, RecipePath, Set, StorePath, Workers
from corpus_platform.cli.terminal import say, show, show_json, show_table
from corpus_platform.core.formatting import short_bytes, short_count

if TYPE_CHECKING:
    from corpus_platform.stages.building import BuiltRelease

BLOCKED_EXIT = 3

Smoke = Annotated[
    bool, typer.Option("--smoke", help="Build a fixed sample, apart from the real releases.")
]


def build(
    recipe: RecipePath,
    overrides: Set = None,
    workers: Workers = None,
    store: StorePath = None,
    lock: LockPath = None,
    smoke: Smoke = False,
    json: Json = False,
) -> None:
    """Build what is stale, and publish a release."""
    _run(
        recipe,
        json,
        overrides=overrides or (),
        workers=workers,
        store=store,
        lock=lock,
        smoke=smoke,
    )


def retrain(
    recipe: RecipePath,
    overrides: Set = None,
    workers: Workers = None,
    store: StorePath = None,
    lock: LockPath = None,
    json: Json = False,
) -> None:
    """Train what is pinned again on today's corpus, pin that, and build."""
    _run(
        recipe,
        json,
        overrides=overrides or (),
        workers=workers,
        store=store,
        lock=lock,
        retrain=True,
    )


def _run(recipe: RecipePath, json: bool, smoke: bool = False, **options: Any) -> None:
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


def _build(recipe: RecipePath, **options: Any) -> "BuiltRelease":
    from corpus_platform.cli.progress import Progress
    from corpus_platform.stages.building import BlockedError

    try:
        return corpus_platform.build(recipe, observer=Progress(), **options)
    except BlockedError as blocked:
        return blocked.release


def _build_as_run(recipe: RecipePath, workers: int | None, **options: Any) -> "BuiltRelease":
    from corpus_platform.cli.progress import Progress
    from corpus_platform.engines.processes import ProcessPool
    from corpus_platform.orchestration import command_line
    from corpus_platform.stages.graph import Graph

    return command_line.build(Graph.open(recipe, **options), ProcessPool(workers), Progress())


def _show_json(release: "BuiltRelease", smoke: bool) -> None:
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


def _show_summary(release: "BuiltRelease") -> None:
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
