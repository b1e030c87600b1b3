"""Training a small GPT on a release, through the loader that a real run would use."""

import math
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from corpus_platform.core.errors import CorpusError
from corpus_platform.exports.loader import IGNORED, PackedDataset
from corpus_platform.insight.locating import pieces_in, rows_of_step
from corpus_platform.insight.proxy.settings import HEAD_WIDTH, TrialSettings
from corpus_platform.quality.neural import load_transformers
from corpus_platform.store.releases import Release

_WARM_UP_SHARE = 0.1
_SPIKE_WINDOW, _SPIKE_NATS, _SPIKE_DEVIATIONS = 10, 0.5, 4
_SPIKE_DOCUMENTS = 3
_PROMPTS = {"en": "The", "zh": "我们"}
_SAMPLE_TOKENS = 40


def train(
    release: Release,
    settings: TrialSettings,
    output: Path,
    resume: Path | None = None,
    on_step: Callable[[int, float], None] = lambda _step, _loss: None,
) -> dict[str, Any]:
    """Leaves a checkpoint in `output` that `transformers` loads."""
    rows = max(1, settings.step_tokens // (release.config["seq_len"] or 1))
    dataset = PackedDataset(release, batch_size=rows, attention="block_mask")
    torch.manual_seed(settings.seed)
    model, tokenizer = _model(release, settings, resume)
    optimizer = torch.optim.AdamW(model.parameters(), settings.learning_rate, betas=(0.9, 0.95))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: _rate(n, settings.steps))
    # Other seeds read other stretches, so that an interval covers the luck of the sample too.
    first = int(torch.randint(len(dataset), ())) if settings.seed else 0
    losses: list[float] = []
    spikes, tokens = [], 0
    for number in range(settings.steps):
        step = (first + number) % len(dataset)
        batch = {name: values.to(model.device) for name, values in dataset[step].items()}
        costs, counted = _token_costs(model, batch)
        loss = costs.sum() / counted.sum().clamp(min=1)
        if not math.isfinite(value := loss.item()):
            raise CorpusError(
                f"The loss was {value} at the loader's step {step}. "
                "`corpus explain --step` lists its documents."
            )
        if _is_spike(losses, value):
            documents = _costliest(release, step, rows, costs.detach())
            spikes.append(
                {
                    "step": number,
                    "loader_step": step,
                    "loss": round(value, 4),
                    "documents": documents,
                }
            )
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        losses.append(round(value, 4))
        tokens += int(counted.sum())
        on_step(number, value)
    model.save_pretrained(output)
    tokenizer.save_pretrained(output)
    return {
        "parameters": model.num_parameters(),
        "tokens": tokens,
        "epochs": round(settings.steps / len(dataset), 4),
        "losses": losses,
        "spikes": spikes,
        "samples": _samples(model.eval(), tokenizer, release),
    }


def _model(release: Release, settings: TrialSettings, resume: Path | None) -> tuple[Any, Any]:
    library = load_transformers()
    tokenizer = library.AutoTokenizer.from_pretrained(release.local_folder("tokenizer"))
    if resume:
        if not (resume / "config.json").is_file():
            raise CorpusError(f"--resume: {resume} is not a checkpoint's folder.")
        if library.AutoTokenizer.from_pretrained(resume).get_vocab() != tokenizer.get_vocab():
            raise CorpusError(
                f"--resume: {resume} was trained with another tokenizer than {release.version} has."
            )
        model = library.AutoModelForCausalLM.from_pretrained(resume)
    else:
        config = library.LlamaConfig(
            vocab_size=release.config["vocab_size"],
            hidden_size=settings.width,
            intermediate_size=3 * settings.width,
            num_hidden_layers=settings.layers,
            num_attention_heads=settings.width // HEAD_WIDTH,
            max_position_embeddings=release.config["seq_len"],
            tie_word_embeddings=True,
            bos_token_id=None,
            eos_token_id=release.config["eos_id"],
            pad_token_id=release.config["pad_id"],
        )
        model = library.LlamaForCausalLM(config)
    return model.to("cuda" if torch.cuda.is_available() else "cpu").train(), tokenizer


def _rate(step: int, steps: int) -> float:
    warm_up = max(1, round(_WARM_UP_SHARE * steps))
    return min((step + 1) / warm_up, 0.55 + 0.45 * math.cos(math.pi * step / steps))


def _token_costs(model: Any, batch: dict[str, Any]) -> tuple[Any, Any]:
    """The loss at each position but a row's first, and which positions count."""
    targets = batch.pop("labels").roll(-1, dims=1)
    logits = model(**batch, use_cache=False).logits
    costs = torch.nn.functional.cross_entropy(
        logits.flatten(0, 1), targets.flatten(), ignore_index=IGNORED, reduction="none"
    )
    return costs.view(targets.shape), targets != IGNORED


def _is_spike(losses: list[float], loss: float) -> bool:
    """Well above the recent steps, by their own spread and by half a nat."""
    if len(recent := losses[-_SPIKE_WINDOW:]) < _SPIKE_WINDOW // 2:
        return False
    middle = statistics.median(recent)
    spread = statistics.median(abs(value - middle) for value in recent)
    return loss > max(recent) and loss - middle > max(_SPIKE_NATS, _SPIKE_DEVIATIONS * spread)


def _costliest(release: Release, step: int, batch_size: int, costs: Any) -> list[dict[str, Any]]:
    found = []
    for line, row in enumerate(rows_of_step(release, step, batch_size)):
        for piece in pieces_in(release, "train", row):
            own = costs[line, piece["position"] : piece["position"] + piece["tokens"] - 1]
            if len(own):
                found.append(
                    {
                        "id": piece["id"],
                        "row": row,
                        "tokens": len(own),
                        "loss": round(own.mean().item(), 3),
                    }
                )
    return sorted(found, key=lambda piece: -piece["loss"] * piece["tokens"])[:_SPIKE_DOCUMENTS]


def _samples(model: Any, tokenizer: Any, release: Release) -> list[str]:
    languages = release.report["mix"]["languages"]
    prompts = [prompt for language, prompt in _PROMPTS.items() if language in languages]
    samples = []
    for prompt in prompts or [_PROMPTS["en"]]:
        ids = tokenizer(prompt, return_tensors="pt").input_ids.to(model.device)
        generated = model.generate(ids, do_sample=True, top_k=40, max_new_tokens=_SAMPLE_TOKENS)
        samples.append(tokenizer.decode(generated[0], skip_special_tokens=True))
    return samples
