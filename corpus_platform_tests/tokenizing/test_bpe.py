"""SentencePiece is the oracle."""

import pytest

from corpus_platform.tokenizing.model_file import parse_model
from corpus_platform.tokenizing.settings import TokenizerSettings
from corpus_platform.tokenizing.training import train_model, train_with_library
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.tokenizing.models import TRAINING_TEXTS


def pieces(model):
    return [(piece.piece, piece.score, piece.type) for piece in model.pieces]


@pytest.mark.parametrize(
    "given", [{}, {"digits": "whole", "special_tokens": ["[INST]"]}, {"byte_fallback": False}]
)
def test_training_gives_the_librarys_pieces_in_its_order(given):
    settings = TokenizerSettings(vocab_size=1100, **given)
    expected = train_with_library(TRAINING_TEXTS, settings, 0.9999)
    assert pieces(parse_model(train_model(TRAINING_TEXTS, settings))) == pieces(expected)


def test_a_small_sample_gives_only_pieces_that_it_needs():
    model = parse_model(train_model(["ab ab abc"], TokenizerSettings()))
    assert [piece.piece for piece in model.pieces[260:]] == "ab ▁ab ▁abc ▁ a b c".split()


@pytest.mark.parametrize("algorithm", ["bpe", "unigram"])
def test_characters_that_do_not_fit_leave_no_piece_behind(algorithm):
    rare = "".join(map(chr, range(0x4E00, 0x5100)))
    texts = [*bilingual(20), rare]
    model = parse_model(train_model(texts, TokenizerSettings(vocab_size=500, algorithm=algorithm)))
    seen = "\n".join(texts).replace(" ", "▁")
    assert all(piece.piece in seen for piece in model.pieces[260:])
