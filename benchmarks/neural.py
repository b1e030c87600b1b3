"""The neural scorer beside a plain `transformers` loop: the same values, and how much sooner."""

import math
import random
import re
import time
from pathlib import Path

import torch
import transformers
from common import GPT2, arguments, read_folder, report

from corpus_platform.core.inference import best_device
from corpus_platform.core.memory import reuse_freed_memory
from corpus_platform.quality.neural import NeuralScorer, model_files

_WINDOW = 1024
_PRODUCTS = "mm$|mkldnn_linear|attention"


def plain_loop(model, tokenizer, texts):
    for text in texts:
        ids = tokenizer(text, return_tensors="pt", verbose=False)["input_ids"].to(model.device)
        pieces = [ids[:, at : at + _WINDOW] for at in range(0, ids.shape[1] - 1, _WINDOW - 1)]
        with torch.no_grad():
            total = sum(model(p, labels=p).loss.item() * (p.shape[1] - 1) for p in pieces)
        yield math.exp(total / (ids.shape[1] - 1))


def in_matrix_products(work):
    """The share of its time that any scorer of the same values must spend."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        started = time.perf_counter()
        work()
        seconds = time.perf_counter() - started
    events = (own for own in profile.key_averages() if re.search(_PRODUCTS, own.key))
    return sum(own.self_cpu_time_total for own in events) / 1e6 / seconds


def main():
    parser = arguments(__doc__)
    parser.add_argument("--model", default=GPT2)
    parser.add_argument("--documents", type=int, default=16)
    parser.add_argument("--chars", type=int, help="cut each document to this length")
    options = parser.parse_args()
    reuse_freed_memory()
    records = read_folder(options.data / "corpus" / "en_web")
    chosen = random.Random(0).sample(records, options.documents)
    texts = [record["text"][: options.chars] for record in chosen]
    folder = model_files(options.model, Path.cwd())[0].parent
    device = best_device()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    model = transformers.AutoModelForCausalLM.from_pretrained(folder).to(device).eval()
    scorers = {
        "ours": NeuralScorer(folder, _WINDOW).perplexity,
        "plain": lambda texts: list(plain_loop(model, tokenizer, texts)),
    }
    values, seconds = {}, {}
    for name, score in scorers.items():
        score(["A first call, which is not timed."])
        started = time.perf_counter()
        values[name] = score(texts)
        seconds[name] = time.perf_counter() - started
    tokens = sum(map(len, tokenizer(texts, verbose=False)["input_ids"]))
    report(
        device=device,
        threads=torch.get_num_threads(),
        tokens=tokens,
        tokens_per_s={name: round(tokens / spent) for name, spent in seconds.items()},
        ratio=round(seconds["plain"] / seconds["ours"], 2),
        share_in_matrix_products=round(in_matrix_products(lambda: scorers["ours"](texts[:2])), 2),
        largest_difference=max(abs(a / b - 1) for a, b in zip(*values.values(), strict=True)),
    )


if __name__ == "__main__":
    main()
