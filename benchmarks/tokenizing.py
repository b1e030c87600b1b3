"""Our ids against the reference libraries' on the whole corpus; or our speed beside datatrove's."""

import json
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from common import GPT2, arguments, build, corpus_sources, read_records, report, timed, write_recipe

TOKENIZERS = {"gpt2": {"from": GPT2}, "bpe": {}, "unigram": {"algorithm": "unigram"}}
AS_IT_IS = dict.fromkeys(("cleaning", "rules", "pii", "quality", "dedup"), False) | {
    "languages": "any"
}
OUR_STAGES = ("tokenizer", "tokens", "mix", "packed", "release")
PEER = """
import json, os, sys, time
os.environ["TOKENIZERS_PARALLELISM"] = "false"  # Its threads cost more CPU time in all.
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.tokens import DocumentTokenizer
documents = list(JsonlReader(sys.argv[1], glob_pattern="*/*.jsonl.zst")())
started = time.process_time()
DocumentTokenizer(sys.argv[2], sys.argv[3], eos_token="<|endoftext|>", seed=0).run(documents)
print(json.dumps(time.process_time() - started))
"""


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


def speed(scratch, sources, options):
    """Both write shuffled GPT-2 ids as `.ds`. Only ours has to start from compressed files."""
    for name, source in sources.items():
        Path(scratch, "corpus", name).mkdir(parents=True)
        for file in Path(source["path"]).iterdir():
            Path(scratch, "corpus", name, file.name).write_bytes(file.read_bytes())
    settings = {"tokenizer": TOKENIZERS["gpt2"], "export": "nanotron"}
    run = build(write_recipe(scratch, sources=sources, **AS_IT_IS, **settings), "--workers", 1)
    stages = {
        stage.name: sum(
            json.loads(path.read_text())["cpu_seconds"] for path in stage.glob("*/receipt.json")
        )
        for stage in Path(scratch, ".corpus", "stages").iterdir()
    }
    [definition] = Path(run.result["release"]).glob("tokenizer/tokenizer.json")
    peer = timed(
        options.peer_python, "-c", PEER, f"{scratch}/corpus", f"{scratch}/peer", definition
    )
    own = sum(stages[name] for name in OUR_STAGES)
    return {
        "input_mb": round(run.result["funnel"]["bytes_in"] / 1e6, 1),
        "stages_cpu_s": {name: round(seconds, 2) for name, seconds in stages.items()},
        "text_to_shards": {"ours": round(own, 2), "datatrove": round(peer.result, 2)},
        "text_to_shards_ratio": round(peer.result / own, 1),
        "whole_command": {"ours": round(run.cpu_s, 2), "datatrove": round(peer.cpu_s, 2)},
        "whole_command_ratio": round(peer.cpu_s / run.cpu_s, 1),
    }


def main():
    parser = arguments(__doc__)
    parser.add_argument("--peer-python", help="an environment with datatrove: measure speed")
    parser.add_argument("--tokenizers", nargs="+", choices=TOKENIZERS, default=list(TOKENIZERS))
    parser.add_argument("--every", type=int, default=1, help="use every nth folder of the corpus")
    options = parser.parse_args()
    sources = dict(list(corpus_sources(options.data).items())[:: options.every])
    with tempfile.TemporaryDirectory() as scratch:
        if options.peer_python:
            return report(**speed(scratch, sources, options))
        return report(**{name: exactness(scratch, sources, name) for name in options.tokenizers})


if __name__ == "__main__":
    main()
