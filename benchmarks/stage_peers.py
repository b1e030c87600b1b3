"""One peer's CPU time on `texts.jsonl.zst`, without imports or loading. Run by stage_speed.py.

Each function prepares its work, and returns it as a function of the texts.
"""

import json
import os
import re
import sys
import time
from pathlib import Path

import zstandard

UNIT = re.compile(r"[\u3400-\u9fff]|[^\W_\u3400-\u9fff]+")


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


def fasttext_classifier(folder, *_):
    import fasttext

    def line(text):
        return " ".join(UNIT.findall(text.lower()))

    examples = (f"__label__{n % 2} {line(text)}\n" for n, text in enumerate(read(folder)[:200]))
    (path := folder / "examples.txt").write_text("".join(examples))
    model = fasttext.train_supervised(str(path), dim=8, wordNgrams=2, thread=1, verbose=0)
    return lambda texts: model.predict(list(map(line, texts)))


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


def read(folder):
    with zstandard.open(folder / "texts.jsonl.zst", "rt") as lines:
        return [json.loads(line)["text"] for line in lines]


def main(peer, folder, language, model):
    work, texts = globals()[peer](Path(folder), language, model), read(Path(folder))
    work(texts[:5])
    started = time.process_time()
    work(texts)
    print(time.process_time() - started)


if __name__ == "__main__":
    main(*sys.argv[1:])
