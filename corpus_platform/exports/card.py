"""A release's README: what it holds, and how to load it."""

import re
from typing import Any

from corpus_platform.core.formatting import short_bytes, short_count


def data_card(config: dict[str, Any], report: dict[str, Any]) -> str:
    funnel, mix = report["funnel"], report["mix"]
    domains = (
        f"| {name} | {short_count(row['delivered'])} "
        f"| {row['delivered_share']:.1%} | {row['epochs']:g} |"
        for name, row in mix["domains"].items()
    )
    sources = (
        f"| {name} | {_cell(source['license'] or 'not stated')} "
        f"| {report['sources'].get(name, {}).get('documents_out', 0):,} |"
        for name, source in config["recipe"]["sources"].items()
    )
    loaders = (
        f'{name} = load_dataset("./{export}", split="train")'
        for export, name in (("jsonl", "documents"), ("parquet", "rows"))
        if export in config["paths"]
    )
    lines = [
        f"# {config['name']} {config['version']}",
        "",
        f"{funnel['documents_out']:,} documents ({short_bytes(funnel['bytes_out'])}) kept of "
        f"{funnel['documents_in']:,}. `dataset_config.json` lists every file and the recipe; "
        "`report.json` accounts for the rest.",
        "",
        f"| Domain | {mix['unit'].capitalize()} | Share | Epochs |",
        "|---|--:|--:|--:|",
        *domains,
        "",
        "| Source | Licence | Documents kept |",
        "|---|---|--:|",
        *sources,
        "",
        "Both exports are already mixed and shuffled, repeats included. From this folder:",
        "",
        "```python",
        "from datasets import load_dataset",
        "",
        *loaders,
        "```",
    ]
    return "\n".join(lines) + "\n"


def _cell(text: str) -> str:
    return re.sub(r"[\\|<>\[\]`*&]", r"\\\g<0>", " ".join(text.split()))
