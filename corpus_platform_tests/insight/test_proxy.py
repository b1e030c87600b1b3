import json
import random
import re

import pytest

import corpus_platform
from corpus_platform import CorpusError
from corpus_platform_tests.prose import bilingual, english
from corpus_platform_tests.workspace import SMALL_TOKENIZER, Workspace

pytestmark = pytest.mark.torch

SMALL = {"width": 32, "layers": 1, "step_tokens": 512, "documents": 10}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("trial"))
    wrong = ["qzx vkj", "xqq zzv", "jjq xkz"]
    workspace.write(
        "quiz.jsonl",
        [
            {
                "question": english("quiz", 1) + " The quiet",
                "choices": [*wrong, "river"],
                "answer": "D",
            }
        ],
    )
    workspace.write(
        "open.jsonl", [{"question": english("open", 1), "answer": english("answer", 1)}]
    )
    workspace.curate(
        bilingual(400),
        sources={"data": {"path": "data", "domain": "news"}},
        tokenizer=SMALL_TOKENIZER,
        pack={"seq_len": 128},
        holdout={"documents": 10},
        benchmarks={"quiz": "quiz.jsonl", "open": "open.jsonl"},
    )
    workspace.model = workspace.folder / "model"
    workspace.result = corpus_platform.trial(
        workspace.recipe, steps=80, output=workspace.model, **SMALL
    )
    return workspace


def test_a_trial_learns_both_languages_without_spikes(trained):
    result = trained.result
    assert result["losses"][-1] < 0.8 * result["losses"][0]
    assert result["spikes"] == []
    assert set(result["bits_per_byte"]) == {"news/en", "news/zh", "all"}
    assert [sample[:2] for sample in result["samples"]] == ["Th", "我们"]


def test_a_trial_continues_from_a_checkpoint(trained):
    arguments = "--steps", 2, "--step-tokens", 512, "--resume", trained.model, "--json"
    resumed = json.loads(trained.run("trial", "recipe.yaml", *arguments).stdout)
    assert resumed["losses"][0] == pytest.approx(trained.result["losses"][-1], abs=0.4)


def test_a_spike_names_its_document(trained, tmp_path):
    noise = "".join(random.Random(0).choices("qzxjkv#@%0123456789", k=120))
    other = Workspace(tmp_path)
    tokenizer = {"from": str(corpus_platform.release(trained.recipe).path)}
    rows = other.curate(
        [noise, *bilingual(60)],
        rules=False,
        languages="any",
        tokenizer=tokenizer,
        pack={"seq_len": 128},
    )
    sizes = SMALL | {"step_tokens": 128, "steps": 120}
    spikes = corpus_platform.trial(other.recipe, resume=trained.model, **sizes)["spikes"]
    assert max(spikes, key=lambda spike: spike["loss"])["documents"][0]["id"] == rows[0]["id"]


def test_evaluate_agrees_with_the_trial_and_scores_answers(trained):
    result = corpus_platform.evaluate(trained.model, trained.recipe, documents=10)
    assert result["bits_per_byte"] == trained.result["bits_per_byte"]
    quiz, free = result["benchmarks"]["quiz/quiz.jsonl"], result["benchmarks"]["open/open.jsonl"]
    assert (quiz["accuracy"], quiz["chance"], free["accuracy"]) == (1, 0.25, None)
    assert free["answer_bits_per_byte"] < quiz["answer_bits_per_byte"] + 2 < 8


def test_a_benchmark_that_the_release_trains_on_is_not_scored(trained):
    [seen] = trained.query("select text from documents where split = 'train' order by id limit 1")
    late = {"benchmarks.open": "late.jsonl"}
    trained.write("late.jsonl", [{"question": seen["text"], "answer": "yes"}])
    with pytest.raises(CorpusError, match=r"`open`: release \w+ trains on 1 of its items"):
        corpus_platform.evaluate(trained.model, trained.recipe, overrides=late)
    trained.write("late.jsonl", [{"question": english("unseen"), "answer": "yes"}])
    result = corpus_platform.evaluate(trained.model, trained.recipe, documents=1, overrides=late)
    assert result["benchmarks"]["open/late.jsonl"]["items"] == 1


def test_an_ablation_tells_a_real_loss_from_noise(trained):
    current = corpus_platform.release(trained.recipe)
    variants = {"english only": ["languages=en"], "same": ["sources.data.license=MIT"]}
    result = corpus_platform.ablate(trained.recipe, variants, seeds=3, steps=25, workers=1, **SMALL)
    assert result["english only"]["bits_per_byte"]["news/zh"]["verdict"] == "worse"
    assert result["same"]["bits_per_byte"]["all"]["verdict"] == "noise"
    assert corpus_platform.release(trained.recipe) == current
    quiz, free = result["same"]["benchmarks"].values()
    assert (list(quiz), list(free)) == (["accuracy", *free], ["answer_bits_per_byte"])
    assert (quiz["accuracy"]["mean"], quiz["accuracy"]["verdict"]) == (1, "noise")


def test_an_ablation_scores_answers_and_refuses_a_variant_that_trains_on_them(trained):
    options = "ablate", "recipe.yaml", "--steps=25", "--step-tokens=512", "--width=32", "--seeds=2"
    shown = trained.run(*options, "--variant", "languages=zh", "--set", "holdout=false").stdout
    assert re.search(r"open +answer bits per byte +languages=zh +[\d.]+ +\+[\d.]+ ± ", shown)
    trained.write("late.jsonl", [{"question": bilingual(400)[8], "answer": "yes"}])
    late = {"benchmarks.open": "late.jsonl", "holdout": False}
    with pytest.raises(CorpusError, match="trains on 1 of its items"):
        corpus_platform.ablate(
            trained.recipe, {"leaky": {"benchmarks.open": "open.jsonl"}}, overrides=late, workers=1
        )


def test_one_more_right_answer_in_every_seed_is_noise_and_many_more_are_better():
    from corpus_platform.insight.proxy.trials import compare

    def verdict(right):
        seeds = [[1] * right + [0] * (20 - right)] * 3
        return compare([[0] * 20] * 3, seeds, higher_is_better=True)["verdict"]

    assert (verdict(1), verdict(10)) == ("noise", "better")


def test_a_checkpoint_is_not_overwritten(trained):
    with pytest.raises(CorpusError, match="is not empty"):
        corpus_platform.trial(trained.recipe, output=trained.model)


def test_blocks_of_logits_give_the_librarys_own_loss_and_gradients(trained, monkeypatch):
    import torch
    from transformers import AutoModelForCausalLM

    from corpus_platform.exports.loader import PackedDataset
    from corpus_platform.insight.proxy import training

    monkeypatch.setitem(training._LOGITS_AT_ONCE, "cpu", 50_000)
    release = corpus_platform.release(trained.recipe)
    batch = PackedDataset(release, batch_size=2, attention="block_mask")[0]
    ours, theirs = (AutoModelForCausalLM.from_pretrained(trained.model) for _ in range(2))
    (loss := theirs(**batch).loss).backward()
    costs, counted = training.backward(ours, batch)
    assert costs.sum().item() / counted == pytest.approx(loss.item())
    for own, expected in zip(ours.parameters(), theirs.parameters(), strict=True):
        assert torch.allclose(own.grad, expected.grad, atol=1e-6)
