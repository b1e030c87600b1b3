"""Optional dependencies, and how to install the missing ones."""

import shlex
import sys
from importlib.util import find_spec

from corpus_platform.core.errors import CorpusError

EXTRAS = {
    "crawl": ("scrapy", "warcio"),
    "neural": ("torch", "transformers"),
    "ray": ("ray",),
    "torch": ("torch",),
}


def require_extra(extra: str, feature: str) -> None:
    """The command names the extra's packages, since no index has this project under its name."""
    if missing := [package for package in EXTRAS[extra] if not find_spec(package)]:
        python = shlex.quote(sys.executable)
        # An environment made by uv has no pip.
        installer = (
            f"{python} -m pip install" if find_spec("pip") else f"uv pip install --python {python}"
        )
        raise CorpusError(f"{feature} needs the `{extra}` extra: {installer} {' '.join(missing)}")
