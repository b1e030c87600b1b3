"""Street addresses down to a house number. A city or a street alone is nobody's address."""

import re
from collections.abc import Iterator

from corpus_platform.cleaning.pii.anchors import (
    CLOSING_STREET_WORDS,
    FRENCH_STREET_WORDS,
    JOINED_STREET_WORDS,
    LOWER_CASE_STREET_WORDS,
    OPENING_STREET_WORDS,
    STREET_WORDS,
    VAGUE_STREET_WORDS,
)
from corpus_platform.cleaning.pii.settings import Kind, Span


def _capitalised(words: list[str]) -> str:
    return "|".join(form for word in words for form in (word.title(), word.upper()))


def _any(words: list[str]) -> str:
    return "|".join(map(re.escape, words))


_NAME = r"(?:[A-Z][A-Za-z'-]{0,20}+\.?|\d{1,3}(?:st|nd|rd|th|ST|ND|RD|TH))"
_UNIT = r"(?:(?i:apt|apartment|suite|ste|unit|room|floor|flat)\b\.? ?#?|# ?)[A-Z]?\d{1,5}[A-Z]?\b"
_TOWN = r"[A-Z][A-Za-z.'-]{1,20}+(?: [A-Z][A-Za-z.'-]{1,20}+){0,2}?"
_POSTCODE = r"(?:\d{5}(?:-\d{4})?|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}|[A-Z]\d[A-Z] ?\d[A-Z]\d)\b"
_BREAK = r"\.?(?:,? ?\n[ >]{0,8}+|, ?| )"
_STREET = re.compile(
    rf"(?<![\w$/-])(?<!\d[.,:])(?:(?:{_UNIT},? )?(?P<number>\d{{1,6}}(?:-\d{{1,4}}|[A-Za-z])?) "
    rf"(?:(?P<name>(?:{_NAME} ){{1,4}})(?:(?P<plain>{_capitalised(STREET_WORDS)})"
    rf"|{_capitalised(VAGUE_STREET_WORDS)})|Broadway"
    rf"|(?P<lower>(?:[a-z]{{3,20}}+ ){{1,2}}(?:{'|'.join(LOWER_CASE_STREET_WORDS)}))"
    rf"|(?:{_NAME} ){{1,3}}(?={_UNIT}))"
    r"|(?P<box>(?i:p\.? ?o\.? box) \d{1,6}))(?![\w'-])"
    r"(?:\.?,? (?:[NS][EW]|[NS]\.[EW]\.)(?!\w))?"
    rf"(?P<unit>(?:{_BREAK})?{_UNIT})?"
    rf"(?P<town>{_BREAK}(?:{_TOWN},? ){{1,2}}{_POSTCODE})?",
    re.ASCII,
)
_AT = re.compile(r"(?i:\b(?:at|address(?: is)?:?|to|lives? [io]n)\s+)\Z")
_TOWN_FOLLOWS = re.compile(r"\.?(?:,| in) [A-Z][a-z]")
_PLAIN_IN_CONTEXT = re.compile(r".* St\b(?!\.? [A-Z]).{0,4}|\d{3,} .* Drive\b.{0,4}", re.DOTALL)
_YEAR = re.compile(r"(?:1[89]|20)\d\d")
_NOT_STREET = re.compile(
    r"(?i:\b(?:wall|sesame|supreme|district|circuit|the|and|for|per|from|down|across|along|with"
    r"|new|other|more|million|years?|miles?|minutes?|[gt]b|hard|flash"
    r"|[ap]\.?m)\b)|\bS\. Ct|\bU\.S\."
)

_CAPITALISED = r"[A-ZÀ-ÖØ-ÞĀ-Ž][A-Za-zÀ-ÖØ-öø-ɏ'’-]{1,30}"
_PARTICLES = r"(?:(?:d[aeiou]s?|del|dell[aeo]|degli|dei|l[ae]s?|los|[ey]) |[dl]['’]|dell['’]){0,2}"
_NO_YEAR = rf"(?!{_YEAR.pattern}\b)"
_FOREIGN_NAME = rf"(?:{_PARTICLES}{_CAPITALISED}+ ){{0,3}}{_PARTICLES}{_CAPITALISED}+"
_FOREIGN_TAIL = (
    rf"(?:{_BREAK}{_UNIT})?(?:{_BREAK}(?:[A-Z]{{1,2}}-)?"
    rf"(?:\d{{4,5}}(?:-\d{{3}}| [A-Z]{{2}})?|\d\d-\d{{3}}|\d{{3}} \d\d) {_CAPITALISED}+)?"
)
_ABROAD = re.compile(
    rf"(?<![A-Za-zÀ-ɏ])(?:(?:{_CAPITALISED}?(?:{_any(JOINED_STREET_WORDS)})(?<!rigade)(?<!enegade)(?<!arantie)"
    rf"|{_CAPITALISED}+[ -](?:{_any(CLOSING_STREET_WORDS)})"
    rf"|(?:{_any(OPENING_STREET_WORDS)}) {_FOREIGN_NAME},?)"
    rf" {_NO_YEAR}\d{{1,4}}(?:[-/]\d{{1,3}}|[A-Za-z])?(?![\w%]|[.,:]\d)"
    rf"(?P<tail>{_FOREIGN_TAIL})"
    # The United States' forces have their own form.
    rf"|(?:(?:(?:PSC|CMR|Unit) \d{{1,5}},? Box \d{{1,5}}|US(?:S|NS|CGC) {_TOWN}){_BREAK})?"
    r"[ADF]PO A[AEP] \d{5})",
    re.ASCII,
)
_FRENCH = re.compile(
    rf"(?<![\w.-]){_NO_YEAR}\d{{1,4}},? (?i:{_any(FRENCH_STREET_WORDS)}) {_FOREIGN_NAME}"
    + _FOREIGN_TAIL,
    re.ASCII,
)

# Chinese has no spaces, so a name reaches left until a character that is seldom in one.
_HAN = r"(?:(?![在于於到至是为為的了住往从從与與及或址位处把被将向对由即系给寄去该其])[一-鿿])"
_AREA = r"(?:省|自治区|自治州|市|区|區|县|縣|镇|鎮|乡|鄉|街道|村)"
_PROVINCES = "黑龙江省|内蒙古(?:自治区)?|(?:广西壮族|宁夏回族|新疆维吾尔)自治区"
_COUNT = r"(?:[0-9]{1,5}(?:[-之][0-9]{1,4})?|[一二三四五六七八九十百零〇]{1,5})"
_PARTS = "号楼|號樓|号院|单元|單元|[号號栋棟幢座楼樓层層室弄巷组]"
_PART = rf"(?: ?[A-Z]?{_COUNT} ?(?:{_PARTS})|[A-Z][座栋棟])"
_BUILDING = r"(?:小区|小區|花园|花園|公寓|大厦|大廈|苑|家园)"
_HOUSE = re.compile(
    rf"(?:(?:{_PROVINCES}|{_HAN}{{2}}{_AREA})(?:{_HAN}{{1,7}}?{_AREA}){{0,4}}{_HAN}{{0,8}}?"
    rf"|{_HAN}{{2,4}}?)"
    rf"(?:(?:(?<![铁鐵公线線思套])路|街|(?<![知报報频頻轨赛跑通航隧国國省县縣県干道])道|巷|胡同|弄|村)"
    rf"[东南西北中]?(?:{_COUNT}?段)?"
    rf"(?: ?{_COUNT} ?[巷弄组]){{0,2}} ?[甲乙丙]?{_COUNT} ?[号號](?![线線文令门口])[楼樓院]?"
    rf"(?:{_HAN}{{1,8}}?{_BUILDING})?{_PART}{{0,5}}"
    rf"|{_BUILDING}{_PART}{{2,5}})(?:(?<=[元楼樓栋幢])[0-9]{{3,4}}(?![0-9年]))?"
)


def find_street(text: str, anchor: int, _: int) -> Iterator[Span]:
    for match in _STREET.finditer(text):
        if match.start() < anchor <= match.end() and _is_address(match):
            yield Kind.ADDRESS, *match.span()
    if text[max(anchor - 9, 0) : anchor].lower().endswith(tuple(FRENCH_STREET_WORDS)):
        for match in _FRENCH.finditer(text):
            if match.start() < anchor <= match.end():
                yield Kind.ADDRESS, *match.span()


def find_abroad(text: str, number: int, _: int) -> Iterator[Span]:
    for match in _ABROAD.finditer(text):
        # In English, `Via` mostly credits a source.
        is_credit = match[0].startswith("Via ") and not (
            match["tail"] or _AT.search(text, 0, match.start())
        )
        if match.start() < number < match.end() and not is_credit:
            yield Kind.ADDRESS, *match.span()


def _is_address(match: re.Match[str]) -> bool:
    if match["box"] or match["town"] or match["unit"]:
        return True
    if _NOT_STREET.search(match[0]):
        return False
    is_placed = _AT.search(match.string, 0, match.start())
    # St before a name is a saint, and a drive with a small number is a disk.
    is_plain = match["plain"] or _PLAIN_IN_CONTEXT.fullmatch(
        match.string, match.start(), match.end() + 4
    )
    if is_plain and not _YEAR.fullmatch(match["number"]):
        return True
    return bool(
        is_placed or (not match["lower"] and _TOWN_FOLLOWS.match(match.string, match.end()))
    )


def find_house(text: str, anchor: int, _: int) -> Iterator[Span]:
    if not re.match(r"[0-9A-Z 一二三四五六七八九十百〇]", text[anchor - 2]):
        return
    for match in _HOUSE.finditer(text):
        if match.start() < anchor <= match.end():
            yield Kind.ADDRESS, *match.span()
