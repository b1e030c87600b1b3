"""Repair of text that was decoded with the wrong encoding, in English and in Chinese."""

import functools
import re

# GBK bytes shown as Latin-1: 中文 becomes ÖÐÎÄ.
_GBK_AS_LATIN = re.compile(
    r"[\xa1-\xf7](?<![\xa1-\xfeA-Za-z].)[\xa1-\xfe](?:[\xa1-\xf7][\xa1-\xfe])*+(?![\xa1-\xfe])"
)
# The middle of a long run of ASCII, which tells ftfy nothing and takes most of its time.
_PLAIN_MIDDLE = re.compile(r"([ -~]{12})([ -~]+)(?=[ -~]{12})")
_CHINESE = re.compile(r"[\u4e00-\u9fff\u3000-\u303f\uff00-\uffef\u2010-\u2027]+")
_MIN_CHARACTERS = 4
_TAIL = r"[\x80-\xbf\u0152-\u02dc\u2013-\u2122]"
# The lines that ftfy gets to see. It is slow, and it takes a lone ×“ in Chinese text for Hebrew.
_SUSPECT = re.compile(
    rf"[\x80-\xf4](?:(?<=[\x80-\x9f])|(?<=[\xc2-\xc5]){_TAIL}"
    rf"|(?<=[\xc6-\xdf]){_TAIL}[\xc6-\xdf]{_TAIL}|(?<=[\xe0-\xf4]){_TAIL}{{2}})"
)
_ANY_MISREADING = re.compile(r"[\x80-\xff](?:(?<=[\x80-\x9f])|(?<!\xa0)[\x80-\u2122])")


def utf8_continuations() -> set[str]:
    """What UTF-8's continuation bytes look like in Latin-1 and Windows-1252."""
    tails = bytes(range(0x80, 0xC0))
    return set(tails.decode("latin-1") + tails.decode("cp1252", "ignore"))


@functools.cache
def gbk_misreadings() -> frozenset[str]:
    """What the first two UTF-8 bytes of a Chinese character look like in GBK. All are rare."""
    leads = (0xE2, 0xE3, *range(0xE4, 0xEA), 0xEF)
    pairs = b"".join(bytes([lead, tail]) for lead in leads for tail in range(0x80, 0xC0))
    return frozenset(pairs.decode("gb18030"))


@functools.cache
def _run_read_as_gbk() -> re.Pattern[str]:
    """A whole run of characters beyond ASCII, which opens with a misreading."""
    return re.compile(rf"[{''.join(gbk_misreadings())}](?<![^\x00-\x7f].)[^\x00-\x7f]*")


def repair(text: str) -> str:
    lines = _run_read_as_gbk().sub(_from_utf8_as_gbk, text).split("\n")
    return "\n".join(line if line.isascii() else _repair_line(line) for line in lines)


def _repair_line(line: str) -> str:
    if not _ANY_MISREADING.search(line):
        return line
    if _SUSPECT.search(line):
        line = _by_ftfy(line)
    runs = _GBK_AS_LATIN.findall(line)
    if any(_is_common_chinese(run) for run in runs):
        line = _GBK_AS_LATIN.sub(lambda run: _read_as_gbk(run[0]), line)
    return line


def _by_ftfy(line: str) -> str:
    import ftfy

    middles = list[str]()

    def set_aside(run: re.Match[str]) -> str:
        middles.append(run[2])
        return f"{run[1]}\n"

    parts = ftfy.fix_encoding(_PLAIN_MIDDLE.sub(set_aside, line)).split("\n")
    return "".join(map(str.__add__, parts, [*middles, ""], strict=True))


def _from_utf8_as_gbk(run: re.Match[str]) -> str:
    """你好世界 shown as 浣犲ソ涓栫晫. Real Chinese in GBK is all but never valid UTF-8."""
    try:
        repaired = run[0].encode("gb18030").replace(b"\xa2\xe3", b"\x80").decode()
    except UnicodeError:
        return run[0]
    is_sure = len(repaired) >= _MIN_CHARACTERS and _CHINESE.fullmatch(repaired)
    return repaired if is_sure else run[0]


def _read_as_gbk(run: str) -> str:
    return run.encode("latin-1").decode("gb18030")


def _is_common_chinese(run: str) -> bool:
    """Russian in the wrong code page also decodes as GBK, but to rare characters."""
    common = [pair for pair in re.findall("..", run) if "\xb0" <= pair[0] <= "\xd7"]
    return len(set(common)) >= _MIN_CHARACTERS - 1 and len(common) >= 0.35 * len(run) >= 2.8
