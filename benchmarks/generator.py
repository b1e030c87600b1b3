"""Seeded Chinese and English text of any size, with short, junk and copied documents among it."""

import numpy as np
import orjson
import zstandard

_ENGLISH_STOPS = "the of and that with this from have are not which their in to a is for on".split()
_CHINESE_STOPS = list("的了是在和与也就都而不有为对从把这我他们")
_FILE_DOCUMENTS = 50_000


def _lexicon(rng, language):
    """Function words first, so that a Zipf draw makes them common."""
    if language == "en":
        syllables = [c + v for c in "bcdfghlmnprstvw" for v in "aeiou"]
        made = ["".join(rng.choice(syllables, rng.integers(2, 5))) for _ in range(30_000)]
        return np.array([f" {word}" for word in _ENGLISH_STOPS + made], object)
    common = [
        bytes([row, cell]).decode("gb2312")
        for row in range(0xB0, 0xD7)
        for cell in range(0xA1, 0xFF)
    ]
    return np.array(
        _CHINESE_STOPS + ["".join(rng.choice(common, 2)) for _ in range(30_000)], object
    )


def documents(count, words=60, seed=0):
    """`words` is the median length. 3% are copies, 2% near copies and 5% too short."""
    rng = np.random.default_rng(seed)
    lexicons = {language: _lexicon(rng, language) for language in ("en", "zh")}
    text = ""
    for number, (luck, scale) in enumerate(
        zip(rng.random(count), rng.lognormal(0, 0.6, count), strict=True)
    ):
        if luck > 0.05 or not text:
            language = "en" if number % 2 else "zh"
            length = 3 if luck > 0.95 else 24 + int(words * scale * 0.6)
            ranks = np.where(
                rng.random(length) < 0.35,
                rng.integers(0, 18, length),
                30_000 ** rng.random(length) + 17,
            )
            drawn = lexicons[language][ranks.astype(int)]
            drawn[11::12] += "." if language == "en" else "。"
            text = "".join(drawn).lstrip() + ("." if language == "en" else "。")
        elif luck > 0.03:
            text += " 2024"
        yield {"id": str(number), "url": f"https://example.com/{seed}/{number}", "text": text}


def write_corpus(folder, count, words=60, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    stream = documents(count, words, seed)
    for file in range(-(-count // _FILE_DOCUMENTS)):
        lines = (
            orjson.dumps(record) + b"\n"
            for _, record in zip(range(_FILE_DOCUMENTS), stream, strict=False)
        )
        (folder / f"{file:04d}.jsonl.zst").write_bytes(zstandard.compress(b"".join(lines), 1))
    return str(folder)
