"""The command line's verbs, in Python.

`recipe` is a path. `overrides` is what `--set` takes: `{"rules.chars.min": 100}`, or a list of
`key=value` strings. Failures raise `CorpusError`.
"""

from pathlib import Path
from typing import TypedDict

from corpus_platform.recipe.document import Overrides

Location = str | Path


class Where(TypedDict, total=False):
    """`--set`, `--store` and `--lock`."""

    overrides: Overrides
    store: Location | None
    lock: Location | None


class Among(Where, total=False):
    """With `--recipe`: whose releases a version is among."""

    recipe: Location | None
