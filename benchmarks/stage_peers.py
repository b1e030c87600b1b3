"""One peer's CPU time on `texts.jsonl.zst`, without imports or loading. Run by stage_speed.py.

Each function prepares its work, and returns it as a function of the texts.
"""

import json
import os
import re
import sys
import time
from pathlib import Path

UNIT = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")

# Data-Juicer installs whatever it misses.
os.environ.update(PIP_NO_INDEX="1", UV_OFFLINE="1")


def documents(texts):
    from datatrove.data import Document

    return [Document(text, str(number)) for number, text in enumerate(texts)]


def datatrove_reader(folder, _language, _model):
    from datatrove.pipeline.readers import JsonlReader

    return lambda _: list(JsonlReader(str(folder), glob_pattern="texts.jsonl.zst")())


def ftfy_cleaning(*_):
    import ftfy

    return lambda texts: list(map(ftfy.fix_text, texts))


def datatrove_personal_data(*_):
    from datatrove.pipeline.formatters import PIIFormatter

    return lambda texts: list(map(PIIFormatter().format, texts))


def fasttext_language(_folder, _language, model):
    import fasttext

    loaded = fasttext.load_model(model)
    return lambda texts: loaded.predict([text.replace("\n", " ") for text in texts])


def datatrove_gopher(_folder, language, _model):
    from datatrove.pipeline.filters import GopherQualityFilter, GopherRepetitionFilter

    # Its own `zh` does not segment Chinese.
    words = {"en": "eng_Latn", "zh": "cmn_Hani"}[language]
    rules = GopherRepetitionFilter(language=words), GopherQualityFilter(language=words)
    return lambda texts: [rule.filter(own) for own in documents(texts) for rule in rules]


def juicer_rules(*_):
    """Its filters that need no model. They take a whole Chinese line for one word."""
    from data_juicer.ops import filter as filters
    from data_juicer.utils.constant import Fields

    names = """TextLength WordsNum Alphanumeric SpecialCharacters AverageLineLength
    MaximumLineLength CharacterRepetition WordRepetition"""
    rules = [getattr(filters, f"{name}Filter")() for name in names.split()]

    def work(texts):
        batch = {"text": texts, Fields.stats: [{} for _ in texts]}
        return [list(rule.process_batched(rule.compute_stats_batched(batch))) for rule in rules]

    return work


def spaced(text):
    return " ".join(UNIT.findall(text.lower()))


def fasttext_training(folder, *_):
    import fasttext

    def work(texts):
        examples = (f"__label__{n % 2} {spaced(text)}\n" for n, text in enumerate(texts))
        (path := folder / "examples.txt").write_text("".join(examples))
        options = {"dim": 8, "epoch": 4, "wordNgrams": 2, "thread": 1, "verbose": 0}
        return fasttext.train_supervised(str(path), **options)

    return work


def fasttext_classifier(folder, *_):
    model = fasttext_training(folder)(read(folder, "others")[:200])
    return lambda texts: model.predict(list(map(spaced, texts)))


def kenlm_perplexity(folder, language, _model):
    """With the cheapest splitting there is. The chances are made up, since they cost the same."""
    import kenlm

    split = str.lower if language == "en" else " ".join
    words = ["<s>", *split(" ".join(read(folder, "others"))).split(), "</s>"]
    words = [word for word in words if word.isprintable() and "<unk>" not in word]
    orders = [
        dict.fromkeys(map(" ".join, zip(*(words[n:] for n in range(size)), strict=False)))
        for size in (1, 2, 3)
    ]
    lines = ["\\data\\", *(f"ngram {n}={len(grams)}" for n, grams in enumerate(orders, 1))]
    for n, grams in enumerate(orders, 1):
        lines += [f"\n\\{n}-grams:", *(f"-2\t{gram}" + "\t-1" * (n < 3) for gram in grams)]
    (path := folder / "model.arpa").write_text("\n".join([*lines, "\n\\end\\\n"]))
    model = kenlm.Model(str(path))
    return lambda texts: [model.score(split(text)) for text in texts]


def sentencepiece_training(*_):
    from corpus_platform.tokenizing.settings import TokenizerSettings
    from corpus_platform.tokenizing.training import train_with_library

    return lambda texts: train_with_library(chunks(texts), TokenizerSettings(), 0.9999)


def chunks(texts):
    return [text[at : at + 600] for text in texts for at in range(0, len(text), 600)]


def datatrove_tokens(folder, *_):
    os.environ["TOKENIZERS_PARALLELISM"] = "false"  # Its threads cost more CPU time in all.
    from datatrove.pipeline.tokens import DocumentTokenizer

    definition = str(folder / "tokenizer.json")
    step = DocumentTokenizer(str(folder / "ids"), definition, eos_token="<|endoftext|>", seed=0)
    return lambda texts: step.run(documents(texts))


def sentencepiece_tokens(folder, *_):
    import sentencepiece

    processor = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model"))
    return lambda texts: list(map(processor.encode, texts))


def read(folder, name="texts"):
    # Only the peers' environments have it, and they may be of an older Python.
    import zstandard

    with zstandard.open(folder / f"{name}.jsonl.zst", "rt") as lines:
        return [json.loads(line)["text"] for line in lines]


def main(peer, folder, language, model):
    work, texts = globals()[peer](Path(folder), language, model), read(Path(folder))
    work(texts[:5])
    started = time.process_time()
    work(texts)
    print(time.process_time() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
