"""Benchmark items planted in real documents, and what the untouched corpus is flagged for."""

import csv
import random
import re
from collections import Counter

import pyarrow as pa
from common import UNIT, arguments, read_corpus, read_records, report

from corpus_platform.cleaning.pii.settings import PiiSettings
from corpus_platform.cleaning.prepare import prepare
from corpus_platform.cleaning.settings import CleaningSettings
from corpus_platform.leakage.index import Index
from corpus_platform.leakage.items import find_item_files
from corpus_platform.leakage.settings import ItemFields
from corpus_platform.stages.benchmarks import checkable_items

PREPARATION = CleaningSettings(), PiiSettings()


def indexed_items(data):
    """Each folder of `evals`, given by its path alone."""
    return {
        path.name: checkable_items(
            path.name, find_item_files(path.name, [str(path)], data), ItemFields(), *PREPARATION
        )
        for path in sorted((data / "evals").iterdir())
    }


def published_items(evals):
    """Read apart from the product: each item's benchmark, name, and question with its choices."""
    for path in sorted(evals.glob("*/*")):
        if path.suffix == ".csv":
            with path.open(newline="") as file:
                rows = list(csv.reader(file))
            items = [r[1:-1] for r in rows[1:]] if "Question" in rows[0] else [r[:-1] for r in rows]
        else:
            items = [[r.get("question") or r["prompt"]] for r in read_records(path)]
        yield from ((path.parent.name, f"{path.name}:{n}", own) for n, own in enumerate(items, 1))


def disguised(parts, rng):
    question, *choices = parts
    label = rng.choice([" {1}", "\n{0}. {1}", " ({0}) {1}", "{0}、{1}"])
    text = question + "".join(map(label.format, "ABCD", choices, strict=False))
    text = rng.choice([str.upper, str.lower, str.title])(text)
    text = re.sub(r"[^\w\s]", lambda _: rng.choice(["", " ", ",", "，", "。", "-"]), text)
    text = re.sub(r"\s+", lambda _: rng.choice([" ", " ", "  ", "\n", ""]), text)
    return re.sub(r"[\u4e00-\u9fff]", lambda char: char[0] + " " * (rng.random() < 0.2), text)


def main():
    parser = arguments(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng, indexed = random.Random(options.seed), indexed_items(options.data)
    index = Index(pa.concat_tables(table for table, _ in indexed.values()))

    def find(texts):
        cleaned = prepare(pa.array(texts, pa.large_string()), *PREPARATION)
        return cleaned, index.find(cleaned).to_pylist()

    corpus = {
        name: [record["text"] for record in records]
        for name, records in read_corpus(options.data).items()
    }
    items = [
        own
        for own in published_items(options.data / "evals")
        if len(UNIT.findall(" ".join(own[2]))) >= 13
    ]
    pages = []
    for benchmark, _, parts in items:
        page = rng.choice(corpus["zh_web" if benchmark == "cmmlu" else "en_web"])[:4000]
        place = rng.randrange(len(page) + 1)
        pages.append(f"{page[:place]} {disguised(parts, rng)} {page[place:]}")
    found = {(hit["row"], hit["item"]) for hit in find(pages)[1]}
    missed = [own for row, own in enumerate(items) if (row, own[1]) not in found]
    planted, misses = (Counter(benchmark for benchmark, *_ in own) for own in (items, missed))
    flagged, hits = {}, []
    for name, texts in corpus.items():
        cleaned, own = find(texts)
        flagged[name] = len({hit["row"] for hit in own})
        for hit in own:
            text = cleaned[hit["row"]].as_py().encode()[hit["start"] : hit["end"]].decode()
            hits.append(f"{name}, {hit['item']}, {hit['match']}: {text[:300]}")
    report(
        items={name: counts for name, (_, counts) in indexed.items()},
        caught={name: f"{count - misses[name]} of {count}" for name, count in planted.items()},
        missed=[f"{name}: {' | '.join(parts)[:200]}" for _, name, parts in missed[:20]],
        documents=sum(map(len, corpus.values())),
        flagged={name: count for name, count in flagged.items() if count},
        hits=hits,
    )


if __name__ == "__main__":
    main()
