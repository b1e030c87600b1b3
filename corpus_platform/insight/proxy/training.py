"""Training a small GPT on a release, through the loader that a real run would use."""

import math
import statistics
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from corpus_platform.core.errors import CorpusError
from corpus_platform.core.hub import load_transformers
from corpus_platform.core.inference import best_device
from corpus_platform.exports.loader import IGNORED, PackedDataset
from corpus_platform.insight.locating import pieces_in, rows_of_step
from corpus_platform.insight.proxy.settings import HEAD_WIDTH, TrialSettings
from corpus_platform.quality.neural_head import has_plain_head
from corpus_platform.store.releases import Release

_WARM_UP_SHARE = 0.1
_SPIKE_WINDOW, _SPIKE_NATS, _SPIKE_DEVIATIONS = 10, 0.5, 4
_SPIKE_DOCUMENTS = 3
_PROMPTS = {"en": "The", "zh": "我们"}
_SAMPLE_TOKENS = 40
# The logits of a whole step would take gigabytes, and on a CPU most of the time.
_LOGITS_AT_ONCE = {"cpu": 1 << 22, "cuda": 1 << 28}


def train(
    release: Release,
    settings: TrialSettings,
    output: Path,
    resume: Path | None = None,
    on_step: Callable[[int, float], None] = lambda _step, _loss: None,
    *,
    sample: bool = False,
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
        costs, counted = backward(model, batch)
        if not math.isfinite(value := costs.sum().item() / max(counted, 1)):
            raise CorpusError(
                f"The loss was {value} at the loader's step {step}. "
                "`corpus explain --step` lists its documents."
            )
        if _is_spike(losses, value):
            documents = _costliest(release, step, rows, costs)
            spikes.append(
                {
                    "step": number,
                    "loader_step": step,
                    "loss": round(value, 4),
                    "documents": documents,
                }
            )
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        losses.append(round(value, 4))
        tokens += counted
        on_step(number, value)
    model.save_pretrained(output)
    tokenizer.save_pretrained(output)
    return {
        "parameters": model.num_parameters(),
        "tokens": tokens,
        "epochs": round(settings.steps / len(dataset), 4),
        "losses": losses,
        "spikes": spikes,
        "samples": _samples(model.eval(), tokenizer, release) if sample else [],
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
        if not has_plain_head(model):
            raise CorpusError(f"--resume: {resume} scales or shifts its logits; a trial's cannot.")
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
    return model.to(best_device()).train(), tokenizer


def _rate(step: int, steps: int) -> float:
    warm_up = max(1, round(_WARM_UP_SHARE * steps))
    return min((step + 1) / warm_up, 0.55 + 0.45 * math.cos(math.pi * step / steps))


def backward(model: Any, batch: dict[str, Any]) -> tuple[Any, int]:
    """Set the mean loss's gradients. Returns the loss of each next token, and how many count."""
    targets = batch.pop("labels").roll(-1, dims=1)
    is_counted, weights = targets != IGNORED, model.get_output_embeddings().weight
    states = model.base_model(**batch, use_cache=False)[0][is_counted]
    rows = max(1, _LOGITS_AT_ONCE[model.device.type] // len(weights))
    own, by_state, by_weight = [], [], torch.zeros_like(weights)
    with torch.no_grad():
        for block, wanted in zip(states.split(rows), targets[is_counted].split(rows), strict=True):
            logs, right = (block @ weights.T).log_softmax(1), (torch.arange(len(block)), wanted)
            own.append(-logs[right])
            errors = logs.exp_()
            errors[right] -= 1
            by_state.append(errors @ weights)
            by_weight.addmm_(errors.T, block)
    share = 1 / max(len(states), 1)
    torch.autograd.backward([states, weights], [torch.cat(by_state) * share, by_weight * share])
    costs = torch.zeros(targets.shape, device=model.device)
    costs[is_counted] = torch.cat(own).float()
    return costs, len(states)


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
