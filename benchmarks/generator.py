"""Seeded Chinese and English text of any size, with short, junk and copied documents among it."""

import functools
from compression import zstd
from itertools import islice

import numpy as np
import orjson
import pyarrow as pa

_COMMON = {
    "en": """the of and to a in is that for it was with as on be by are this from have not at or
    which but they an their has were we you all can more will one there been when would also about
    other some time people these than into after first new most only many over such where years
    between through because work could should those world both under while each before""".split(),
    "zh": """的 了 是 在 和 有 不 我 他 这 也 就 都 而 与 为 对 从 把 我们 一个 可以 没有 他们 这个
    自己 因为 所以 但是 如果 已经 时候 问题 工作 发展 进行 需要 通过 以及 其中 现在 认为 这些 社会
    生活 时间 开始 可能 还是 方面 情况 之后 不同 由于 重要 研究 地方 当时 关系 非常""".split(),
}
_MADE_WORDS, _TABLE_BITS, _BATCH_WORDS = 200_000, 22, 1 << 20
_FILE_DOCUMENTS = 50_000
# What may follow a word: nothing, a comma, the end of a sentence, the end of a paragraph.
_MARKS = {"en": [" ", ", ", ". ", ".\n"], "zh": ["", "，", "。", "。\n"]}
# A clause has this many words. These shares end in a comma and a full stop, the rest a paragraph.
_CLAUSE_WORDS, _MARK_SHARES = (4, 15), [0.5, 0.38]


def _made_words(rng, language):
    """Shortest first, since the common words of a language are short."""
    if language == "en":
        parts = (
            "b c d f g h l m n p r s t w th st pr tr ch sh gr pl br cl sp".split(),
            "a e i o u e a i o ea ou ai ee".split(),
            ["", "", "", *"n r t l s d m nd nt st ck ng".split()],
        )
        endings = ["", "", "", *"s ed ing er ly tion ment ness al ity able".split()]
        columns = [rng.choice(part, _MADE_WORDS) for _ in range(2) for part in parts]
        is_short = rng.random(_MADE_WORDS) < 0.3
        columns[3:] = [np.where(is_short, "", column) for column in columns[3:]]
        columns.append(rng.choice(endings, _MADE_WORDS))
    else:
        cells = ((row, cell) for row in range(0xB0, 0xD7) for cell in range(0xA1, 0xFF))
        letters = rng.permutation([bytes(cell).decode("gb2312") for cell in cells])
        weights = 1 / (np.arange(len(letters)) + 60)
        columns = [rng.choice(letters, _MADE_WORDS, p=weights / weights.sum()) for _ in range(3)]
        columns[2] = np.where(rng.random(_MADE_WORDS) < 0.25, columns[2], "")
    words = list(dict.fromkeys(map("".join, zip(*columns, strict=True))))
    noise = rng.normal(0, 2, len(words))
    return [words[n] for n in np.argsort(np.char.str_len(words) + noise, kind="stable")]


@functools.cache
def _lexicon(language):
    """Every word, then every word capitalised, then the marks; and a table to draw words from."""
    rng = np.random.default_rng(list(language.encode()))
    words = _COMMON[language] + _made_words(rng, language)
    shares = np.cumsum(1 / (np.arange(len(words)) + 2.7) ** 1.05)
    table = np.searchsorted(shares / shares[-1], np.linspace(0, 1, 1 << _TABLE_BITS, False))
    pieces = words + [word.capitalize() for word in words] + _MARKS[language]
    return pa.array(pieces, pa.large_string()), table.astype(np.int32), len(words)


def texts(rng, language, lengths):
    """Documents with these numbers of words, drawn by Zipf's law."""
    pieces, table, words = _lexicon(language)
    bounds = np.append(0, np.cumsum(lengths))
    ends = np.cumsum(rng.integers(*_CLAUSE_WORDS, bounds[-1] // _CLAUSE_WORDS[0] + 1))
    ends = ends[ends < bounds[-1]]
    after = np.zeros(bounds[-1], np.int32)
    after[ends] = 1 + np.searchsorted(np.cumsum(_MARK_SHARES), rng.random(len(ends)))
    after[bounds[1:] - 1] = 3
    drawn = table[rng.integers(0, len(table), bounds[-1])] + words * (np.roll(after, 1) >= 2)
    joined = pieces.take(np.column_stack([drawn, 2 * words + after]).ravel())
    _, offsets, data = joined.buffers()
    ends = np.frombuffer(offsets, np.int64)[2 * bounds]
    whole = pa.Array.from_buffers(joined.type, len(lengths), [None, pa.py_buffer(ends), data])
    return [text[:-1] for text in whole.to_pylist()]


def documents(count, words=60, seed=0, spread=0.6):
    """`words` is the median length, and `spread` the deviation of its logarithm.

    3% are copies, 2% near copies and 5% too short.
    """
    rng, text, size = np.random.default_rng(seed), "", max(2, _BATCH_WORDS // words // 2 * 2)
    for first in range(0, count, size):
        lucks = rng.random(min(size, count - first + 1))
        lengths = 40 + (rng.lognormal(0, spread, len(lucks)) * max(1, words - 40)).astype(int)
        lengths[lucks > 0.95] = 3
        fresh = [texts(rng, "zh", lengths[::2]), texts(rng, "en", lengths[1::2])]
        for number, luck in zip(range(first, count), lucks.tolist(), strict=False):
            if luck > 0.05 or not text:
                text = fresh[number % 2][(number - first) // 2]
            elif luck > 0.03:
                text += " 2024"
            yield {"id": str(number), "url": f"https://example.com/{seed}/{number}", "text": text}


def write_jsonl(path, records):
    with zstd.open(path, "wb", level=1) as file:
        for record in records:
            file.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))


def write_corpus(folder, count, words=60, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    stream = documents(count, words, seed)
    for file in range(-(-count // _FILE_DOCUMENTS)):
        write_jsonl(folder / f"{file:04d}.jsonl.zst", islice(stream, _FILE_DOCUMENTS))
    return str(folder)
