"""Valid text that no writer would write."""

import ast
import functools
import re

from corpus_platform.core.machine_code import PACKAGE
from corpus_platform_tests.prose import chinese, english

_EDGES = "\0\t\n\r \x7f\x80\xa0\u07ff\u0800\ud7ff\ue000\ufeff\ufffd\uffff\U00010000\U0010ffff"
_ODD = [
    *"ßİǅﬃ㍿ﷺ\u0301\u200d\u2028\u3000\u4e00\u9fa5\u9fa6𠮷あ한😀１Ａ。！…“.,;:'\"@#$%&<>\\/-_`{}",
    *(
        "\n\n",
        "\r\n",
        "    ",
        "```",
        "$$",
        "<p>",
        "&amp;",
        "&#",
        "Ã©",
        "ä¸­",
        "http://",
        "::",
        "9:41",
    ),
    *("13812345678", "4111 1111 1111 1111", "a@b.cn", "8.8.8.8", "12 Main St", "1", "42", "A", "a"),
]


@functools.cache
def _known_words():
    """Whatever the source looks for, it spells."""
    folders = ("cleaning", "filtering", "quality", "text")
    trees = (
        ast.parse(p.read_text()) for f in folders for p in sorted(PACKAGE.glob(f"{f}/**/*.py"))
    )
    strings = (
        node.value
        for tree in trees
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    )
    words = {word for text in strings for word in re.split(r"[\s|\ud800-\udfff]+", text)}
    return sorted(word for word in words if 0 < len(word) < 30)


def _character(rng):
    code = rng.randrange(rng.choice([0x80, 0x800, 0x3400, 0x10000, 0x20000, 0x110000]))
    return "?" if 0xD800 <= code < 0xE000 else chr(code)


def _piece(rng):
    match rng.randrange(8):
        case 0:
            return _character(rng)
        case 1:
            return rng.choice(_EDGES)
        case 2 | 3:
            return rng.choice(_known_words()) + rng.choice(["", " "])
        case 4:
            sentence = rng.choice([english, chinese])(rng.randrange(20), 1)
            return sentence[: rng.choice([None, rng.randrange(20)])]
    return rng.choice(_ODD)


def any_text(rng, longest_run=70_000):
    """Runs end on either side of a vector's width, and of what one and two bytes can count."""
    pieces = [_piece(rng) for _ in range(rng.choice([0, 1, 1, 2, 3, 8, 30, 200]))]
    if pieces and rng.random() < 0.3:
        run = "".join(pieces[: rng.randint(1, 3)])
        times = rng.choice([*[rng.randrange(70)] * 20, *[rng.randrange(250, 260)] * 5, longest_run])
        pieces.insert(rng.choice([0, len(pieces)]), (run * times)[: 3 * longest_run])
    return "".join(pieces)


def any_corpus(rng, size):
    """Enough of it is prose, with copies and shared passages, for every stage to have work."""
    texts = []
    for number in range(size):
        prose = rng.choice([english, chinese])
        own, earlier = prose(rng.random(), rng.choice([1, 6, 6, 30])), rng.choice(texts or [""])
        choices = [own, own, own + any_text(rng), any_text(rng), f"{prose(0)}\n{own}"]
        texts.append(rng.choice([*choices, earlier, earlier + _piece(rng)]) if number else own)
    return texts
