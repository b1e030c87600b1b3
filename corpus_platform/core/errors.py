"""Errors that users can act on. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable


class CorpusError(Exception):
    """The message names the place, the cause and, where there is one, the remedy."""


class RecipeError(CorpusError):
    """The recipe is invalid, or asks for something impossible."""


class InputError(CorpusError):
    """A file that the recipe names is missing or damaged."""


class StoreError(CorpusError):
    """The store cannot be read or written."""


class LedgerError(CorpusError):
    """A stage's counts do not add up."""


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a mistyped one."""
    choices = list(known)
    if nearest := difflib.get_close_matches(name.lower(), choices, n=1, cutoff=0.5):
        return f"Did you mean `{nearest[0]}`?"
    return f"Choose from: {', '.join(choices)}." if choices else ""
