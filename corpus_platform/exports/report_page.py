"""report.html: one page with no script and no outside file."""

import functools
import re
from pathlib import Path
from typing import Any

from corpus_platform.core.formatting import short_bytes, short_count
from corpus_platform.core.machine_code import cache_folder


@functools.cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        # Compiling the template takes longer than all else that publishing does.
        bytecode_cache=jinja2.FileSystemBytecodeCache(str(cache_folder())),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "short": short_count,
        "size": short_bytes,
        "n": _number,
        "pct": lambda share: f"{share:.1%}",
        "around_names": re.compile("`([^`]+)`").split,
        "words": lambda name: str(name).replace("_", " "),
    }
    return environment.get_template("report_page.html")


def _number(value: float) -> str:
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def report_page(config: dict[str, Any], report: dict[str, Any]) -> bytes:
    licences: dict[tuple[Any, Any], list[str]] = {}
    for source, origin in report["origins"].items():
        licences.setdefault((origin["license"], origin["commercial"]), []).append(source)
    return str(_template().render(config=config, report=report, licences=licences)).encode()
