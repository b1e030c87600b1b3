import fasttext
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpus_platform import CorpusError
from corpus_platform.core.arrays import TEXT
from corpus_platform.core.hashing import lottery
from corpus_platform.core.resources import Resource
from corpus_platform.quality.classifier import (
    DIMENSIONS,
    Classifier,
    features_of,
    first_embeddings,
    telling_features,
)
from corpus_platform.quality.excerpts import excerpts
from corpus_platform.quality.own_model import OwnModel
from corpus_platform_tests.prose import chinese, english
from corpus_platform_tests.spam import chinese_spam, english_spam

AWKWARD = ["", "第一行的河流\n第二行的赌场", "红包 </s> 安静的花园", chinese(999)]
TRAINING = [write(seed) for write in (chinese, chinese_spam) for seed in range(100)]


def features(texts):
    return features_of(pa.array(texts, TEXT))


@pytest.fixture(scope="module")
def classifier():
    return Classifier.train(features(TRAINING), ["good"] * 100 + ["bad"] * 100, 10**9)


def test_unsegmented_chinese_is_learnt_and_the_stored_model_scores_alike(classifier):
    new = features(
        [write(s, *n) for write, *n in ((chinese, 2), (chinese_spam,)) for s in range(200, 230)]
    )
    stored = Classifier.from_table(classifier.to_table())
    assert stored.classes == ["bad", "good"]
    assert (stored.chances(new)[:, 1] > 0.5).tolist() == [True] * 30 + [False] * 30
    assert (stored.chances(new) == classifier.chances(new)).all()


def test_from_the_same_start_the_fasttext_library_learns_the_same_chances(tmp_path):
    writers = (chinese, chinese_spam, english)
    examples = features([write(seed) for write in writers for seed in range(30)])
    labels = np.repeat([0, 1, 2], 30)
    ours = Classifier.train(examples, labels.tolist(), effort=10**9)

    def line(example):
        return " ".join(map(str, example.as_py()))

    order = np.argsort(lottery(np.arange(90, dtype=np.uint64), 0, "fasttext"))
    telling = telling_features(examples, labels, 1)
    lines = (f"__label__{labels[row]} {line(telling[row])}\n" for row in order)
    # One long epoch, since the library lengthens each by the number of given vectors.
    (tmp_path / "lines").write_text("".join(lines) * 25)
    start = zip([*ours.known[:-1], "</s>"], first_embeddings(ours.known).tolist(), strict=True)
    vectors = "".join(f"{word} {' '.join(map(str, vector))}\n" for word, vector in start)
    (tmp_path / "start").write_text(f"{len(ours.known)} {DIMENSIONS}\n{vectors}")
    options = {"dim": DIMENSIONS, "epoch": 1, "lr": 1, "lrUpdateRate": 1, "thread": 1, "verbose": 0}
    model = fasttext.train_supervised(
        str(tmp_path / "lines"), pretrainedVectors=str(tmp_path / "start"), **options
    )
    new = features([*AWKWARD, english(99), english_spam(99)])
    for example, chances in zip(new, ours.chances(new), strict=True):
        expected = sorted(zip(*model.predict(line(example), k=3), strict=True))
        assert chances == pytest.approx([chance for _, chance in expected], abs=1e-3)


def test_each_text_of_a_batch_scores_as_it_does_alone(classifier):
    together = classifier.chances(features(AWKWARD))[:, 1].tolist()
    assert together == [classifier.chances(features([text]))[0, 1] for text in AWKWARD]
    assert all(0 <= score <= 1 for score in together)


def test_a_users_own_model_scores_every_text_whole(tmp_path):
    lines = [
        f"__label__hq {english(n)} 河 流\n__label__cc {english_spam(n)} 赌 场\n" for n in range(40)
    ]
    (tmp_path / "lines.txt").write_text("".join(lines))
    model = fasttext.train_supervised(
        str(tmp_path / "lines.txt"), dim=4, epoch=40, lr=1, thread=1, verbose=0
    )
    model.save_model(str(tmp_path / "model.bin"))
    file = Resource.of(tmp_path / "model.bin")
    own = OwnModel(file, None, split_chinese=True)
    texts = [*AWKWARD, "河流", "赌场", f"the </s>\n{english_spam(99)}"]
    scores = own.score(pa.array(texts))
    assert scores.tolist() == [own.score(pa.array([text]))[0] for text in texts]
    assert 0 <= scores.min() <= scores.max() <= 1
    assert (scores[-3:] > 0.5).tolist() == [True, False, False]
    with pytest.raises(CorpusError, match=r"good_label.*one of: (hq, cc|cc, hq)"):
        OwnModel(file, "fine", split_chinese=True).score(pa.array(texts))


@given(st.lists(st.text(max_size=80), max_size=5), st.integers(12, 60))
def test_an_excerpt_is_valid_text_of_bounded_size_from_the_start_and_the_middle(texts, size):
    found = excerpts(pa.array(texts, TEXT), size)
    found.validate(full=True)
    for text, excerpt in zip(texts, found.to_pylist(), strict=True):
        head = text.encode()[: size * 2 // 3].decode(errors="ignore")
        if len(text.encode()) <= size:
            assert excerpt == text
        else:
            assert excerpt.startswith(head)
            assert excerpt[len(head) + 1 :] in text
            assert len(excerpt.encode()) <= size + 1


def test_features_are_distinct_within_a_document_and_independent_of_its_neighbours():
    first, second, again = features(["a b a b, a", "b a", "a b a b, a"]).to_pylist()
    assert first == again
    assert len(set(first)) == len(first)
    assert second == features(["b a"])[0].as_py()
