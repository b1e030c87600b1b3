"""From HTML to a page's text, title and robots directives."""

import re
from typing import NamedTuple


class Page(NamedTuple):
    text: str
    title: str | None
    robots: frozenset[str]
    """The directives of its robots meta tags, in lower case."""


def main_text(html: str, *, fast: bool) -> Page:
    from resiliparse.extract.html2text import extract_plain_text
    from resiliparse.parse.html import HTMLTree

    tree = HTMLTree.parse(html)
    assert tree.document
    tags = tree.document.query_selector_all('meta[name="robots" i][content]')
    robots = re.findall(r"[\w-]+", " ".join(tag["content"] for tag in tags).lower())
    text = extract_plain_text(tree, main_content=True, alt_texts=False, list_bullets=not fast)
    return Page(text or extract_plain_text(tree), tree.title or None, frozenset(robots))
