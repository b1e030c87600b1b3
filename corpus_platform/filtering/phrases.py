"""Signals from stock phrases: C4's placeholders and notices, and their Chinese equals."""

import functools

import numpy as np

from corpus_platform.core.arrays import offsets_of
from corpus_platform.core.compiled import I64, U64, I64Matrix, kernel
from corpus_platform.filtering.words import Measures, ratio
from corpus_platform.text.units import Units, unit_hashes

_PHRASES = {
    "lorem_ipsum": "lorem ipsum",
    "javascript_mentions": "javascript",
    "policy_notices": """terms of use, terms of service, privacy policy, cookie policy,
        uses cookies, use cookies, use of cookies, all rights reserved,
        隐私政策, 隱私政策, 使用条款, 使用條款, 版权所有, 版權所有, 免责声明, 免責聲明""",
    "navigation_phrases": """click here, read more, learn more, skip to, sign up, sign in, log in,
        log out, add to cart, shopping cart, contact us, about us, follow us, share this,
        posted by, posted in, leave a comment, leave a reply, no comments, powered by, subscribe,
        back to top, next page, previous page, view all, free shipping, in stock, buy now,
        点击查看, 点击进入, 点击这里, 查看更多, 查看详情, 阅读全文,
        返回首页, 返回顶部, 上一篇, 下一篇, 上一页, 下一页,
        联系我们, 关于我们, 加入收藏, 设为首页, 网站地图,
        友情链接, 当前位置, 立即购买, 分享到, 相关推荐, 发表评论,
        點擊查看, 閱讀全文, 返回首頁, 上一頁, 下一頁, 聯絡我們, 關於我們, 網站地圖""",
}
_FILTER_BITS = 16


def measure_phrases(units: Units) -> Measures:
    counts = _count_phrases(units.hashes, units.offsets, *_index(), len(_PHRASES)).T
    found: Measures = dict(zip(_PHRASES, counts, strict=True))
    stock = found["policy_notices"] + found["navigation_phrases"]
    return found | {"boilerplate_ratio": ratio(stock, np.diff(units.offsets))}


@functools.cache
def _index() -> tuple[U64, U64, I64, I64]:
    entries = {
        tuple(unit_hashes(phrase).tolist()): column
        for column, phrases in enumerate(_PHRASES.values())
        for phrase in phrases.split(",")
    }
    # A slot holds a bit for each pair of units that starts a phrase; all bits for a lone unit.
    openings = np.zeros(1 << _FILTER_BITS, np.uint64)
    for first, *rest in entries:
        openings[first >> 64 - _FILTER_BITS] |= np.uint64(
            1 << (rest[0] >> 58) if rest else 2**64 - 1
        )
    words = np.array([word for phrase in entries for word in phrase], np.uint64)
    lengths = np.array([len(phrase) for phrase in entries])
    return openings, words, offsets_of(lengths), np.array(list(entries.values()), np.int64)


@kernel
def _count_phrases(
    hashes: U64, offsets: I64, openings: U64, words: U64, bounds: I64, columns: I64, width: int
) -> I64Matrix:
    counts = np.zeros((len(offsets) - 1, width), np.int64)
    for doc in range(len(counts)):
        text = hashes[offsets[doc] : offsets[doc + 1]]
        for at in range(len(text)):
            second = text[np.uint64(min(at + 1, len(text) - 1))] >> np.uint64(58)
            if not openings[text[at] >> np.uint64(64 - _FILTER_BITS)] >> second & np.uint64(1):
                continue
            for phrase in range(len(columns)):
                length, matched = bounds[phrase + 1] - bounds[phrase], 0
                while (
                    matched < min(length, len(text) - at)
                    and text[at + matched] == words[bounds[phrase] + matched]
                ):
                    matched += 1
                counts[doc, columns[phrase]] += matched == length
    return counts
