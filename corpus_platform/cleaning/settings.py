"""The recipe's `cleaning` section."""

from enum import IntFlag
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from corpus_platform.core.settings import Settings, as_list


class Change(IntFlag):
    """What cleaning did to a document."""

    LINE_ENDS = 1
    INVISIBLE = 2
    SPACES = 4
    UNICODE = 8
    MOJIBAKE = 16
    HTML = 32
    MARKDOWN = 64
    SENTENCES = 128
    PERSONAL_DATA = 256
    FOLDED = 512


class SentenceSettings(Settings):
    """Removes sentences from prose. Off by default: short sentences are part of good text."""

    min_chars: int = Field(default=0, ge=0)
    """Remove sentences shorter than this."""
    repeated: bool = False
    """Remove a sentence that the document has already said."""
    meaningless: bool = False
    """Remove sentences without a letter, or made of one repeated fragment."""


class CleaningSettings(Settings):
    """How text is repaired and normalised."""

    unicode: Annotated[
        Literal["NFC", "NFKC", False],
        BeforeValidator(lambda value: value.upper() if isinstance(value, str) else value),
    ] = "NFC"
    """NFKC also rewrites Chinese punctuation and superscripts."""
    mojibake: bool = True
    """Repair text that was decoded with the wrong encoding."""
    html: bool = True
    """Remove stray tags and decode entities, outside code and formulas."""
    markdown: bool = False
    """Remove Markdown's marks for headings, emphasis, links and quotes."""
    spaces: bool = True
    """Squeeze runs of spaces and blank lines in prose."""
    remove_joiners: bool = False
    """Also remove U+200C and U+200D, which Persian spelling and emoji need."""
    fold: Annotated[list[Literal["width", "punctuation"]], BeforeValidator(as_list)] = []
    """Write full-width letters and digits, or typographic and Chinese punctuation, as ASCII."""
    sentences: SentenceSettings = SentenceSettings()
