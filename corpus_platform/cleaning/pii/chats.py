"""Exports of private chats: messages that each carry a time and one of a few speakers."""

import re

MIN_MESSAGES = 4
_DAY = r"(?:\d{1,4}[-/.年]\d{1,2}[-/.月]\d{1,4}日?,? {1,2})"
_TIME = r"(?:[上下]午 ?)?\d{1,2}:\d\d(?::\d\d)?(?:\s?[AaPp][Mm])?"
_SPEAKER = r"[^\W\d][^\n:：<>()\[\]]{0,29}"
_MESSAGE = re.compile(
    # WhatsApp, Telegram and IRC; QQ; WeChat and Discord.
    rf"^(?:[\[(]?{_DAY}?{_TIME}[\])]?(?: -)? ?(?:({_SPEAKER})[:：]|<([^\s>]{{1,30}})>)"
    rf"|{_DAY}{_TIME} +({_SPEAKER})(?:[(<][^\n]{{1,40}}[)>])?$"
    rf"|({_SPEAKER}?)[ ,]{{1,3}}[\[(]?{_DAY}?{_TIME}[\])]?(?:[:：].*)?$)",
    re.MULTILINE,
)
_LOG_LEVEL = re.compile(r"INFO|DEBUG|WARN|ERROR|TRACE|FATAL|(?i:posted|updated|published)|发[表布]")


def is_chat_log(text: str, clock_times: int) -> bool:
    needed = max(MIN_MESSAGES, sum(map(bool, text.split("\n"))) / 5)
    if clock_times < needed:
        return False
    speakers = ["".join(names) for names in _MESSAGE.findall(text)]
    speakers = [name for name in speakers if not _LOG_LEVEL.search(name)]
    return len(speakers) >= needed and 2 <= len(set(speakers)) <= len(speakers) * 0.6
