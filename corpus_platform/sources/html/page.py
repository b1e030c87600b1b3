"""From HTML to a page's text, title and robots directives."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from corpus_platform.sources.html.outline import Block, Outline
from corpus_platform.sources.html.selection import main_blocks

_CELLS = ("td", "th")
# Resiliparse takes time in the square of the nesting, which only the count of tags bounds.
_MAX_FAST_TAGS = 8000
# It also takes time in the square of a tag's attributes.
_MAX_FAST_ATTRIBUTES = 1000
_CROWDED_TAG = re.compile(
    r"""[A-Za-z](?:[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s>]*+))?+)"""
    f"{{{_MAX_FAST_ATTRIBUTES}}}+",
    re.ASCII,
)
# For a stray end tag, lxml searches all open elements. This many steps take a few seconds.
_MAX_SEARCH_STEPS = 10**9


class Page(NamedTuple):
    text: str
    title: str | None
    robots: frozenset[str]
    """The directives of its robots meta tags, in lower case."""


def main_text(html: str, *, fast: bool) -> Page:
    if fast and _suits_resiliparse(html):
        return _by_resiliparse(html)
    outline = outline_of(html)
    text = "".join(_written(main_blocks(outline))).lstrip("\n")
    return Page(text, outline.title or None, _directives(outline.robots))


def outline_of(html: str) -> Outline:
    from lxml import etree

    outline = Outline(_MAX_SEARCH_STEPS // (1 + html.count("</")))
    if html.strip():
        parser = etree.HTMLParser(target=outline, encoding="utf-8", huge_tree=True)
        etree.fromstring(html.encode(errors="replace"), parser)
    return outline


def _written(blocks: list[Block]) -> Iterator[str]:
    """A blank line parts paragraphs. Lines, list items and table rows follow each other."""
    last = None
    for block in blocks:
        element = block.element
        are_alike = last and (last.tag == element.tag or {last.tag, element.tag} == {*_CELLS})
        if last is element or (are_alike and element.tag == "li"):
            yield "\n"
        elif last and are_alike and element.tag in _CELLS:
            yield " | " if last.parent is element.parent else "\n"
        else:
            yield "\n\n"
        if element.tag == "li" and last is not element:
            yield "- "
        yield f"```\n{block.text}\n```" if block.is_code else block.text
        last = element


def _suits_resiliparse(html: str) -> bool:
    tags = html.split("<", _MAX_FAST_TAGS + 1)[1:]
    long = [tag for tag in tags if len(tag) > _MAX_FAST_ATTRIBUTES]
    return len(tags) <= _MAX_FAST_TAGS and not any(map(_CROWDED_TAG.match, long))


def _by_resiliparse(html: str) -> Page:
    from resiliparse.extract.html2text import extract_plain_text
    from resiliparse.parse.html import HTMLTree

    tree = HTMLTree.parse(html)
    assert tree.document
    tags = tree.document.query_selector_all('meta[name="robots" i][content]')
    text = extract_plain_text(tree, main_content=True, alt_texts=False, list_bullets=False)
    robots = _directives([tag["content"] for tag in tags])
    return Page(text or extract_plain_text(tree), tree.title or None, robots)


def _directives(contents: list[str]) -> frozenset[str]:
    return frozenset(re.findall(r"[\w-]+", " ".join(contents).lower()))
