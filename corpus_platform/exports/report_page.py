"""report.html: one page with no script and no outside file."""

import functools
from pathlib import Path
from typing import Any

from corpus_platform.core.formatting import short_bytes, short_count


@functools.cache
def _template() -> Any:
    import jinja2

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {
        "short": short_count,
        "size": short_bytes,
        "n": lambda value: (
            f"{value:,}"
            if isinstance(value, int)
            else f"{value:,.0f}"
            if value >= 100
            else f"{value:.3g}"
        ),
        "pct": lambda share: f"{share:.1%}",
        "words": lambda name: str(name).replace("_", " "),
    }
    return environment.from_string(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))


def report_page(config: dict[str, Any], report: dict[str, Any]) -> bytes:
    licences: dict[tuple[Any, Any], list[str]] = {}
    for source, origin in report["origins"].items():
        licences.setdefault((origin["license"], origin["commercial"]), []).append(source)
    return str(_template().render(config=config, report=report, licences=licences)).encode()
