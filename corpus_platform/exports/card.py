"""A release's README: what it holds, and the settings that each trainer needs."""

from collections.abc import Iterator
from typing import Any

from corpus_platform.core.formatting import inert_markdown, short_bytes, short_count
from corpus_platform.exports.trainers import instructions

_ACCOUNTS = {"Domain": "domains", "Language": "by_language", "Source": "by_source"}


def data_card(config: dict[str, Any], report: dict[str, Any]) -> str:
    funnel = report["funnel"]
    sources = (
        f"| {name} | {inert_markdown(source['license'] or 'not stated')} "
        f"| {report['sources'].get(name, {}).get('documents_out', 0):,} |"
        for name, source in config["recipe"]["sources"].items()
    )
    lines = [
        f"# {config['name']} {config['version']}",
        "",
        f"{funnel['documents_out']:,} documents ({short_bytes(funnel['bytes_out'])}) kept of "
        f"{funnel['documents_in']:,}. `dataset_config.json` lists every file and the recipe; "
        "`report.json` accounts for the rest. `licenses.json` and `ATTRIBUTION.md` give each "
        "source's terms.",
        "",
        "| Source | Licence | Documents kept |",
        "|---|---|--:|",
        *sources,
        "",
        *_mix(config, report["mix"]),
        *instructions(config),
    ]
    return "\n".join(lines)


def _mix(config: dict[str, Any], mix: dict[str, Any]) -> Iterator[str]:
    unit = mix["unit"]
    yield "## Mix\n"
    yield f"The training split holds {mix['size']:,} {unit}, for {mix['ordered']:,} ordered."
    if model := mix["model"]:
        yield (
            f"Chinchilla's budget for {short_count(model['parameters'])} parameters is "
            f"{short_count(model['chinchilla_tokens'])} tokens; overtraining is "
            f"{model['overtraining']:g} times."
        )
    if long := mix["long_documents"]:
        yield (
            f"Documents of {long['min_tokens']:,} tokens or more are "
            f"{long['delivered_share']:.1%}, with {long['reserved_share']:.1%} reserved."
        )
    if synthetic := mix["synthetic"]:
        yield f"Synthetic text is {synthetic['delivered_share']:.1%} of it."
    for split, held in mix["held_out"].items():
        yield f"`{split}` holds {held['documents']:,} documents ({held['size']:,} {unit}), unmixed."
    for heading, key in _ACCOUNTS.items():
        yield f"\n| {heading} | {unit.capitalize()} | Ordered | Delivered | Epochs |"
        yield "|---|--:|--:|--:|--:|"
        for name, row in mix[key].items():
            ordered = "" if row["ordered"] is None else f"{row['ordered_share']:.2%}"
            yield (
                f"| {name} | {short_count(row['delivered'])} | {ordered} "
                f"| {row['delivered_share']:.2%} | {row['epochs']:g} |"
            )
    if config["phases"]:
        yield "\n| Phase | Tokens | Row length |\n|---|--:|--:|"
        for phase in config["phases"]:
            yield f"| {phase['name']} | {phase['tokens']:,} | {phase['seq_len']:,} |"
    yield ""
