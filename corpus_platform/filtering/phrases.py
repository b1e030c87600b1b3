"""Signals from stock phrases: C4's placeholders and notices, and their Chinese equals."""

import numpy as np

from corpus_platform.core.compiled import I64
from corpus_platform.filtering.words import Measures, ratio
from corpus_platform.text.units import Units

_LISTS = {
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
PHRASES = [phrase for own in _LISTS.values() for phrase in own.split(",")]
_COLUMNS = np.repeat(np.arange(len(_LISTS)), [own.count(",") + 1 for own in _LISTS.values()])


def measure_phrases(units: Units, docs: I64, phrases: I64) -> Measures:
    """From each match's document and place in `PHRASES`."""
    found: Measures = {
        name: np.bincount(docs[_COLUMNS[phrases] == column], minlength=len(units))
        for column, name in enumerate(_LISTS)
    }
    stock = found["policy_notices"] + found["navigation_phrases"]
    return found | {"boilerplate_ratio": ratio(stock, np.diff(units.offsets))}
