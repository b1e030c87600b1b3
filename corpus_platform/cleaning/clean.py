"""Cleaning a batch: the compiled pass for every document, and repairs for those it suspects."""

import re
import string
import unicodedata
from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from corpus_platform.cleaning import markup, mojibake, tidy
from corpus_platform.cleaning.sentences import remove_sentences
from corpus_platform.cleaning.settings import Change, CleaningSettings, SentenceSettings
from corpus_platform.core.arrays import replace_rows
from corpus_platform.core.compiled import I64, Bools

_TERMINAL_ESCAPE = re.compile(r"\x1b\[[0-9;?]{0,40}+[A-Za-z]")
_FOLDS = {
    "width": {ord(char) + 0xFEE0: char for char in string.ascii_letters + string.digits},
    "punctuation": {ord(char) + 0xFEE0: char for char in string.punctuation}
    | dict(zip(map(ord, "“”‘’„–—。、【】"), '""\'\'"--.,[]', strict=True))
    | {ord("…"): "..."},
}


class Cleaned(NamedTuple):
    texts: pa.Array
    changes: I64
    """`Change` flags."""
    is_code: Bools


Edit = tuple[Change, Bools, Callable[[str], str]]


def clean(texts: pa.Array, settings: CleaningSettings, *, all_code: bool) -> Cleaned:
    cleaned, changes, suspicions, is_code = tidy.tidy(texts, settings, all_code=all_code)

    def suspected(flag: int) -> Bools:
        return (suspicions & flag).astype(np.bool_)

    # Repairs start from the raw text, because mojibake holds the controls that tidying removes.
    prose = ~is_code
    folds = {point: char for name in settings.fold for point, char in _FOLDS[name].items()}
    edits_sentences = settings.sentences != SentenceSettings()
    rows, repaired = _apply(
        texts,
        changes,
        (
            Change.MOJIBAKE,
            suspected(tidy.MAYBE_MOJIBAKE) & prose & settings.mojibake,
            mojibake.repair,
        ),
        (Change.INVISIBLE, suspected(tidy.HAS_ESCAPES), partial(_TERMINAL_ESCAPE.sub, "")),
        (Change.HTML, suspected(tidy.MAYBE_HTML) & prose & settings.html, markup.strip_html),
        (Change.MARKDOWN, prose & settings.markdown, markup.strip_markdown),
        (Change.FOLDED, prose & bool(folds), lambda text: text.translate(folds)),
        (
            Change.SENTENCES,
            prose & edits_sentences,
            partial(remove_sentences, settings=settings.sentences),
        ),
    )
    if rows:
        again = tidy.tidy(repaired, settings, all_code=all_code)
        cleaned = replace_rows(cleaned, rows, again.texts)
        changes[rows] |= again.changes
        suspicions[rows] = again.suspicions
    if not settings.unicode:
        return Cleaned(cleaned, changes, is_code)
    # Last, because removing a character can leave its neighbours free to compose.
    unstable = suspected(tidy.NOT_NFC if settings.unicode == "NFC" else tidy.NOT_NFKC)
    normalise = partial(_normalised, settings.unicode)
    rows, normalised = _apply(cleaned, changes, (Change.UNICODE, unstable, normalise))
    return Cleaned(replace_rows(cleaned, rows, normalised), changes, is_code)


def _normalised(form: Literal["NFC", "NFKC"], text: str) -> str:
    """By line, because one doubtful character sends all that is given down a slow path."""
    return "\n".join([unicodedata.normalize(form, line) for line in text.split("\n")])


def _apply(texts: pa.Array, changes: I64, *edits: Edit) -> tuple[list[int], pa.Array]:
    """Run each edit on its rows and flag it in `changes`; return the rows that changed."""
    edited = {}
    for row in np.flatnonzero(np.any([chosen for _, chosen, _ in edits], axis=0)).tolist():
        text, made = texts[row].as_py(), 0
        for change, chosen, edit in edits:
            if chosen[row] and text != (text := edit(text)):
                made |= change
        if made:
            changes[row] |= made
            # As bytes at once, since a string can take four times the memory.
            edited[row] = text.encode()
    return list(edited), pa.array(edited.values(), texts.type)
