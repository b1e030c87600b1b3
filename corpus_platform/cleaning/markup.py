"""Stray HTML and Markdown in prose. Code spans, fenced blocks and formulas are left alone."""

import html
import re
from collections.abc import Callable
from html.entities import html5

# Every repeat is bounded or possessive, so time is linear in the text. A pattern that starts
# with plain characters is searched several times faster than one that starts with an assertion.
_PROTECTED = re.compile(
    r"(\n[ \t]{0,16}+(?:```|~~~)(?s:.*?)(?:\n[ \t]{0,16}+(?:```|~~~)|\Z)"
    r"|`[^`\n]{1,500}+`"
    r"|\$\$[^$]{1,5000}+\$\$"
    r"|\$(?![\s\d])[^$\n]{1,500}+\$"
    r"|\n(?: {4}|\t)[^\n]*+)"
)
_BLOCKS = frozenset(
    """address article aside blockquote body br caption center dd div dl dt figcaption figure footer
    form h1 h2 h3 h4 h5 h6 head header hr html li main nav ol p pre section table tbody tfoot thead
    title tr ul""".split()
)
# Without <s>, <sub> and <sup>: the first is a common token, and the others carry meaning.
_INLINE = frozenset(
    """a abbr b big button cite code em font i iframe img input ins label link mark meta noscript
    o:p option select small span strong td th tt u wbr""".split()
)
_TAG = re.compile(
    r"<(?P<close>/?)(?P<name>[A-Za-z][A-Za-z0-9:]{0,10}+)"
    r"""(?P<attributes>(?:\s{1,80}+[\w:-]{1,40}+(?:=(?:"[^"<]{0,2000}+"|'[^'<]{0,2000}+'"""
    r"|[^\s<>]{1,2000}+))?+){0,40}+)\s{0,80}+(?P<empty>/?)>"
)
_HIDDEN_START = re.compile(r"<(?:!--|(script|style)\b[^<>]{0,2000}+>)", re.IGNORECASE)
_DOCTYPE = re.compile(r"<!doctype html[^<>]{0,200}+>", re.IGNORECASE)
_ENTITY = re.compile(r"&(?:amp;){0,3}(#\d{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z]\w{1,30};)")
_PAGE_END = re.compile(r"</(?:html|body)>", re.IGNORECASE)
# In a text on this subject, tags are content.
_WEB_WORDS = "HTML html CSS css JSX XML DOM jQuery jquery".split()
_WEB_PROGRAMMING = [
    re.compile(rf"{word}(?<![./<A-Za-z-]{word})(?![A-Za-z>])") for word in _WEB_WORDS
]
_BREAK = "\ud800"  # No document holds a lone surrogate.
_BREAKS = re.compile(rf"{_BREAK}[ \t\r\n{_BREAK}]*+")
_MARKDOWN = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"!?\[([^\[\]\n]{0,300}+)\]\([^()\s]{1,2000}+(?: \"[^\"\n]{0,300}+\")?\)", r"\1"),
        (r"^(?:-{3,}+|\*{3,}+|_{3,}+|={3,}+)[ \t]*+$", ""),
        (r"^(?:#{1,6}|>{1,6})[ \t]++", ""),
        (r"(?<![A-Za-z0-9*])(\*{1,3}+)(?!\s)([^*\n]{1,500}+)(?<!\s)\1(?![A-Za-z0-9*])", r"\2"),
        (r"~~([^~\n]{1,500}+)~~", r"\1"),
    )
]


def outside_code(text: str, edit: Callable[[str], str]) -> str:
    parts = _PROTECTED.split(f"\n{text}")
    first = 0 if parts[0] else 1
    parts[first] = parts[first][1:]
    parts[::2] = map(edit, parts[::2])
    return "".join(parts)


def strip_html(text: str) -> str:
    """A tag goes only if it is plainly markup: a sentence about the <div> element keeps it."""
    if not (_TAG.search(text) or "<!" in text or _ENTITY.search(text)):
        return text
    # A page's indentation is layout, not a code block.
    is_page = re.match(r"\s*+<", text) and _PAGE_END.search(text)
    edited = _strip_markup(text) if is_page else outside_code(text, _strip_markup)
    if not is_page and _TAG.search(text) and any(word.search(edited) for word in _WEB_PROGRAMMING):
        return text
    return _BREAKS.sub(lambda run: "\n\n" if "\n\n" in run[0] else "\n", edited)


def _strip_markup(prose: str) -> str:
    prose = _DOCTYPE.sub("", _without_hidden(prose)).replace("&lt;br&gt;", "<br>")
    closed = {tag["name"].lower() for tag in _TAG.finditer(prose) if tag["close"]}

    def replace_tag(tag: re.Match[str]) -> str:
        name = tag["name"].lower()
        is_markup = (
            tag["close"]
            or tag["empty"]
            or "=" in tag["attributes"]
            or (not tag["attributes"] and (name in closed or name in ("br", "hr")))
        )
        if not is_markup or not (name in _BLOCKS or name in _INLINE):
            return tag[0]
        return _BREAK if name in _BLOCKS else " " if name in ("td", "th") else ""

    return _ENTITY.sub(_decode_entity, _TAG.sub(replace_tag, prose))


def _without_hidden(text: str) -> str:
    """Remove comments, scripts and styles with what they hold, if they are closed."""
    kept, position = [], 0
    unclosed: set[str] = set()
    for start in _HIDDEN_START.finditer(text):
        closer = f"</{start[1].lower()}>" if start[1] else "-->"
        if start.start() < position or closer in unclosed:
            continue
        if end := re.compile(closer, re.IGNORECASE).search(text, start.end()):
            kept.append(text[position : start.start()])
            position = end.end()
        else:
            unclosed.add(closer)
    return "".join([*kept, text[position:]])


def _decode_entity(entity: re.Match[str]) -> str:
    name = entity[1]
    return html.unescape(f"&{name}") if name[0] == "#" or name in html5 else entity[0]


def strip_markdown(text: str) -> str:
    def edit(prose: str) -> str:
        for pattern, replacement in _MARKDOWN:
            prose = pattern.sub(replacement, prose)
        return prose

    return outside_code(text, edit)
