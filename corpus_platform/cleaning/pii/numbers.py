"""Phone, card, ID, account and IP numbers, told from the many numbers that resemble them.

A shape or a checksum proposes. A word before the number, such as "card" or 电话, confirms it.
Without one it must not read as arithmetic, an amount, a version or part of an identifier.
"""

import ipaddress
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from corpus_platform.cleaning.pii import checksums
from corpus_platform.cleaning.pii.settings import Kind, Span


def _pattern(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII | re.IGNORECASE)


def _whole(pattern: str) -> re.Pattern[str]:
    """Not a piece of a longer number."""
    return _pattern(rf"(?<!\d)(?<!\d[.-])(?:{pattern})(?![.-]?\d)")


def _words(listed: str, then: str = "") -> re.Pattern[str]:
    """For text in lower case. `~` stands for a space, and English words must be whole.

    Each choice starts with a plain character, which lets the search skip ahead.
    """
    choices = (
        rf"{word[0]}(?<![a-z].){word[1:]}(?![a-z])" if word[0].encode().isalpha() else word
        for word in listed.split()
    )
    return re.compile(f"(?:{'|'.join(choices)}){then}".replace("~", " "), re.ASCII)


def _cue(listed: str, gap: str) -> re.Pattern[str]:
    """One of the words, just before the number."""
    return _words(listed, rf"{gap}\Z")


_DATE = (
    r"(?:19|20)\d\d[-. ]{1,3}(?:0?[1-9]|1[0-2])[-. ]{1,3}[0-3]?\d"
    r"|[0-3]?\d[-.][0-3]?\d[-.](?:19|20)\d\d"
    r"|(?:1[5-9]|20)\d\d ?- ?(?:1[5-9]|20)\d\d"
)
_DATES = _pattern(rf"(?:(?:{_DATE})(?![.]?\d)[- .()]*+)++\d{{0,2}}")
_HAS_DATE = _pattern(rf"(?<![\d.-])(?:{_DATE})(?![.-]?\d)|(?<![\d.])\d+\.\d+(?![\d.])")
_NOT_DIGITS = re.compile(r"[^0-9Xx]+")
_EXTENSION = r"(?: ?(?:x|ext\.? ?|转|轉)\d{1,6})?"
_MOBILE = r"1(?:[38]\d|4[5-9]|[59][0-35-9]|6[2567]|7[0-8])"
_MOBILE_BEFORE = _pattern(rf"(?<![\d.]){_MOBILE}\d{{8}}(?:/|, ?)\Z")
_MOBILE_AFTER = _pattern(rf"(?:/|, ?){_MOBILE}\d{{8}}(?!\.?\d)")

_PHONE_WORDS = """phones?(?:number)? telephone cellphone mobile(?:phone)? tel ph mob cell fax
    whatsapp hotline call dial
    电话 電話 手机 手機 传真 傳真 热线 熱線 致电 致電 拨打 撥打 座机 联系方式 聯絡方式"""
_PHONE_LABEL = _cue(
    _PHONE_WORDS,
    r"(?:[\s:.#=\"'()\[\]_-]|no\b|number|is|me|us|at|on|号码|號碼|号|號|是|为|為){0,8}+",
)
_PHONE_CUE = _cue(
    f"""{_PHONE_WORDS} call(?:s|ed|ing) contact ring reach(?:ed)? text~(?:me|us|to) sms messages?
    answer(?:ing)? office desk my~number his~number her~number our~number your~number
    联系 聯繫 聯絡 咨询 諮詢 短信 微信 号码 號碼""",
    r"\D{0,24}",
)
_CARD_CUE = _cue(
    """cards?(?:number|no)? creditcard debitcard cc visa mastercard amex maestro unionpay
    卡 账号 帐号 賬號 帳號 账户""",
    r"\D{0,32}",
)
_ID_CUE = _cue("ssn social~security id~?card identity 身份证 身份證 身分證 证件", r"\D{0,16}")
_OTHER_LABEL = _cue(
    """is[bs]n(?:-?1[03])? doi ean upc imei order invoice tracking serial patent part model item sku
    case docket nos? id uid seed version timestamp grant cas pmid pp
    单号 單號 订单 訂單 编号 編號 书号 書號 刊号 条码 序列号 流水号 专利号 申请号 注册号 批号 型号
    货号 代码""",
    r"(?:[\s:.#=\"'-]|no\b|number|id|is|号|號|是|为){0,6}+",
)
_GLUED_BEFORE = _pattern(r"(?:(?<!\\)[a-z][-_]?|[_$€£¥￥^])\Z")
_DOI = _pattern(r"10\.\d{4,5}/\S*\Z")
_GLUED_AFTER = _pattern(r"[a-z_%]|,\d{3}(?!\d)")
_OPERATOR_BEFORE = _pattern(
    r"(?:(?:[\d)\]}]|\b[a-z]) ?[-+*/×÷^%=<>≈] ?| [-+*/×÷%=≈] |[\s(]-|\d, |[a-z][(/])\Z"
)
_OPEN_LIST = re.compile(r"[\[{][-\d\s,.]*\Z")
_OPERATOR_AFTER = _pattern(
    r" ?[-+*/×÷^=<>≈]{1,2} ?[-\d(]| ?(?:[元人次个個米吨股万亿]|美元|公里|bytes|km|dollars|times)"
)
_TABLE_ROW = _pattern(r"\d \0 \d|\d \d+ \d+ \0|\0 \d+ \d+ \d")
_MATHEMATICS = _words(
    r"""\\[a-z]{3} primes? factors? divi[ds]\w+ multipl\w+ remainder sum product digits? plus minus
    equals? calculate integers? root mod modulo return define answer
    等于 除以 乘以 质数 素数 整除 余数 计算 位数 答案 约数 因数"""
)
_IP_CUE = _cue(
    r"""ip\w* addr\w* host\w* server client ping ssh dns nameserver proxy gateway connect\w* from
    https? ftp login 地址 服务器 伺服器 主机 网关 来自 访问 登录""",
    r"[^\d\n]{0,16}",
)
_VERSION_BEFORE = _cue(
    r"""v ver version assemblyversion fileversion release build firmware update\w* upgrade\w*
    section sec chapter clause paragraph table figure ec oid rule chrome firefox edge? safari
    版本 固件 升级 更新 第 § == >=""",
    r"(?:[\s:.=\"'(/]|to|from|is|号|为|到|至){0,4}+",
)
_VERSION_AFTER = _pattern(r" ?[节節章条條款版]|[a-z_]|-[a-z]")


class _Match(NamedTuple):
    number: str
    before: str
    """In lower case, as is `after`."""
    after: str

    @property
    def digits(self) -> str:
        return _NOT_DIGITS.sub("", self.number)

    def stands_alone(self) -> bool:
        if _GLUED_BEFORE.search(self.before[-2:]) or _GLUED_AFTER.match(self.after):
            return False
        if _OTHER_LABEL.search(self.before[-24:]) or _DOI.search(self.before):
            return False
        if re.search(r"\d[-.)]", self.number):
            return True
        # Bare digits, or groups with spaces, may be any number or a row of a table.
        if " " in self.number and _TABLE_ROW.search(f"{self.before}\0{self.after}"):
            return False
        if _MATHEMATICS.search(f"{self.before} {self.after}"):
            return False
        if _OPERATOR_BEFORE.search(self.before, len(self.before) - 4):
            return False
        return not (_OPERATOR_AFTER.match(self.after) or _OPEN_LIST.search(self.before))


def _is_resident_id(found: _Match) -> bool:
    return checksums.is_resident_id(found.digits)


def _is_labelled_id(found: _Match) -> bool:
    return bool(_ID_CUE.search(found.before))


def _is_ssn(found: _Match) -> bool:
    return _is_labelled_id(found) or found.stands_alone()


def _is_card(found: _Match) -> bool:
    digits = found.digits
    if not 12 <= len(digits) <= 19 or not checksums.passes_luhn(digits):
        return False
    if _CARD_CUE.search(found.before):
        return True
    in_path = found.before.endswith(("/", "="))
    return checksums.has_card_issuer(digits) and not in_path and found.stands_alone()


def _is_phone(found: _Match) -> bool:
    if found.stands_alone() or _PHONE_LABEL.search(found.before):
        return True
    is_in_list = _MOBILE_BEFORE.search(found.before) or _MOBILE_AFTER.match(found.after)
    if is_in_list and not _MATHEMATICS.search(found.before):
        return True
    return _has_phone_cue(found) and not _GLUED_BEFORE.search(found.before[-2:])


def _has_phone_cue(found: _Match) -> bool:
    return bool(
        _PHONE_CUE.search(found.before)
        and not _OTHER_LABEL.search(found.before)
        and not _MATHEMATICS.search(found.before)
        and not _OPERATOR_AFTER.match(found.after)
    )


def _is_international(found: _Match) -> bool:
    digits = len(re.split(r"[xe转轉]", found.digits.lower())[0])
    if not 8 <= digits <= 20 or _HAS_DATE.search(found.number) or found.before.endswith("+"):
        return False
    is_sum = re.search(r"(?:[0-9)}]|\b[a-z])\Z", found.before[-2:])
    return not is_sum and (digits >= 10 or " " in found.number) and _is_phone(found)


def _is_national(found: _Match) -> bool:
    if not 10 <= len(found.digits) <= 12 or _HAS_DATE.search(found.number):
        return False
    # Pairs with spaces or dashes are more often a draw of numbers or a dump of bytes,
    # and two halves a range.
    return not re.fullmatch(r"\d\d(?:[ -]\d\d)+|\d{5}-\d{5}", found.number) and _is_phone(found)


def _is_phone_by_context(found: _Match) -> bool:
    digits = len(found.digits.lower().partition("x")[0])
    if not 7 <= digits <= 15 or _HAS_DATE.search(found.number) or _GLUED_AFTER.match(found.after):
        return False
    if _PHONE_LABEL.search(found.before):
        is_named = found.number.isdigit() and digits < 10 and found.before.split()[-1] == "call"
        return not is_named and not _OPERATOR_AFTER.match(found.after)
    labelled_after = re.match(r"[ (-]{1,2}(?:office|fax|mobile|cell|home)\b", found.after)
    return digits >= 10 and bool(labelled_after or _has_phone_cue(found)) and found.stands_alone()


def _is_public_ipv4(found: _Match) -> bool:
    if not _is_public(found.number) or _VERSION_AFTER.match(found.after):
        return False
    if _VERSION_BEFORE.search(found.before) or re.search(r"[A-Za-z]/\Z", found.before[-2:]):
        return False
    if _IP_CUE.search(found.before) or re.match(r":\d\d|/\d\d?\b", found.after):
        return True
    # Versions and section numbers count from small numbers; addresses spread evenly.
    octets = [int(octet) for octet in found.number.split(".")]
    is_glued = re.search(r"[A-Za-z][-_]?\Z", found.before[-2:])
    is_spread = octets[0] > 30 or sum(octet > 30 for octet in octets) >= 2 or set(octets) == {8}
    return is_spread and 0 not in octets[1::2] and not is_glued


def _is_public(text: str) -> bool:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return False
    return address.is_global and not address.is_multicast


_BIRTHDAY = r"\d\d(?:0[1-9]|1[0-2])[0-3]\d"
_RESIDENT_ID = rf"\d{{6}}[ -]?(?:19|20){_BIRTHDAY}[ -]?\d{{3}}[\dx]"
_SSN = r"(?<!\+)(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}"
_LONG_CARD = r"\d{4}([ -])(?:\d{4}\1){3}\d{1,3}"
_CARD = r"\d{12,19}|\d{4}([ -])(?:\d{4}\1\d{4}\1\d{1,4}|\d{6}\1\d{4,5})|\d{6} \d{13}"
_IPV4 = r"(?<!\d)(?<!\d\.)(?:\d{1,3}\.){3}\d{1,3}(?!\.?\d)"
_CHINESE_MOBILE = (
    rf"(?:(?:\((?:\+|00)?86\)|(?:\+|00)?86)[ -]?)?{_MOBILE}"
    r"(?:[ -]?\d{4}[ -]?\d{4}|[ -]\d{3}[ -]\d{5})"
)
_NORTH_AMERICAN = (
    r"(?:(?:\+|00)?1[-. ]?)?(?:\(\d{3}\)[ -]?|[2-9]\d\d(?:[. ]| ?- ?)|1\d\d[-.])"
    rf"\d{{3}}(?:[. ]| ?- ?)\d{{4}}{_EXTENSION}"
)
_INTERNATIONAL = (
    r"(?:\(\+[1-9]\d{0,2}\)|\+[1-9]\d{0,2}|00[1-9]\d{0,2}(?=[ -]))[-. ]?(?:\(\d{1,4}\)[-. ]?)?"
    rf"\d(?:[-. ]?\d){{5,11}}{_EXTENSION}"
)
# With a trunk prefix, as Chinese landlines and most of Europe's numbers are written.
_NATIONAL = r"(?:\(0[1-9]\d{0,3}\)[ -]?|0[1-9]\d{0,3}(?:[. ]| ?--? ?))\d{2,8}(?:[-. ]\d{2,6}){0,3}"
_ANY_PHONE = rf"\+?(?:\(\d{{1,5}}\)[-. ]?)?\d(?:[-. ]?\d){{4,14}}{_EXTENSION}"
# Each has the fewest digits that it needs, and a character that it must hold.
# An earlier shape has the first claim.
_SHAPES: list[tuple[Kind, int, str, re.Pattern[str], Callable[[_Match], bool]]] = [
    (Kind.ID_NUMBER, 17, "", _whole(_RESIDENT_ID), _is_resident_id),
    (Kind.ID_NUMBER, 15, "", _whole(rf"\d{{6}}{_BIRTHDAY}\d{{3}}"), _is_labelled_id),
    (Kind.CARD, 17, "", _whole(_LONG_CARD), _is_card),
    (Kind.CARD, 12, "", _whole(_CARD), _is_card),
    (Kind.PHONE, 11, "1", _whole(_CHINESE_MOBILE), _is_phone),
    (Kind.PHONE, 10, "", _whole(_NORTH_AMERICAN), _is_phone),
    (Kind.IP, 4, ".", _pattern(_IPV4), _is_public_ipv4),
    (Kind.PHONE, 8, "", _whole(_INTERNATIONAL), _is_international),
    (Kind.PHONE, 10, "0", _whole(_NATIONAL), _is_national),
    (Kind.ID_NUMBER, 9, "-", _whole(_SSN), _is_ssn),
    (Kind.PHONE, 7, "", _whole(_ANY_PHONE), _is_phone_by_context),
]
_IBAN = _pattern(
    r"(?<![a-z0-9])[a-z]{2}\d\d(?:[a-z0-9]{11,30}|(?: [a-z0-9]{4}){2,7}(?: \d{1,3})?)\b"
)
_TAIWAN_ID = re.compile(r"(?<![A-Za-z0-9])[A-Z][12][0-9]{8}(?![A-Za-z0-9])")
_IPV6 = _pattern(r"(?<!\w)(?<![\da-f]:)[\da-f]{4}(?::[\da-f]{0,4}){2,7}(?<!:)(?!\w)")
_CONTEXT = 48


def find_numbers(text: str, start: int, end: int) -> Iterator[Span]:
    """`text[start:end]` is digits, with spaces, dots, dashes and brackets between them."""
    run = text[start:end]
    if _DATES.fullmatch(run):
        return
    digits = len(run) if run.isdigit() else sum(map(str.isdigit, run))
    if text[max(start - 2, 0) : start].rstrip()[-1:].encode().isalpha():
        yield from _find_lettered(text, start)
    marked = text[max(start - 2, 0) : end]
    for kind, fewest, mark, shape, is_personal in _SHAPES:
        if digits < fewest or mark not in marked:
            continue
        for match in shape.finditer(text, max(start - 2, 0), end + 16):
            left, right = match.span()
            around = text[max(left - _CONTEXT, 0) : left], text[right : right + _CONTEXT]
            if left < end and is_personal(_Match(match[0], *map(str.lower, around))):
                yield kind, left, right
                if left <= start and right >= end:
                    return


def _find_lettered(text: str, start: int) -> Iterator[Span]:
    iban = _IBAN.search(text, max(start - 12, 0), start + 48)
    if iban and checksums.is_iban(iban[0].replace(" ", "")):
        yield Kind.IBAN, *iban.span()
    # One product code in ten of this shape would pass the checksum.
    card = _TAIWAN_ID.match(text, start - 1)
    if card and checksums.is_taiwan_id(card[0]) and _ID_CUE.search(text[: start - 1].lower()):
        yield Kind.ID_NUMBER, *card.span()


def find_ipv6(text: str, start: int, _: int) -> Iterator[Span]:
    if (match := _IPV6.match(text, start)) and _is_public(match[0]):
        yield Kind.IP, *match.span()
