"""What an element's class and id say of its role. These are the web's common words."""

import functools
import re

NEUTRAL, CONTENT, FURNITURE, COMMENTS = range(4)

_CONTENT = re.compile(
    r"(?:article|post|entry|story|news|blog|main|text|detail|rich|chapter|art)"
    r" ?(?:body|content|text|txt|cont|con)\b|zhengwen|markdown"
)
_FURNITURE_WORDS = frozenset(
    """action actions ad ads adv aside author authors avatar banner bio btn button buttons byline
    caption carousel consent cookie cookies copyright credit credits cta date dateline dialog
    disclaimer follow foot gallery header hot login masthead meta modal next overlay pager
    pagination player pop popover popular popup prev previous print qrcode rail search share side
    sidebar signature signup slideshow source statement tag tags teaser time timestamp toc toolbar
    tooltip trending widget""".split()
)
_FURNITURE_PARTS = re.compile(
    r"menu|footer|crumb|\b(?:nav|shar[ei]|social|related|recommend|recirc|rank|advert|sponsor|promo"
    r"|newsletter|subscri)"
)
_COMMENT_WORDS = frozenset("comment comments commentlist cmt disqus respond pinglun".split())
# `has-sidebar` and `tag-news` describe what holds them, and utility classes give its style.
_DESCRIPTION = re.compile(r"^(?:has|with|no|is|js|tag|category|format|status)[-_]|[:\[(]|--with")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_UNSEEN = re.compile(r"sr-only|screen-reader|visually-?hidden|katex-html|\bMathJax")


@functools.lru_cache(1 << 15)
def role_of(names: str) -> int:
    roles = set(map(_role_of_name, names[:500].split()))
    return CONTENT if CONTENT in roles and COMMENTS not in roles else max(roles, default=NEUTRAL)


@functools.lru_cache(1 << 15)
def _role_of_name(name: str) -> int:
    if _DESCRIPTION.search(name):
        return NEUTRAL
    phrase = " ".join(_WORD.findall(name)).lower()
    words = phrase.split()
    if not _COMMENT_WORDS.isdisjoint(words):
        return COMMENTS
    if not _FURNITURE_WORDS.isdisjoint(words) or _FURNITURE_PARTS.search(phrase):
        return FURNITURE
    return CONTENT if _CONTENT.search(phrase) else NEUTRAL


@functools.lru_cache(1 << 15)
def is_unseen(classes: str) -> bool:
    """Text for screen readers, and formulas as drawn: their source is kept instead."""
    return bool(_UNSEEN.search(classes))
