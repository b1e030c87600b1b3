import math
from pathlib import Path

import pytest

from corpus_platform.quality import neural
from corpus_platform_tests.prose import chinese, english
from corpus_platform_tests.workspace import ran

pytestmark = pytest.mark.torch

WINDOW = 64


@pytest.fixture(scope="module", params=["gpt2", "gemma2", "llama", "mixtral", "mamba"])
def folder(request, tmp_path_factory):
    """A tiny model with random weights. Gemma 2 caps its logits, so its head is not plain."""
    import tokenizers
    import torch
    import transformers

    words = tokenizers.ByteLevelBPETokenizer()
    words.train_from_iterator([english(0, 50)], vocab_size=400, show_progress=False)
    path = tmp_path_factory.mktemp("model")
    words.save(str(path / "words.json"))
    transformers.PreTrainedTokenizerFast(tokenizer_file=str(path / "words.json")).save_pretrained(
        path
    )
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    sizes |= {"intermediate_size": 32, "head_dim": 8, "num_key_value_heads": 4}
    if request.param == "gemma2":
        sizes["final_logit_softcapping"] = 2.0
    config = transformers.AutoConfig.for_model(
        request.param,
        vocab_size=2500,
        max_position_embeddings=WINDOW,
        initializer_range=0.3,
        **sizes,
    )
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(path)
    return path


def test_values_match_a_plain_loop_over_windows(folder):
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder).eval()

    def plain(text):
        ids = tokenizer(text, return_tensors="pt")["input_ids"]
        pieces = [ids[:, at : at + WINDOW] for at in range(0, ids.shape[1] - 1, WINDOW - 1)]
        with torch.no_grad():
            total = sum(model(p, labels=p).loss.item() * (p.shape[1] - 1) for p in pieces)
        return math.exp(total / (ids.shape[1] - 1))

    texts = [english(seed, 1 + seed % 7) for seed in range(12)] + [chinese(0)]
    *found, empty = neural.NeuralScorer(folder, 1024).perplexity([*texts, ""])
    assert found == pytest.approx(list(map(plain, texts)), rel=1e-3)
    assert math.isnan(empty)


def test_bf16_products_keep_gpt2s_values_within_a_percent(monkeypatch):
    folder = neural.model_files("openai-community/gpt2", Path())[0].parent
    scorer, texts = neural.NeuralScorer(folder, 1024), [english(seed, 2) for seed in range(6)]
    exact = scorer.perplexity(texts)
    monkeypatch.setattr(neural, "_has_bf16", lambda _: True)
    assert 1e-5 < abs(scorer.perplexity(texts) / exact - 1).max() < 0.01


@pytest.mark.parametrize("folder", ["gpt2"], indirect=True)
def test_a_document_is_scored_once_and_not_at_all_while_rules_drop_it(
    workspace, folder, monkeypatch
):
    scored, score = [], neural.NeuralScorer.perplexity
    monkeypatch.setattr(
        neural.NeuralScorer,
        "perplexity",
        lambda self, texts: scored.extend(texts) or score(self, texts),
    )
    texts = [english(0), english(0), english(1), "This is the end.", chinese(0)]
    perplexity = {"neural": {"en": str(folder)}, "skip_dropped": True}
    rows = workspace.curate(texts, quality={"perplexity": perplexity})
    assert [row["perplexity"] is not None for row in rows] == [True, True, True, False, False]
    assert "scores" not in ran(workspace.build({"quality.perplexity.worst": 0.5}))
    workspace.curate([*texts, english(2)], rules=False, quality={"perplexity": perplexity})
    assert sorted(scored) == sorted({*texts[:4], english(2)})
