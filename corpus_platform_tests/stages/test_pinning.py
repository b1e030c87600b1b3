import pytest

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform_tests.prose import bilingual
from corpus_platform_tests.workspace import SMALL_TOKENIZER, ran


def model(release):
    return (release.path / "tokenizer/tokenizer.model").read_bytes()


@pytest.fixture
def grown(workspace):
    """A corpus that gained a file after its first build."""
    workspace.write("data/a.jsonl", bilingual(20))
    workspace.configure(tokenizer=SMALL_TOKENIZER)
    workspace.first = workspace.build()
    workspace.write("data/b.jsonl", bilingual(20, start=20))
    return workspace


def test_new_data_keeps_the_vocabulary_and_says_how_far_the_corpus_moved(grown):
    release = grown.build()
    assert model(release) == model(grown.first)
    assert ran(release)["tokens"] == 1
    [pin] = release.pins
    assert (pin["trained_on"]["documents"], pin["now"]["documents"]) == (20, 40)


def test_retraining_moves_the_pin(grown):
    retrained = corpus_platform.retrain(grown.recipe)
    assert model(retrained) != model(grown.first)
    assert grown.build().version == retrained.version


def test_trying_a_variant_loses_no_pin(grown):
    assert model(grown.build({"tokenizer.vocab_size": 700})) != model(grown.first)
    assert model(grown.build()) == model(grown.first)


def test_a_store_without_the_pinned_file_stops_if_training_differs(grown, tmp_path):
    with pytest.raises(CorpusError, match=r"recipe\.lock pins a tokenizer(?s:.*)corpus retrain"):
        grown.build(store=tmp_path / "other")
    (grown.folder / "data/b.jsonl").unlink()
    assert model(grown.build(store=tmp_path / "other")) == model(grown.first)


def test_a_failed_build_pins_nothing(workspace):
    with pytest.raises(CorpusError, match=r"needs 1\.0B tokens"):
        workspace.curate(bilingual(4), tokenizer=SMALL_TOKENIZER, mix={"tokens": "1B"})
    assert not workspace.recipe.with_suffix(".lock").exists()


def test_a_damaged_lock_is_named(grown):
    grown.write("recipe.lock", "<<<<<<< HEAD")
    with pytest.raises(CorpusError, match=r"recipe\.lock is damaged"):
        grown.build()
