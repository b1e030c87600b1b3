"""The compiled pass over all text. It finds the few places where a pattern is worth trying."""

import functools
import string
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from corpus_platform.core.compiled import I64, U8, U32, U64, I64Matrix, kernel, subroutine
from corpus_platform.text.utf8 import decode_at

# What an anchor may be.
EMAIL, NUMBER, IPV6, STREET, HOUSE, HANDLE, PASSWORD, TOKEN, PRIVATE_KEY, ABROAD = (
    1 << bit for bit in range(10)
)
# Words that make a short number, or a house number, after them worth a look.
_PHONE_CUE, _ROAD_CUE = 1 << 10, 1 << 11
_ALONE = EMAIL | HANDLE | PASSWORD | TOKEN | PRIVATE_KEY

# In much of Europe and Latin America the number follows the street. Its word for street ends the
# name, stands after it, or stands before it.
JOINED_STREET_WORDS = """straße strasse str. gasse weg platz allee straat laan gracht plein vej gade
    veien vegen stien gata gatan vägen katu kuja ntie braut vegur stræti""".split()
CLOSING_STREET_WORDS = "Straße Strasse Str. Gasse Weg Platz Allee".split()
OPENING_STREET_WORDS = """Rua Avenida Avda. Calle Carrer Paseo Via Viale Piazza Corso Rue Strada
    ul. ulica""".split()
FRENCH_STREET_WORDS = "rue avenue boulevard chemin impasse quai".split()

# Matched by their last eight bytes, in any case. `~` stands for a space.
_KEYWORDS = {
    EMAIL: "＠ %40 [at] (at) {at}",
    NUMBER: "０ １ ２ ３ ４ ５ ６ ７ ８ ９",
    HOUSE: "号 號 栋 棟 幢 室",
    HANDLE: "微信 薇信 v信 vx wx wechat weixin qq ＱＱ ｑｑ 扣扣",
    PASSWORD: "password passwd pwd _pass secret token _key -key apikey accesskey 密码 密碼 密钥",
    TOKEN: """akia akid ltai aiza ghp_ gho_ ghs_ ghu_ github_pat_ glpat- xoxb- xoxp- xoxa- sk-
        k_live_ hf_ npm_ eyj bearer~""",
    PRIVATE_KEY: "~key----- y~block-",
    _PHONE_CUE: """phone tel: tel. tel~ mobile cell fax call whatsapp hotline contact dial
        电话 電話 手机 手機 传真 傳真 热线 熱線 致电 致電 拨打 撥打 座机 联系 聯繫 聯絡""",
    _ROAD_CUE: "路 街 道 巷 弄 胡同 村 段 小区 小區 花园 花園 公寓 大厦 大廈 苑 家园",
}
STREET_WORDS = (
    "street avenue ave road rd boulevard blvd lane ln parkway pkwy crescent terrace".split()
)
# These also end the names of courts, saints, prizes and disks.
VAGUE_STREET_WORDS = """st drive dr court ct place pl way square sq circle cir highway hwy
    trail plaza close gardens grove alley loop pike broadway""".split()
LOWER_CASE_STREET_WORDS = ["street", "avenue", "boulevard", "blvd", "ave"]
_ANY_BYTE = 0xFFFFFFFF
_FOLDED = np.frombuffer(bytes(range(256)).lower(), np.uint8).astype(np.uint64)
_DIGIT, _LETTER, _HEX = 1, 2, 4
_WORD = _DIGIT | _LETTER
_TRAITS = np.zeros(256, np.uint8)
_TRAITS[list(string.digits.encode())] |= _DIGIT
_TRAITS[list(string.ascii_letters.encode())] |= _LETTER
_TRAITS[list(string.hexdigits.encode())] |= _HEX
_STOPS = f"{string.digits}@#".encode()


class Anchors(NamedTuple):
    """Positions count bytes in the batch."""

    kinds: I64
    docs: I64
    starts: I64
    ends: I64
    clock_times: I64
    """Per document, how many times of day such as 9:41 it holds."""


def find_anchors(data: U8, offsets: I64) -> Anchors:
    found, clock_times = _scan(data, offsets, *_tables())
    return Anchors(found[:, 0], found[:, 1], found[:, 2], found[:, 3], clock_times)


@functools.cache
def _tables() -> tuple[U32, I64, U64, U64, U64, U64, U64]:
    words = [
        (word.replace("~", " ").encode()[-8:], kind)
        for kind, listed in _KEYWORDS.items()
        for word in listed.split()
    ]
    words.sort(key=lambda pair: pair[0][-1])
    named = [*STREET_WORDS, *VAGUE_STREET_WORDS, "apt", "suite"]
    streets = {*map(str.title, named + FRENCH_STREET_WORDS), *LOWER_CASE_STREET_WORDS}
    streets |= set(FRENCH_STREET_WORDS)
    before = [*JOINED_STREET_WORDS, *CLOSING_STREET_WORDS, *OPENING_STREET_WORDS]
    before += ["PO AA", "PO AE", "PO AP"]
    return (
        _gate([word for word, _ in words]),
        np.searchsorted([word[-1] for word, _ in words], np.arange(257)),
        np.array([int.from_bytes(word) for word, _ in words], np.uint64),
        np.array([(1 << 8 * len(word)) - 1 for word, _ in words], np.uint64),
        np.array([kind for _, kind in words], np.uint64),
        np.array([int.from_bytes(word.encode()[-8:]) for word in sorted(streets)], np.uint64),
        np.array([int.from_bytes(word.lower().encode()[-4:]) for word in before], np.uint64),
    )


def _gate(words: list[bytes]) -> U32:
    """By the last two bytes of a word or a stop, a bit for the low five of the byte before them."""
    gate = np.zeros((256, 256), np.uint32)
    gate[list(_STOPS)] = _ANY_BYTE
    for word in words:
        before = 1 << (word[-3] & 31) if len(word) > 2 else _ANY_BYTE
        for last, last_but_one in product(*zip(word[:-3:-1], word.upper()[:-3:-1], strict=True)):
            gate[last, last_but_one] |= before
    return gate.ravel()


@kernel
def _scan(
    data: U8,
    offsets: I64,
    gate: U32,
    by_last_byte: I64,
    words: U64,
    masks: U64,
    kinds: U64,
    streets: U64,
    streets_before: U64,
) -> tuple[I64Matrix, I64]:
    found = [(0, 0, 0, 0)]  # Gives the list its type.
    clock_times = np.zeros(len(offsets) - 1, np.int64)
    for doc in range(len(clock_times)):
        base = offsets[doc]
        text = data[base : offsets[doc + 1]]
        at = number_end = 0
        phone_cue = road_cue = -1000
        while True:
            at = _next_stop(text, at + 1, gate)
            if at > len(text):
                break
            seen = np.uint64(0)
            last = _FOLDED[text[at - 1]]
            if by_last_byte[last] < by_last_byte[last + np.uint64(1)]:
                recent = _last_bytes(text, at)
                for word in range(by_last_byte[last], by_last_byte[last + np.uint64(1)]):
                    seen |= kinds[word] * np.uint64(recent & masks[word] == words[word])
            kind: Any = np.int64(seen)
            phone_cue = at if kind & _PHONE_CUE else phone_cue
            road_cue = at if kind & _ROAD_CUE else road_cue
            if text[at - 1] == ord("@") and 1 < at < len(text):
                # After a space, an @ opens a handle or a decorator.
                kind |= EMAIL * (text[at - 2] > ord(" ") or text[at] == ord(" "))
            if text[at - 1] == ord("#") and 1 < at < len(text):
                is_inside = _TRAITS[text[at - 2]] & _WORD and _TRAITS[text[at]] & _WORD
                kind |= EMAIL if is_inside else 0
            alone = kind & (_ALONE | HOUSE * (at - road_cue <= 30))
            if alone:
                found.append((alone & -alone, doc, base + at, base + at))
            if at <= number_end or not (kind & NUMBER or _TRAITS[text[at - 1]] & _DIGIT):
                continue
            start = at - 3 if kind & NUMBER else at - 1
            number_end, digits, dots, marks = _read_number(text, start)
            is_decimal = dots == 1 and not marks
            has_cue = start - phone_cue <= 40 or (start > 0 and text[start - 1] == ord("+"))
            is_hour = _is_hour(text, number_end)
            clock_times[doc] += is_hour
            is_long = digits >= (11 if is_hour else 7 if has_cue else 9)
            if dots >= 3 or (is_long and not is_decimal):
                found.append((NUMBER, doc, base + start, base + number_end))
            if _opens_ipv6(text, start):
                found.append((IPV6, doc, base + start, base + start))
            if _follows_street(text, start, streets_before):
                found.append((ABROAD, doc, base + start, base + start))
            street = _street_end(text, start, number_end, streets)
            if street:
                found.append((STREET, doc, base + street, base + street))
    return np.asarray(found)[1:], clock_times


@subroutine
def _next_stop(text: U8, end: int, gate: U32) -> int:
    """From `end` on, where a digit, `@`, `#` or likely keyword ends. The first two bytes pass."""
    while 3 <= end <= len(text):
        pair = text[np.uint64(end - 2)] | np.uint32(text[np.uint64(end - 1)]) << 8
        if gate[np.uint64(pair)] >> (text[np.uint64(end - 3)] & 31) & 1:
            break
        end += 1
    return end


@subroutine
def _last_bytes(text: U8, end: int) -> Any:
    """Eight of them, in lower case."""
    recent = np.uint64(0)
    for at in range(end - 8, end):
        recent = recent << np.uint64(8) | _FOLDED[text[np.uint64(at)] if at >= 0 else 0]
    return recent


@subroutine
def _read_number(text: U8, at: int) -> tuple[int, int, int, int]:
    """Digits with up to three marks between them: the end, and the digits, dots and other marks."""
    end, digits, dots, marks, open_dots, open_marks = at, 0, 0, 0, 0, 0
    while at < len(text) and open_dots + open_marks <= 3:
        point, width = decode_at(text, at)
        at += width
        point -= 0xFEE0 if 0xFF01 <= point <= 0xFF5E else 0
        if ord("0") <= point <= ord("9"):
            end, digits, dots, marks = at, digits + 1, dots + open_dots, marks + open_marks
            open_dots = open_marks = 0
        elif point == ord("."):
            open_dots += 1
        elif point in (32, 40, 41, 45, 0xA0, 0x3000) or 0x2009 <= point <= 0x2014:
            open_marks += 1
        else:
            break
    return end, digits, dots, marks


@subroutine
def _is_hour(text: U8, end: int) -> bool:
    """Whether a number ends in the hour of a time. Dates before times are most long numbers."""
    return bool(
        end + 2 < len(text)
        and text[end] == ord(":")
        and _TRAITS[text[end + 1]] & _TRAITS[text[end + 2]] & _DIGIT
        and (end < 3 or not _TRAITS[text[end - 2]] & _TRAITS[text[end - 3]] & _DIGIT)
    )


@subroutine
def _opens_ipv6(text: U8, at: int) -> bool:
    """Public addresses start with a group from 2000 to 3fff."""
    return bool(
        at + 6 < len(text)
        and text[at + 4] == ord(":")
        and text[at] | 1 == ord("3")
        and _TRAITS[text[at + 1]] & _TRAITS[text[at + 2]] & _TRAITS[text[at + 3]] & _HEX
        and _TRAITS[text[at + 5]] & _HEX
    )


@subroutine
def _follows_street(text: U8, start: int, endings: U64) -> bool:
    """Whether a number follows a name, in which a word has one of these last four bytes."""
    if start < 2 or text[start - 1] != ord(" "):
        return False
    word = start - 1
    while word > max(start - 40, 0) and text[word - 1] > ord(" "):
        word -= 1
    has_capital = False
    for byte in text[word:start]:
        has_capital |= (ord("A") <= byte <= ord("Z")) | (0xC3 <= byte <= 0xC5)
    recent, found = np.uint64(0), False
    for byte in text[max(start - 40, 0) : start * has_capital]:
        if byte == ord(" "):
            for ending in endings:
                found |= (ending == recent) | (ending == recent & np.uint64(0xFFFFFF))
        recent = np.uint64(np.uint32(recent << np.uint64(8) | _FOLDED[byte]))
    return found


@subroutine
def _street_end(text: U8, start: int, at: int, streets: U64) -> int:
    """Where a word such as Street ends within five words of a number, or 0."""
    if start >= 4 and text[start - 2] | 32 == ord("x") and text[start - 4] | 32 == ord("b"):
        return at  # A post office box.
    word, words = np.uint64(0), 0
    for end in range(at, min(at + 64, len(text) + 1)):
        byte = text[end] if end < len(text) else np.uint8(0)
        if _TRAITS[byte] & _LETTER:
            word = word << np.uint64(8) | (_FOLDED[byte] if word else np.uint64(byte))
            continue
        if word:
            is_street = False
            for street in streets:
                is_street |= street == word
            if is_street:
                return end
            word, words = np.uint64(0), words + 1
        if words >= 5 or not (byte in (32, 39, 45, 46) or (byte == ord(",") and end == at)):
            break
    return 0
