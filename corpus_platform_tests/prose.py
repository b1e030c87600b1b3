"""Seeded texts that read as prose to the rules, and resemble no other seed's."""

import random

_NOUNS = """river harbour teacher garden engine market village letter winter doctor bridge forest
kitchen painter station meadow library sailor orchard festival mountain workshop island council
farmer museum lantern journey window neighbour""".split()
_VERBS = """changed followed reached visited described repaired watched crossed praised measured
protected surprised joined remembered sheltered ignored""".split()
_ADJECTIVES = """quiet narrow ancient bright careful distant crowded gentle famous humble sudden
golden patient empty modern""".split()
_LINKS = ["because", "while", "although", "after", "and then", "but", "when", "before"]
_ZH_NOUNS = """河流 港口 老师 花园 机器 市场 村庄 书信 冬天 医生 桥梁 森林 厨房 画家 车站
草地 书店 船员 果园 节日 山峰 工厂 小岛 农民 学校 灯光 旅途 窗户 邻居 孩子""".split()
_ZH_VERBS = "改变 跟随 到达 访问 描写 修理 观察 穿过 称赞 测量 保护 影响 加入 想起 照顾".split()
_ZH_ADJECTIVES = "安静 狭窄 古老 明亮 细心 遥远 拥挤 温和 著名 朴素 突然 金色 耐心 空旷".split()
_ZH_LINKS = ["因为", "虽然", "后来", "于是", "但是", "同时", "而且", "不久"]


def english(seed, sentences=6):
    pick = random.Random(f"en{seed}").choice

    def clause():
        subject = f"{pick(['the', 'a', 'our', 'that', 'their'])} {pick(_ADJECTIVES)} {pick(_NOUNS)}"
        return f"{subject} {pick(_VERBS)} {pick(['the', 'this', 'her', 'each'])} {pick(_NOUNS)}"

    return " ".join(f"{clause().capitalize()} {pick(_LINKS)} {clause()}." for _ in range(sentences))


def chinese(seed, sentences=6):
    pick = random.Random(f"zh{seed}").choice

    def clause():
        return f"{pick(_ZH_ADJECTIVES)}的{pick(_ZH_NOUNS)}{pick(_ZH_VERBS)}了{pick(_ZH_NOUNS)}"

    return "".join(f"{clause()}，{pick(_ZH_LINKS)}{clause()}。" for _ in range(sentences))


def bilingual(count, start=0):
    return [(english, chinese)[seed % 2](seed) for seed in range(start, start + count)]


def unique_words(seed, count):
    rng = random.Random(seed)
    return [f"w{rng.randrange(10**9)}" for _ in range(count)]
