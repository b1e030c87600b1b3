"""Seeded texts that pass for prose by their shape, and are worthless."""

import random

from corpus_platform_tests.prose import chinese, english

_EN = "casino bonus jackpot cheap pills discount winner loans betting offer deal promo".split()
_ZH = "赌场 红包 优惠 返利 彩票 注册 送钱 秒到 代理 加盟 暴富 免费".split()


def shuffled(text, seed=0):
    """The same words, or Chinese characters, in no order."""
    gap = " " if " " in text else ""
    pieces = text.split() if gap else list(text)
    random.Random(seed).shuffle(pieces)
    return gap.join(pieces)


def english_spam(seed):
    pick = random.Random(seed).choice
    return " ".join(pick(_EN) if n % 4 == 2 else w for n, w in enumerate(english(seed).split()))


def chinese_spam(seed):
    pick = random.Random(seed).choice
    return "".join(pick(_ZH) + c if c in "的了" else c for c in chinese(seed))
