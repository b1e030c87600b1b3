"""Signals for gambling, adult and SEO spam. They score selling it, not writing about it."""

import numpy as np

from corpus_platform.core.compiled import I64
from corpus_platform.filtering.words import Measures
from corpus_platform.text.units import Units

# For each signal: phrases of the trade's own pitch, then words that reports on it share.
_LISTS = {
    "gambling_score": (
        """no deposit bonus, deposit bonus, welcome bonus, casino bonus, casino bonuses, free spins,
        wagering requirements, best online casino, best online casinos, real money slots,
        real money casino, play for real money, win real money, online slots, free slots, free bets,
        live dealer, slot gacor, situs judi, judi online, slot online, togel, agen bola,
        真人娱乐, 真人视讯, 真人荷官, 真人百家乐, 线上娱乐, 娱乐城, 娱乐平台注册, 注册送, 开户送,
        首存, 送彩金, 体验金, 返水, 现金网, 投注平台, 投注网, 博彩平台, 博彩官网, 备用网址,
        彩票平台, 彩票app, 彩票官网, 彩票计划, 时时彩, 分分彩, 幸运飞艇, 北京赛车, 极速赛车, 一肖,
        特码, 开奖直播, 棋牌官网, 棋牌app, 买球app, 买球平台, 体育app下载, 赌场网址, 赌场官网,
        真人娛樂, 娛樂城, 註冊送, 體驗金, 現金網, 線上博弈, 真人百家樂""",
        """casino, casinos, slots, roulette, blackjack, baccarat, poker, jackpot, sportsbook,
        betting, gambling, wager, payout,
        博彩, 赌场, 百家乐, 老虎机, 六合彩, 投注, 棋牌, 彩金, 盘口, 赔率, 下注, 开奖, 提款,
        賭場, 百家樂, 老虎機, 賠率, 開獎""",
    ),
    "adult_score": (
        """free porn, porn videos, porn video, porn tube, porn pics, hd porn, sex videos, sex cams,
        sex chat, sex dating, live sex, xxx videos, xxx video, cam girls, nude pics, escort girls,
        call girls, escort service, milf, milfs, blowjob, blowjobs, cumshot, creampie, gangbang,
        handjob, deepthroat, big tits, big cock, wet pussy, hentai, shemale,
        无码, 無碼, av在线, av線上, 成人视频, 成人影片, 成人电影, 色情视频在线, 黄色网址,
        鸡巴, 雞巴,
        一级毛片, 国产精品, 国产自拍, 久久精品, 一区二区三区, 巨乳, 爆乳, 口爆, 颜射, 肉棒, 骚逼,
        骚穴, 小穴, 淫水, 淫荡, 约炮, 約炮, 裸聊室, 上门服务小姐, 外送茶, 三级片在线""",
        """porn, porno, xxx, nude, naked, horny, pussy, cock, tits, anal, fucking, fucked, slut,
        erotic, escort, escorts, webcam, sexy, orgasm,
        色情, 情色, 做爱, 做愛, 人妻, 少妇, 少婦, 熟女, 偷拍, 高潮, 乱伦, 亂倫, 调教, 在线观看,
        抽插, 龟头, 口交""",
    ),
    "seo_spam_score": (
        """buy backlinks, buy followers, buy instagram followers, buy viagra, cheap viagra,
        generic viagra, viagra online, buy cialis, generic cialis, cialis online, no prescription,
        without prescription,
        online pharmacy, essay writing service, write my essay, buy essay, custom essay,
        payday loans online, no credit check, replica watches, replica handbags, cheap jerseys,
        wholesale jerseys, outlet online, keygen, crack download, free download full version,
        hack tool, male enhancement, make money fast,
        代开发票, 代開發票, 办理假证, 办证刻章, 论文代写, 论文代发, 代写论文, 代孕公司, 代孕价格,
        代孕多少钱, 包生男孩, 快速排名, 蜘蛛池, 刷单兼职, 信用卡套现, 无抵押贷款, 高仿手表,
        专科医院排名, 厂家直销,
        哪家好, 哪家强, 哪家专业, 私服发布网""",
        """viagra, cialis, levitra, payday, replica, cheap, cheapest, backlinks, coupon, torrent,
        代孕, 高仿, 私服, 多少钱, 生产厂家, 批发价格, 价格优惠, 欢迎来电, 欢迎咨询, 癫痫病,
        白癜风, 牛皮癣, 哪家医院, 最好的医院""",
    ),
}
_OWN_TERMS = [own.split(",") for lists in _LISTS.values() for own in lists]
TERMS = [term for own in _OWN_TERMS for term in own]
_LIST_NUMBERS = np.repeat(np.arange(len(_OWN_TERMS)), list(map(len, _OWN_TERMS)))
_COLUMNS, _IS_PITCH = _LIST_NUMBERS // 2, _LIST_NUMBERS % 2 == 0
_PITCH_WEIGHT, _USES_COUNTED, _SHORT_TEXT_UNITS = 3, 3, 400


def measure_spam(units: Units, docs: I64, terms: I64) -> Measures:
    """From each match's document and place in `TERMS`.

    Three uses of a term count at most, over the root of the length. One term alone scores 0.
    """
    pairs, uses = np.unique(docs * len(TERMS) + terms, return_counts=True)
    docs, terms = np.divmod(pairs, len(TERMS))

    def total(values: I64 | None) -> np.ndarray:
        sums = np.bincount(_COLUMNS[terms] * len(units) + docs, values, len(_LISTS) * len(units))
        return sums.reshape(len(_LISTS), len(units))

    counted = np.minimum(uses, _USES_COUNTED)
    pitch = _PITCH_WEIGHT * total(counted * _IS_PITCH[terms])
    # However much a report says of the subject, that alone never makes it spam.
    points = pitch + np.minimum(total(counted * ~_IS_PITCH[terms]), pitch)
    counts = total(None) >= 2
    length = np.sqrt(np.maximum(np.diff(units.offsets) / _SHORT_TEXT_UNITS, 1))
    return dict(zip(_LISTS, (points * counts / length).astype(np.float32), strict=True))
