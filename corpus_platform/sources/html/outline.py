"""One pass over a page's tags, giving its blocks of text and the elements that hold them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from corpus_platform.sources.html.hints import CONTENT, FURNITURE, NEUTRAL, is_unseen, role_of

_BLOCKS = frozenset(
    """address article aside blockquote body caption center dd details dialog div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main menu nav ol p pre
    section summary table tbody td tfoot th thead tr ul""".split()
)
_FURNITURE = frozenset("aside dialog figcaption footer header menu nav".split())
_WITHOUT_TEXT = frozenset(
    """audio button canvas datalist iframe noembed noframes noscript object rp rt script select
    style svg template textarea title video""".split()
)
_SPECIAL = _WITHOUT_TEXT | {"br", "code", "img", "math", "meta", "sub", "sup"}
_HIDDEN = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_FORMULA_IMAGE = re.compile(r"\b(?:tex|latex|math|mathtex|equation)\b")
_ORDINALS = ("st", "nd", "rd", "th", "TM")
# Each level of <code>, <sub> and <sup> copies the text within it.
_MAX_MARKS = 50
# What to do when an element ends.
_NOTHING, _END_BLOCK, _END_ASIDE, _END_CODE, _END_INDEX = range(5)


class TooDeepError(Exception):
    pass


@dataclass(slots=True, eq=False)
class Element:
    tag: str
    attributes: Mapping[str, str]
    parent: Element | None
    first: int
    """Its blocks are `blocks[first:end]`."""
    end: int = 0
    classes: str = ""
    role: int = NEUTRAL

    def close(self, end: int) -> None:
        """Most elements hold no text, and need no role."""
        self.end = end
        if end == self.first:
            return
        if attributes := self.attributes:
            self.classes = attributes.get("class", "")
            if "articleBody" in attributes.get("itemprop", ""):
                self.role = CONTENT
            elif self.tag not in ("body", "pre", "tr"):
                self.role = FURNITURE if is_unseen(self.classes) else _role(attributes)
        if self.tag in _FURNITURE:
            self.role = max(self.role, FURNITURE)


def _role(attributes: Mapping[str, str]) -> int:
    if "hidden" in attributes or ("style" in attributes and _HIDDEN.search(attributes["style"])):
        return FURNITURE
    classes = attributes.get("class", "")
    return role_of(f"{classes} {attributes['id']}" if "id" in attributes else classes)


@dataclass(slots=True)
class Block:
    """A paragraph, a line of one, a list item or a table cell."""

    text: str
    size: int
    """In bytes, by which a Chinese character weighs about what it says."""
    linked: int
    """Bytes within links and furniture."""
    element: Element
    is_code: bool


@dataclass(slots=True)
class _Skipped:
    """An element whose text is no part of the flow."""

    tag: str
    attributes: Mapping[str, str]
    depth: int = 1
    pieces: list[str] = field(default_factory=list)
    tex_from: int | None = None


class Outline:
    """A target for lxml's parser. It builds no tree."""

    def __init__(self, max_depth: int) -> None:
        self._max_depth = max_depth
        self.title: str | None = None
        self.robots: list[str] = []
        self.blocks: list[Block] = []
        self.elements = [Element("html", {}, None, 0)]
        """Parents come before their children."""
        self._open = self.elements[0]
        self._endings: list[int] = []
        self._pieces: list[str] = []
        self._marks: list[int] = []
        self._linked = self._asides = self._preformatted = 0
        self._skipped: _Skipped | None = None

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        skipped = self._skipped
        if (skipped.depth if skipped else len(self._endings)) > self._max_depth:
            raise TooDeepError
        if skipped:
            skipped.depth += 1
            if tag == "annotation" and "tex" in attributes.get("encoding", "").lower():
                skipped.tex_from = len(skipped.pieces)
            return
        if tag in _BLOCKS:
            self._start_block(tag, attributes)
        elif tag in _SPECIAL:
            self._start_special(tag, attributes)
        elif not attributes or self._preformatted:
            self._endings.append(_NOTHING)
        elif tag == "a" and "href" in attributes:
            self._start_aside()
        elif tag != "html" and is_unseen(attributes.get("class", "")):
            self._skipped = _Skipped(tag, attributes)
        elif tag == "span" and _role(attributes) >= FURNITURE:
            self._start_aside()
        else:
            self._endings.append(_NOTHING)

    def _start_aside(self) -> None:
        self._asides += 1
        self._endings.append(_END_ASIDE)

    def _start_block(self, tag: str, attributes: Mapping[str, str]) -> None:
        if self._preformatted:
            if self._pieces and not self._pieces[-1].endswith("\n"):
                self._pieces.append("\n")
            self._endings.append(_NOTHING)
            return
        if self._pieces:
            self._end_text()
        self._open = Element(tag, attributes, self._open, len(self.blocks))
        self._preformatted = tag == "pre"
        self.elements.append(self._open)
        self._endings.append(_END_BLOCK)

    def _start_special(self, tag: str, attributes: Mapping[str, str]) -> None:
        ending = _NOTHING
        if tag in _WITHOUT_TEXT or tag == "math":
            self._skipped = _Skipped(tag, attributes)
            return
        if tag == "meta":
            if attributes.get("name", "").strip().lower() == "robots":
                self.robots.append(attributes.get("content", ""))
        elif self._preformatted:
            self._pieces += ["\n"] if tag == "br" else []
        elif tag == "br":
            self._end_text()
        elif tag == "img":
            # Wikipedia's fallback image repeats the <math> before it.
            classes = attributes["class"] if attributes and "class" in attributes else ""
            if classes and _FORMULA_IMAGE.search(classes) and "fallback" not in classes:
                self._add_formula(attributes.get("alt", ""), is_display=False)
        elif len(self._marks) < _MAX_MARKS:
            self._marks.append(len(self._pieces))
            ending = _END_CODE if tag == "code" else _END_INDEX
        self._endings.append(ending)

    def data(self, text: str) -> None:
        if self._skipped:
            self._skipped.pieces.append(text)
        elif self._pieces or self._preformatted or not text.isspace():
            self._pieces.append(text)
            # A link that spells its address is cited, not a way around the site.
            if self._asides and not self._preformatted and not text.startswith(("http", "www.")):
                self._linked += len(text.strip().encode())

    def end(self, tag: str) -> None:
        if skipped := self._skipped:
            skipped.depth -= 1
            if not skipped.depth:
                self._skipped = None
                self._end_skipped(skipped)
            return
        ending = self._endings.pop() if self._endings else _NOTHING
        if ending == _END_BLOCK:
            if self._pieces:
                self._end_text()
            self._preformatted = False
            self._open.close(len(self.blocks))
            self._open = self._open.parent or self._open
        elif ending == _END_ASIDE:
            self._asides -= 1
        elif ending:
            self._end_marked(tag, self._marks.pop())

    def close(self) -> Outline:
        self._end_text()
        element: Element | None = self._open
        while element:
            element.close(len(self.blocks))
            element = element.parent
        return self

    def _end_skipped(self, skipped: _Skipped) -> None:
        kind = skipped.attributes.get("type", "") if skipped.tag == "script" else ""
        if skipped.tag == "title":
            self.title = self.title or " ".join("".join(skipped.pieces).split())
        elif kind.startswith("math/tex"):
            self._add_formula("".join(skipped.pieces), is_display="display" in kind)
        elif skipped.tag == "math":
            # Without its TeX, a formula is its symbols in order.
            written = " ".join(skipped.pieces) if skipped.tex_from is None else ""
            tex = "" if written else "".join(skipped.pieces[skipped.tex_from :])
            source = tex or skipped.attributes.get("alttext") or written
            self._add_formula(source, is_display=skipped.attributes.get("display") == "block")

    def _add_formula(self, source: str, *, is_display: bool) -> None:
        if source := source.strip().strip("$"):
            self._pieces.append(f"$${source}$$" if is_display else f"${source}$")

    def _end_marked(self, tag: str, first: int) -> None:
        """Code goes between backticks, and 10<sup>3</sup> must not become 103."""
        text = "".join(self._pieces[first:])
        if tag == "code":
            marked = f"`{text}`" if text.strip() else text
        elif first and re.fullmatch(r"[-+−]?\w{1,12}[-+]?", text) and text not in _ORDINALS:
            marked = ("^" if tag == "sup" else "_") + (text if len(text) == 1 else f"{{{text}}}")
        else:
            return
        self._pieces[first:] = [marked] if marked else []

    def _end_text(self) -> None:
        text, is_code = "".join(self._pieces), bool(self._preformatted)
        text = text.strip("\r\n").rstrip() if is_code else " ".join(text.split())
        if text:
            self.blocks.append(Block(text, len(text.encode()), self._linked, self._open, is_code))
        self._pieces.clear()
        self._linked = 0
