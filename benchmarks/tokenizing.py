"""Our ids against the reference libraries' on the whole corpus."""

import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from common import (
    AS_IT_IS,
    GPT2,
    arguments,
    build,
    corpus_sources,
    read_records,
    report,
    write_recipe,
)

TOKENIZERS = {"gpt2": {"from": GPT2}, "bpe": {}, "unigram": {"algorithm": "unigram"}}


def exactness(scratch, sources, name):
    import sentencepiece
    from transformers import AutoTokenizer

    settings = {"tokenizer": TOKENIZERS[name], "export": ["jsonl", "nanotron"]}
    run = build(write_recipe(Path(scratch, name), sources=sources, **AS_IT_IS, **settings))
    folder = Path(run.result["release"])
    texts = [row["text"] for row in read_records(*folder.glob("jsonl/train/*"))]
    [path] = folder.glob("nanotron/train/*.ds")
    ours = np.split(np.fromfile(path, "<u2"), np.fromfile(f"{path}.index", "<i8")[:-1])
    auto = AutoTokenizer.from_pretrained(folder / "tokenizer")
    if name == "gpt2":
        reference = AutoTokenizer.from_pretrained(GPT2).backend_tokenizer
        reference.encode_special_tokens = True
    else:
        reference = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer/tokenizer.model"))

    def encode(text):
        return (
            reference.encode_batch_fast([text])[0].ids if name == "gpt2" else reference.encode(text)
        )

    # `AutoTokenizer` is slow, so it gets every tenth document and the longest.
    sampled = {*range(0, len(texts), 10), max(range(len(texts)), key=lambda n: len(ours[n]))}
    counts = Counter(given_to_auto_tokenizer=len(sampled))
    for number, text in enumerate(texts):
        ids = ours[number][:-1].tolist()
        counts["same_as_reference"] += encode(text) == ids
        counts["same_as_auto_tokenizer"] += number in sampled and auto.encode(text) == ids
        counts["decoded_exactly"] += reference.decode(ids) == text
    return {
        "documents": len(texts),
        "with_a_literal_u2581": sum("▁" in text for text in texts),
        **counts,
        "build_peak_mb": round(run.peak_mb),
    }


def main():
    parser = arguments(__doc__)
    parser.add_argument("--tokenizers", nargs="+", choices=TOKENIZERS, default=list(TOKENIZERS))
    parser.add_argument("--every", type=int, default=1, help="use every nth folder of the corpus")
    options = parser.parse_args()
    sources = dict(list(corpus_sources(options.data).items())[:: options.every])
    with tempfile.TemporaryDirectory() as scratch:
        report(**{name: exactness(scratch, sources, name) for name in options.tokenizers})


if __name__ == "__main__":
    main()
