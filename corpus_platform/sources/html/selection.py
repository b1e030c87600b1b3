"""Choosing a page's main blocks: find where its prose is densest, widen that, and prune it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate

from corpus_platform.sources.html.hints import COMMENTS, CONTENT, FURNITURE
from corpus_platform.sources.html.outline import Block, Element, Outline

_SENTENCE_MARK = re.compile(r"[，。！？；、]|[.!?,;][\"”’')]?(?: |$)")
_NOTICE = re.compile(
    r"[(（【\[]?(?:责任?编辑?|責任編輯|转载请注明|免责声明|版权声明|上一篇|下一篇"
    r"|分享到|扫一?扫|©|Copyright )"
    r"|(?i:(?:advertisement|share this\b.*|related(?: \w+)?|read more|loading)\W*$)"
)
_TITLE_PARTS = re.compile(r"[_|·]| [-–—] ")
_HEADINGS = frozenset("h1 h2 h3 h4 h5 h6".split())
_PARAGRAPHS = _HEADINGS | {"p", "li", "pre", "blockquote", "dd", "dt"}
# A paragraph votes for the elements above it, less for each step up.
_VOTES = (1, 0.6, 0.3, 0.15)
_DISCOUNTS = {FURNITURE: 0.3, COMMENTS: 0.1}
_CONTENT_BONUS, _TEASER_DISCOUNT, _ABOVE_HEADLINE_DISCOUNT = 1.5, 0.15, 0.4
_ARTICLE_BONUS = 2.5  # For what shares an <article> with the headline.
_LABEL_BYTES, _TITLE_CHARS = 20, 500


class _Totals:
    """A figure per block, summed over any element at once."""

    def __init__(self, values: Iterable[float]) -> None:
        self.before = [0, *accumulate(values)]

    def __call__(self, element: Element) -> float:
        return self.before[element.end] - self.before[element.first]


def main_blocks(outline: Outline) -> list[Block]:
    blocks = outline.blocks
    elements = [element for element in outline.elements if element.end > element.first]
    prose = _without_teasers(elements, blocks, list(map(_prose_bytes, blocks)))
    headline = _headline(blocks, (outline.title or "")[:_TITLE_CHARS])
    if not (core := _densest(elements, blocks, prose, headline)):
        return blocks
    alike = _made_like(core, elements)
    is_furniture = _furniture(elements, alike, _Totals(prose))
    # What lies outside the parts already chosen, and is worth having.
    is_open = [not hidden for hidden in is_furniture]
    # Parts may lie inside each other.
    starts = accumulate((part.end for part in alike), max, initial=0)
    chosen = {
        n
        for part, start in zip(alike, starts, strict=False)
        for n in range(max(part.first, start), part.end)
    }
    for n in (*chosen, *range(min(headline or 0, core.first))):
        is_open[n] = False
    holder = _widened(
        core,
        sum(prose[n] for n in chosen),
        _Totals(size * free for size, free in zip(prose, is_open, strict=True)),
        _Totals(block.size * free for block, free in zip(blocks, is_open, strict=True)),
    )
    chosen.update(n for n in range(holder.first, holder.end) if is_open[n])
    chosen.update(
        n
        for n in range(min(chosen), max(chosen))
        if blocks[n].is_code or blocks[n].element.tag in _HEADINGS
    )
    kept = [blocks[n] for n in sorted(chosen) if not is_furniture[n] and n != headline]
    return _pruned(kept) or blocks[core.first : core.end]


def _prose_bytes(block: Block) -> float:
    if block.is_code:
        return block.size / 2
    own = block.size - block.linked
    if own * 2 < block.size:
        return 0
    size = max(own - _LABEL_BYTES, own / 4)
    if block.text.endswith(("...", "…", "…]")) or not _SENTENCE_MARK.search(block.text):
        return size / 3
    return size


def _without_teasers(
    elements: list[Element], blocks: list[Block], prose: list[float]
) -> list[float]:
    """A teaser is one of several like boxes, each with a long link and a paragraph."""
    links = _Totals(block.linked >= max(30, 0.8 * block.size) for block in blocks)
    paragraphs = _Totals(size > 60 for size in prose)
    boxes = [e for e in elements if e.end - e.first <= 8 and links(e) and 1 <= paragraphs(e) <= 2]
    counts = Counter((box.tag, box.classes, box.parent) for box in boxes)
    teasers = {
        n
        for box in boxes
        if counts[box.tag, box.classes, box.parent] >= 3
        for n in range(box.first, box.end)
    }
    return [size * _TEASER_DISCOUNT if n in teasers else size for n, size in enumerate(prose)]


def _headline(blocks: list[Block], title: str) -> int | None:
    """The block that says what the title does; an <h1> if there is a choice."""
    lead = _TITLE_PARTS.split(title)[0].strip()
    found = [
        (block.element.tag == "h1", not block.linked, block.size, -n)
        for n, block in enumerate(blocks)
        if block.text in title
        and (len(title) < 3 * len(block.text) or block.element.tag == "h1" or block.text == lead)
    ]
    return -max(found)[-1] if found else None


def _votes(blocks: list[Block], prose: list[float]) -> dict[Element, float]:
    votes: defaultdict[Element, float] = defaultdict(float)
    for block, size in zip(blocks, prose, strict=True):
        step, width, discount = 0, 0, 1.0
        for holder in _ancestors(block.element, 12 if size else 0):
            if holder.tag not in _PARAGRAPHS:
                # A wrapper around nothing more is no step up, and one around a paragraph hardly.
                if width < holder.end - holder.first:
                    size *= discount * (0.9 if width == 1 else 1)
                    step, width, discount = step + (width > 1), holder.end - holder.first, 1
                if step == len(_VOTES):
                    break
                votes[holder] += size * _VOTES[step]
            if holder.role >= FURNITURE:
                discount = _DISCOUNTS[holder.role] * (width <= 1)
    return votes


def _densest(
    elements: list[Element], blocks: list[Block], prose: list[float], headline: int | None
) -> Element | None:
    votes, total = _votes(blocks, prose), _Totals(prose)
    linked, sizes = _Totals(b.linked for b in blocks), _Totals(b.size for b in blocks)
    trust: dict[Element | None, float] = {None: 1}
    for element in elements:
        # Whatever its name, what holds the headline or all the prose is the page's frame.
        is_frame = total(element) > 0.9 * total.before[-1] or (
            headline is not None and element.first <= headline < element.end
        )
        own = 1 if is_frame else _DISCOUNTS.get(element.role, 1)
        trust[element] = min(trust[element.parent], own)

    above = _ancestors(blocks[headline].element, 8) if headline is not None else ()
    article = next((element for element in above if element.tag == "article"), None)

    def score(element: Element) -> float:
        value = votes[element] * trust[element] * (1 - linked(element) / sizes(element))
        if headline is not None and element.end <= headline:
            value *= _ABOVE_HEADLINE_DISCOUNT
        elif headline is not None:
            # An article starts soon after its headline.
            skipped = max(total.before[element.first] - total.before[headline + 1], 0)
            value /= 1 + min(skipped / 1000, 2)
        if article and article.first <= element.first and element.end <= article.end:
            value *= _ARTICLE_BONUS
        return value * (_CONTENT_BONUS if element.role == CONTENT else 1)

    return max(votes, key=score, default=None)


def _ancestors(element: Element | None, limit: int) -> Iterator[Element]:
    while element and limit:
        yield element
        element, limit = element.parent, limit - 1


def _made_like(core: Element, elements: list[Element]) -> list[Element]:
    """The core, and the other sections of its article or posts of its thread."""
    wrappers = [e for e in _ancestors(core, 4) if (e.first, e.end) == (core.first, core.end)]
    if not (model := next((e for e in wrappers if e.classes), None)):
        return [core]

    def setting(element: Element) -> list[str]:
        return [element.tag for element in _ancestors(element, 32)]

    def parent_classes(element: Element) -> str:
        return element.parent.classes if element.parent else ""

    own = setting(model)
    return [
        element
        for element in elements
        if element.classes == model.classes
        and (setting(element) == own or parent_classes(element) == parent_classes(model) != "")
    ]


def _furniture(elements: list[Element], parts: list[Element], prose: _Totals) -> list[bool]:
    """By block. What holds a chosen part, or most of one, is no furniture whatever its name."""
    marked, marked_to = [False] * (len(prose.before) - 1), 0
    core = max(parts, key=prose)
    holders = {(holder.tag, holder.classes) for holder in _ancestors(core, len(elements))}
    suspects = [element for element in elements if element.role >= FURNITURE]
    held: defaultdict[tuple[str, str], float] = defaultdict(float)
    for element in suspects:
        if core.first <= element.first and element.end <= core.end:
            held[element.tag, element.classes] += prose(element)
    for element in suspects:
        first, end, kind = element.first, element.end, (element.tag, element.classes)
        if end <= marked_to or (first <= core.first and core.end <= end):
            continue
        if held[kind] <= 0.6 * prose(core) and not (element.classes and kind in holders):
            marked[first:end], marked_to = [True] * (end - first), end
    return marked


def _widened(core: Element, own: float, prose: _Totals, sizes: _Totals) -> Element:
    """Climb while that adds much prose and little else."""
    best = below = core
    steps = 0
    for holder in _ancestors(core, 16):
        steps += sizes(holder) > sizes(below)
        gain, below = prose(holder) - prose(best), holder
        if steps <= 3 and gain > 0.3 * own and gain > 0.6 * (sizes(holder) - sizes(best)):
            best, own = holder, own + gain
    return best


def _pruned(blocks: list[Block]) -> list[Block]:
    """Without links on their own, stock notices, and headings with nothing under them."""
    kept = [
        block
        for block in blocks
        if block.is_code
        or block.element.tag in ("td", "th")
        or (
            block.linked < 0.8 * block.size and not (block.size < 300 and _NOTICE.match(block.text))
        )
    ]
    while kept and kept[-1].element.tag in _HEADINGS:
        kept.pop()
    return kept
