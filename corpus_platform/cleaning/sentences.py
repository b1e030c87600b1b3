"""Removal of short, repeated and meaningless sentences from prose."""

import re

from corpus_platform.cleaning.markup import outside_code
from corpus_platform.cleaning.settings import SentenceSettings

# An ASCII stop ends a sentence only before a space, which spares decimals and URLs.
_SENTENCE = re.compile(
    r"(?:[^\n。！？.!?]|[.!?]++(?![\"”’')]?(?:\s|$)))*+(?:[。！？.!?]++[\"”’'」』）)]*+ *+)?"
)
_FRAGMENTS = re.compile(r"(.{1,4}?)\1{2,}+")


def remove_sentences(text: str, settings: SentenceSettings) -> str:
    said: set[str] = set()

    def keep_or_remove(sentence: re.Match[str]) -> str:
        words = sentence[0].strip()
        letters = "".join(filter(str.isalnum, words)).casefold()
        unwanted = (
            len(words) < settings.min_chars
            or (settings.repeated and letters in said)
            or (settings.meaningless and (not letters or _FRAGMENTS.fullmatch(letters)))
        )
        said.add(letters)
        return "" if words and unwanted else sentence[0]

    return outside_code(text, lambda prose: _SENTENCE.sub(keep_or_remove, prose))
