"""Function words, which running text has and keyword lists lack."""

import functools

from corpus_platform.text.vocabulary import WordList

# Rare in other languages that use Latin letters, so they are evidence of English.
_ONLY_ENGLISH = """the of and that with this from have are not you your which were been their they
what would there about when it his her she has had be but or by can if how who its our these than
then them each many much does did into more should could""".split()
_ALSO_ELSEWHERE = "a an to in is for on was as at we he i will all so my no do me us".split()
_CHINESE = """的 了 是 在 和 与 與 及 或 也 就 都 而 但 不 没 沒 有 为 為 于 於 以 对
對 从 從 把 被 由 将 將 着 著 这 這 那 其 此 之 所 者 我 你 他 她 它 们 們 个 個 很
会 會 要 能 可 吗 嗎 呢 吧 等 中 后 後 时 時 则 則 曰 矣 乎 乃 何 若 因 又 到 得""".split()

ONLY_ENGLISH_WORDS = len(_ONLY_ENGLISH)


@functools.cache
def stop_words() -> WordList:
    """Numbered from 1: the words only English has, its other function words, then Chinese ones."""
    return WordList.of(" ".join(_ONLY_ENGLISH + _ALSO_ELSEWHERE + _CHINESE))
