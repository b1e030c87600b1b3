import math
import random
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pytest

from corpus_platform.core.arrays import TEXT
from corpus_platform.quality.metrics import roc_auc
from corpus_platform.quality.ngram import FoldedModel, NgramModel, Tokens, tokenize
from corpus_platform.text.units import split_units
from corpus_platform_tests.prose import chinese, english
from corpus_platform_tests.spam import shuffled


def units(texts):
    return split_units(pa.array(texts, TEXT))


def trained(texts):
    return FoldedModel.train(pa.chunked_array([texts], TEXT), 3)


def textbook_perplexity(stream, order, text):
    """Interpolated Kneser-Ney by its recursive definition, over a ring of tokens."""
    ring = stream[1 - order :] + stream
    counts = {order: Counter(tuple(ring[at : at + order]) for at in range(len(stream)))}
    for n in range(order - 1, 0, -1):
        counts[n] = Counter(gram[1:] for gram in counts[n + 1])
    followers = defaultdict(dict)
    for gram, count in (entry for level in counts.values() for entry in level.items()):
        followers[gram[:-1]][gram[-1]] = count

    def chance(context, token):
        lower = chance(context[1:], token) if context else 1 / (len(counts[1]) + 1)
        if not (seen := followers.get(context)):
            return lower
        of_counts = Counter(counts[len(context) + 1].values())
        once, twice = of_counts[1], of_counts[2]
        discount = once / (once + 2 * twice) if once and twice else 0.75
        own = max(seen.get(token, 0) - discount, 0)
        return (own + discount * len(seen) * lower) / sum(seen.values())

    contexts = (tuple(text[max(0, at - order + 1) : at]) for at in range(1, len(text)))
    logs = [math.log(chance(c, token)) for c, token in zip(contexts, text[1:], strict=True)]
    return math.exp(-sum(logs) / len(logs))


@pytest.mark.parametrize("order", [2, 3, 5])
def test_the_model_agrees_with_the_textbook_definition(order):
    draw = random.Random(order)
    words = [draw.getrandbits(64) for _ in range(40)]
    stream = draw.choices(words[:36], [1 / rank**2 for rank in range(1, 37)], k=900)
    # Known text, unknown words, the shortest text, and one longer than a chunk.
    texts = [stream[100:130], draw.choices(words, k=2500), words[:2], stream[200:500] + words * 8]
    tokens = Tokens(
        np.array([token for text in texts for token in text], np.uint64),
        np.cumsum([0, *map(len, texts)]),
        None,
    )
    found = NgramModel.train(np.array(stream, np.uint64), order).perplexity(tokens, np.arange(4))
    assert found == pytest.approx([textbook_perplexity(stream, order, t) for t in texts], rel=2e-3)


def test_tokens_ignore_case_width_and_which_number_but_not_punctuation():
    def values(text):
        return tokenize(units([text])).values.tolist()

    assert values("Take 12, 好吗？") == values("ｔａｋｅ 7， 好吗!")
    assert len({tuple(values(text)) for text in ("a b", "a, b", "a. b")}) == 3


@pytest.mark.parametrize("write", [english, chinese])
def test_held_out_text_is_told_from_its_shuffled_copy(write):
    model = FoldedModel.from_bytes(trained([write(seed) for seed in range(100)]).to_bytes())
    texts = [write(seed) for seed in range(100, 150)]
    values = model.perplexity(units([*texts, *map(shuffled, texts), "", "?!"]))
    assert roc_auc(-values[:100], np.arange(100) < 50) == 1
    assert np.isnan(values[100:]).all()


def test_a_reference_document_and_its_near_copy_gain_nothing_from_training():
    draw = random.Random(0)
    texts = [" ".join(f"w{draw.randrange(300)}" for _ in range(200)) for _ in range(160)]
    model = trained(texts[:80])
    seen, unseen, near = (
        np.median(model.perplexity(units(own)))
        for own in (texts[:80], texts[80:], [f"{text} and more" for text in texts[:80]])
    )
    assert seen == pytest.approx(unseen, rel=0.1)
    assert near == pytest.approx(unseen, rel=0.1)


def test_one_document_is_too_little_for_two_folds():
    assert trained([english(0, 100)]) is None
