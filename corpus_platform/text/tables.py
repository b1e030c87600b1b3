"""One look-up per code point: its class, and its folded form for matching."""

import functools
import io
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from corpus_platform.core.compiled import U32
from corpus_platform.core.files import write_atomically
from corpus_platform.core.machine_code import cache_folder

CODE_POINTS = 0x110000
CLASS_SHIFT = 24
FOLD_MASK = (1 << CLASS_SHIFT) - 1

# Between units.
SPACE, NEWLINE, PUNCTUATION, FULL_STOP, OPERATOR, SYMBOL, GARBLED = range(7)
# Runs of these form one unit.
DIGIT, LATIN_LOWER, LATIN_UPPER, MARK, HANGUL, OTHER_LETTER = range(7, 13)
# Each of these is a unit by itself.
HAN, SIMPLIFIED, TRADITIONAL, KANA, UNSPACED_LETTER = range(13, 18)
CLASSES = 18

# Sets of classes, as bits.
LATIN_BITS = 1 << LATIN_LOWER | 1 << LATIN_UPPER
HAN_BITS = 1 << HAN | 1 << SIMPLIFIED | 1 << TRADITIONAL
CJK_BITS = HAN_BITS | 1 << KANA | 1 << HANGUL
OTHER_SCRIPT_BITS = 1 << OTHER_LETTER | 1 << UNSPACED_LETTER
SPACED_LETTER_BITS = LATIN_BITS | 1 << HANGUL | 1 << OTHER_LETTER
LETTER_BITS = LATIN_BITS | CJK_BITS | OTHER_SCRIPT_BITS

_FULL_STOPS = ".!?。！？．｡…‼⁇⁈⁉؟۔।॥።։။។།"
_OPERATORS = "{}[]<>=_\\|^~`$#*+@&"
_SCRIPTS = {
    ("CJK ", "IDEOGRAPHIC"): HAN,
    ("HIRAGANA", "KATAKANA", "HALFWIDTH KATAKANA"): KANA,
    ("HANGUL", "HALFWIDTH HANGUL"): HANGUL,
    ("THAI", "LAO", "KHMER", "MYANMAR"): UNSPACED_LETTER,
}


def cached_table(name: str, make: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """A table that takes a second to derive from the Unicode database, kept on disk."""
    path = cache_folder() / f"{name}-{unicodedata.unidata_version}.npy"
    if not path.exists():
        np.save(content := io.BytesIO(), make())
        write_atomically(path, content.getvalue())
    return np.asarray(np.load(path, mmap_mode="r"))


@functools.cache
def character_table() -> U32:
    """`class << CLASS_SHIFT | folded code point`; folding is NFKC and lower case, one to one."""
    return cached_table("characters", _make_table)


def _make_table() -> U32:
    table = np.arange(CODE_POINTS, dtype=np.uint32) | np.uint32(GARBLED << CLASS_SHIFT)
    for point in range(CODE_POINTS):
        char = chr(point)
        category = unicodedata.category(char)
        if category not in ("Cn", "Co", "Cs"):
            folded = unicodedata.normalize("NFKC", char).lower()
            fold = ord(folded) if len(folded) == 1 else point
            table[point] = _classify(char, category) << CLASS_SHIFT | fold
    return table


def _classify(char: str, category: str) -> int:
    if char == "\n":
        return NEWLINE
    if char.isspace():
        return SPACE
    if char == "\ufffd" or category == "Cc":
        return GARBLED
    if category[0] == "L" or char == "〇":
        return _classify_letter(char, category)
    if category[0] == "M":
        # Variation selectors and keycaps belong to emoji, not to words.
        return SYMBOL if "\ufe00" <= char <= "\ufe0f" or category == "Me" else MARK
    if category[0] == "N":
        return DIGIT
    if char in _FULL_STOPS:
        return FULL_STOP
    if char in _OPERATORS or category == "Sm":
        return OPERATOR
    return PUNCTUATION if category[0] == "P" else SYMBOL


def _classify_letter(char: str, category: str) -> int:
    name = unicodedata.name(unicodedata.normalize("NFKC", char)[0], "")
    if name.startswith("LATIN"):
        return LATIN_UPPER if category == "Lu" else LATIN_LOWER
    script = next(
        (kind for names, kind in _SCRIPTS.items() if name.startswith(names)), OTHER_LETTER
    )
    if script != HAN:
        return script
    # GB2312 holds the everyday Simplified characters and Big5 the Traditional ones.
    simplified, traditional = (bool(char.encode(codec, "ignore")) for codec in ("gb2312", "big5"))
    return HAN if simplified == traditional else SIMPLIFIED if simplified else TRADITIONAL
