"""Numbers and text as people read them."""

import re


def short_count(number: float) -> str:
    return _scaled(number, ("", "K", "M", "B", "T"), "")


def short_bytes(size: float) -> str:
    return _scaled(size, ("B", "kB", "MB", "GB", "TB"), " ")


def _scaled(number: float, suffixes: tuple[str, ...], gap: str) -> str:
    step = 0
    while abs(number) >= 999.5 and step < len(suffixes) - 1:
        number, step = number / 1000, step + 1
    return f"{number:.{1 if step else 0}f}{gap}{suffixes[step]}"


def inert_markdown(text: str) -> str:
    """On one line, and no markup, even in a table."""
    return re.sub(r"[\\|<>\[\]`*&#]", r"\\\g<0>", " ".join(text.split()))
