"""The manual's pages, taken apart.

A comment above a fence changes what the tests do with it. `<!-- not run: why -->` has it parsed
only, and `<!-- printed -->` says that the commands before it print its lines. A block whose first
line is a comment with a file's name is that file.
"""

import re
import shlex
import textwrap
from dataclasses import dataclass

from corpus_platform_tests.workspace import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
NOT_RUN = "<!-- not run"

_BLOCK = re.compile(r"^(?: *(<!--.*-->)\n)? *```(\w*)\n((?s:.*?))^ *```$", re.MULTILINE)


@dataclass(frozen=True)
class Block:
    note: str
    language: str
    text: str

    @property
    def runs(self):
        return not self.note.startswith(NOT_RUN)

    @property
    def file(self):
        found = re.match(r"# (\w+\.(py|yaml))\b", self.text)
        return found and found[1]


def blocks(page):
    found = _BLOCK.findall(page.read_text())
    return [Block(note, language, textwrap.dedent(text)) for note, language, text in found]


def prose(page):
    return _BLOCK.sub("", page.read_text())


def spans(text):
    """What stands between backticks."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", text)]


def commands(script):
    """The words of each simple command, without the variables that it sets."""
    for line in re.findall(r"""(?:"[^"]*"|'[^']*'|\\\n|#.*|[^\n])+""", script):
        lexer = shlex.shlex(line.replace("\\\n", " "), posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = []
        for word in [*lexer, ";"]:
            if word in ("|", "&&", "||", ";", "&", ">", ">>"):
                yield from [words] if words else []
                words = []
            elif words or not re.match(r"\w+=", word):
                words.append(word)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}
