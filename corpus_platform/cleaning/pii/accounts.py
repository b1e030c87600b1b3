"""Email addresses, WeChat and QQ accounts, passwords and keys."""

import re
from collections.abc import Iterator

from corpus_platform.cleaning.pii.settings import Kind, Span

_WEBMAIL = r"(?=(?:gmail|yahoo|hotmail|outlook|qq|163|126|sina|foxmail)\.)"
_AT = re.compile(rf"@(?! )| ?@ ?{_WEBMAIL}|%40| ?[\[({{]at[\])}}] ?|#", re.ASCII | re.IGNORECASE)
# Chinese pages write `#` for `@`. In links and code, other things follow it.
_HOST_AFTER_HASH = re.compile(rf"{_WEBMAIL}.*|.*\.(?:com|cn|net|org|edu|gov)", re.IGNORECASE)
# Read backwards from the @, so that no other start is tried.
_MAILBOX = re.compile(r"[A-Za-z0-9À-ɏ_.+'-]{0,79}[A-Za-z0-9À-ɏ_]")
_HOST = re.compile(
    r"(?:[a-z0-9à-ɏ][a-z0-9à-ɏ-]{0,62}+(?:\.| ?[\[({]dot[\])}] ?)){1,6}?"
    # A sentence may follow a common ending without a space.
    r"(?:(?-i:(?:com|org|net|edu|gov|cn)(?=\.?[A-Z][a-z]))|[a-z]{2,24}+(?!\.[a-z]{2}|[\w-]*+\.com))",
    re.IGNORECASE,
)
# Images for dense screens, matrix products, and Git's shared account.
_NOT_EMAIL = re.compile(
    r".*\.(?:png|jpe?g|gif|svg|webp|js|css|html?|txt|json|service)|.*@(?:self|np|torch)\..*|git@.*",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^\s/:@]{0,64}+:([^\s/@]{1,100}+)\Z")

_WECHAT_ID = r"[A-Za-z][-_A-Za-z0-9]{5,27}+|[0-9]{6,11}+"
_HANDLE = re.compile(
    r"(?:(?<![a-z])qq|扣扣)(?:[ :=(\[【]|号码|號碼|[号號群是为為]|邮箱|id|number|is){0,6}+"
    r"(?P<qq>[1-9][0-9]{4,10}+)(?![a-z0-9@])"
    r"|(?:[微薇v]信|(?<![a-z])(?:vx|wx|wechat|weixin))"
    r"(?P<label>(?:[ :(\[【]|[号號是为為]|账号|帐号|联系|咨询"
    r"|(?:id|account|is|me|at)(?![\w-])){0,6}+)"
    rf"(?P<wechat>{_WECHAT_ID})(?![@(]|\.[a-z]|://)"
    r"|(?P<generated>wxid_[a-z0-9]{6,24}+)",
    re.IGNORECASE | re.ASCII,
)

_ASSIGNMENT = re.compile(
    r"""[\w-]{0,24}+["']?\]?(?P<sign> ?(?:=>|:=|=|:|是|为|為| is:?) ?|, ?(?=["']))"""
    r"""(?:(?P<quote>["'`])(?P<quoted>[^\s"'`]{4,200}+)(?P=quote)"""
    r"|(?P<bare>[\w!@#$%^*+/=~-]{4,200}+)(?![(\[)]|[.:][\w:]))",
    re.ASCII,
)
_PLACEHOLDER = re.compile(
    r"^[<{$%\[]|[{}]|^(.)\1*$|xxx|\*\*\*|\.\.\.|your|://|^\.{0,2}/"
    r"|^\D*(?:pass|pwd|secret|token|key|none|null|true|false|string|required|change_?me)\D*$"
    r"|^(?:test|dummy|example)$",
    re.IGNORECASE,
)
_TOKEN = re.compile(
    r"(?<![A-Za-z0-9])(?:AKIA[A-Z0-9]{16}|AKID[A-Za-z0-9]{32}|LTAI[A-Za-z0-9]{12,20}|AIza[\w-]{35}"
    r"|(?:gh[posu]|github_pat|[sr]k_live|hf|npm)_(?=[a-z_]*+[A-Z0-9])\w{24,}+"
    r"|(?:glpat|xox[bpa]|sk)-(?=[a-z-]*+[A-Z0-9])[\w-]{20,}+"
    r"|eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]*+"
    r"|(?<=Bearer )(?=[A-Za-z_.-]*+\d)[\w.~+/-]{20,}+=*+)",
    re.ASCII,
)
_KEY_HEADER = re.compile(r"-----BEGIN [A-Z ]{0,16}PRIVATE KEY(?: BLOCK)?-----")
# Lines of Base64, which code may have broken up with quotes and escapes.
_KEY_BODY = re.compile(
    r"""(?:[\s"'+,]|\\[rn]|[\w-]{1,20}+: [^\n\\]*+)*+"""
    r"""(?P<key>[A-Za-z0-9+/]{16,}+=*+(?:(?:[\s"'+,]|\\[rn])++[A-Za-z0-9+/=]{16,}+)*+"""
    r"""(?:(?:[\s"'+,]|\\[rn])++[A-Za-z0-9+/=]++(?=(?:[\s"'+,]|\\[rn])*+-----END))?)"""
)


def find_email(text: str, anchor: int, _: int) -> Iterator[Span]:
    near = _AT.finditer(text, max(anchor - 7, 0), anchor + 12)
    at = next((found for found in near if found.start() < anchor <= found.end()), None)
    if not at or not at.start():
        return
    if at[0] != "#" and "://" in text and (login := _URL_PASSWORD.search(text, 0, at.start())):
        if not _PLACEHOLDER.search(login[1]):
            yield Kind.SECRET, *login.span(1)
        return
    mailbox, host = _MAILBOX.match(text[at.start() - 1 :: -1]), _HOST.match(text, at.end())
    if not mailbox or not host:
        return
    start = at.start() - len(mailbox[0].partition("..")[0])
    # One letter before it is C#, F# or a note.
    is_mailbox = at.start() - start > 1 and text[start - 1 : start] != "/"
    if at[0] == "#" and not (is_mailbox and _HOST_AFTER_HASH.fullmatch(host[0])):
        return
    # In a string literal, the letter after a backslash is an escape.
    start += text[start - 1 : start + 1] in ("\\n", "\\t", "\\r")
    is_call = text.startswith("(", host.end()) and "." not in host[0][-4:]
    if start < at.start() and not is_call and not _NOT_EMAIL.fullmatch(text, start, host.end()):
        yield Kind.EMAIL, start, host.end()


def find_handle(text: str, anchor: int, _: int) -> Iterator[Span]:
    match = _HANDLE.search(text, max(anchor - 6, 0), anchor + 48)
    if not match or match.start() >= anchor:
        return
    if name := match["wechat"]:
        # 微信Windows版 and wxString name no account.
        label, invited = match["label"], "加" in text[max(anchor - 6, 0) : anchor]
        is_latin = match[0][:2].isascii()
        if is_latin and not label and not (invited or name.isdigit()):
            return
        if name.isalpha() and not (invited or re.search(r"[:号號]|(?i:id)", label)):
            return
    yield Kind.HANDLE, *match.span(str(match.lastgroup))


def find_password(text: str, anchor: int, _: int) -> Iterator[Span]:
    if not (match := _ASSIGNMENT.match(text, anchor)):
        return
    group = "quoted" if match["quote"] else "bare"
    value, name = match[group], text[max(anchor - 8, 0) : match.start("sign")].lower()
    if _PLACEHOLDER.search(value) or re.search(r"(?:file|path|url|name|field|type|id)\W*$", name):
        return
    has_digit = any(map(str.isdigit, value))
    if len(value) >= 16 and has_digit and not value.isdigit() and value.count("_") < 3:
        is_secret = True
    elif match["quote"] and len(value) >= 20 and re.search(r"api.?key|access|secret", name):
        is_secret = value.isalnum()
    elif not re.search(r"(?:pass(?:word|wd)?|pwd|密码|密碼|secret(?:_key)?)\W*$", name):
        is_secret = False
    elif match["quote"]:
        is_secret = value.isascii() and (has_digit or "," not in match["sign"])
    else:
        # After a spaced equals sign, a bare word is a variable.
        is_secret = has_digit and match["sign"] != " = "
    if is_secret:
        yield Kind.SECRET, *match.span(group)


def find_token(text: str, anchor: int, _: int) -> Iterator[Span]:
    for start in range(max(anchor - 11, 0), anchor + 1):
        if match := _TOKEN.match(text, start):
            yield Kind.SECRET, *match.span()
            return


def find_private_key(text: str, anchor: int, _: int) -> Iterator[Span]:
    header = _KEY_HEADER.search(text, 0, anchor + 5)
    if header and (body := _KEY_BODY.match(text, header.end())):
        yield Kind.SECRET, *body.span("key")
