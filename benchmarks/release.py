"""A release of the whole corpus: does it load, balance, decode, repeat, and rebuild cheaply?"""

import hashlib
import json
import tempfile
from pathlib import Path

import datasets
import sentencepiece
from common import arguments, build, corpus_sources, read_corpus, report, write_recipe

import corpus_platform
from corpus_platform_tests.workspace import unpack


def decoded_documents(rows, config, folder):
    model = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer" / "tokenizer.model"))
    for name, (*ids, last) in unpack(rows).items():
        yield name, model.decode(ids) if last == config["eos_id"] else None


def data_files(folder):
    files = (path for path in folder.glob("*/**/*") if path.is_file())
    return {path.relative_to(folder): hashlib.sha256(path.read_bytes()).digest() for path in files}


def main():
    data = arguments(__doc__).parse_args().data
    datasets.disable_progress_bars()
    with tempfile.TemporaryDirectory() as scratch:
        recipe = write_recipe(Path(scratch, "two"), sources=corpus_sources(data))
        first = build(recipe, "--workers", 2)
        again = build(recipe)
        alone = build(
            write_recipe(Path(scratch, "one"), sources=corpus_sources(data)), "--workers", 1
        )
        folder = Path(first.result["release"])
        config = json.loads((folder / "dataset_config.json").read_text())
        documents, rows = (
            datasets.load_dataset(
                kind, data_files=f"{folder}/{export}/train/*", split="train", cache_dir=scratch
            )
            for kind, export in (("json", "jsonl"), ("parquet", "parquet"))
        )
        texts = dict(zip(documents["id"], documents["text"], strict=True))
        decoded = dict(decoded_documents(rows, config, folder))
        [ledger] = corpus_platform.query(
            recipe, "select count(*) n, sum(kept::int) kept from documents"
        )
        changed = build(recipe, "--set", "rules.chars.min=100")
        report(
            build={
                "cpu_s": round(first.cpu_s, 1),
                "wall_s": round(first.wall_s, 1),
                "peak_mb": round(first.peak_mb),
            },
            input_records=sum(map(len, read_corpus(data).values())),
            ledger_rows=ledger["n"],
            kept=ledger["kept"],
            jsonl_documents=len(documents),
            packed_rows=len(rows),
            tokens=config["counts"]["tokens"],
            decoded_exactly=sum(decoded.get(name) == text for name, text in texts.items()),
            one_worker_gives_the_same_files=data_files(folder)
            == data_files(Path(alone.result["release"])),
            second_build={
                "wall_s": round(again.wall_s, 2),
                "ran": sum(n["ran"] for n in again.result["tasks"].values()),
            },
            threshold_change={
                "cpu_s": round(changed.cpu_s, 1),
                "ran": {stage: count["ran"] for stage, count in changed.result["tasks"].items()},
            },
        )


if __name__ == "__main__":
    main()
