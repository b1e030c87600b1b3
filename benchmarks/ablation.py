"""One small model on our output, on datatrove's and on unfiltered text, at equal tokens.

The input is the corpus's noisy web folders. The held-out text is clean news and encyclopedia
articles, from sources that no variant trains on. All three share one tokenizer.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import tokenizers
from common import (
    AS_IT_IS,
    GPT2,
    arguments,
    read_folder,
    report,
    timed,
    write_recipe,
    write_records,
)

import corpus_platform

NOISY = ("zh_web", "en_web_raw", "en_web_clean")
CLEAN = {
    "zh_news_sina": "news",
    "en_news": "news",
    "zh_hant_wiki": "encyclopedia",
    "en_wiki": "encyclopedia",
}


def datatrove_texts(options, noisy, out):
    script = options.data.parent / "peers" / "datatrove_e2e.py"
    timed(options.peer_python, script, noisy, out, 2, "--lid-model", options.lid_model)
    gpt2 = tokenizers.Tokenizer.from_pretrained(GPT2)
    for path in sorted(out.glob("*/tokens/*.ds")):
        ends = np.fromfile(f"{path}.index", np.uint64).astype(int)
        yield from gpt2.decode_batch(
            [ids.tolist() for ids in np.split(np.fromfile(path, np.uint16), ends[:-1])]
        )


def main():
    parser = arguments(__doc__)
    parser.add_argument("--peer-python", required=True)
    parser.add_argument("--lid-model", required=True)
    parser.add_argument("--steps", type=int, default=300)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        for name in NOISY:
            shutil.copytree(
                options.data / "corpus" / name,
                scratch / "noisy" / name,
                copy_function=shutil.copyfile,
            )
        texts = datatrove_texts(options, scratch / "noisy", scratch / "peer")
        theirs = write_records(scratch / "datatrove.jsonl", ({"text": text} for text in texts))
        clean = {
            name: {
                "path": write_records(
                    scratch / f"{name}.jsonl", read_folder(options.data / "corpus" / name)[:200]
                ),
                "domain": domain,
            }
            for name, domain in CLEAN.items()
        }
        recipe = write_recipe(
            scratch,
            sources={"web": {"path": "noisy", "domain": "web"}, **clean},
            holdout={"sources": list(CLEAN)},
            tokenizer={"vocab_size": 6000},
            pack={"seq_len": 128},
        )
        result = corpus_platform.ablate(
            recipe,
            {"datatrove": AS_IT_IS | {"sources.web.path": theirs}, "unfiltered": AS_IT_IS},
            seeds=3,
            steps=options.steps,
            step_tokens=2048,
            width=64,
            documents=30,
            tell=lambda message: print(message, file=sys.stderr),
        )
    report(**result)


if __name__ == "__main__":
    main()
