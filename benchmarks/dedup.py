"""Planted copies in both languages, judged by exact Jaccard similarity over 5-unit shingles."""

import random
import tempfile
import unicodedata
from collections import Counter
from pathlib import Path

from common import UNIT, arguments, read_folder, report, write_recipe, write_records

import corpus_platform

FOLDERS = {
    "zh": ("zh_news", "zh_hant_wiki", "zh_medical"),
    "en": ("en_news", "en_web", "en_medical"),
}


def shingles(text):
    units = UNIT.findall(unicodedata.normalize("NFKC", text).lower())
    return {tuple(units[at : at + 5]) for at in range(max(1, len(units) - 4))}


def jaccard(first, second):
    first, second = shingles(first), shingles(second)
    return len(first & second) / len(first | second)


def altered(text, other, rng):
    """Scattered replacements, a cut tail or a pasted one, of random extent."""
    extent = rng.random()
    match rng.randrange(3):
        case 0:
            spare = UNIT.findall(other)
            return UNIT.sub(
                lambda u: rng.choice(spare) if rng.random() < 0.09 * extent else u[0], text
            )
        case 1:
            return text[: int(len(text) * (1 - 0.6 * extent))]
        case _:
            return f"{text}\n{other[: int(1.2 * extent * len(text))]}"


def main():
    parser = arguments(__doc__)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    originals, copies = [], []
    for language, folders in FOLDERS.items():
        records = [r for name in folders for r in read_folder(options.data / "corpus" / name)]
        texts = [record["text"] for record in records if len(record["text"]) >= 200]
        rng.shuffle(texts)
        for number, (text, other) in enumerate(zip(texts[:4000], texts[4000:], strict=False)):
            originals.append({"id": f"{language}-{number}", "text": text})
            copies.append({"id": f"{language}-{number}", "text": altered(text, other, rng)})
    with tempfile.TemporaryDirectory() as scratch:
        sources = {
            name: write_records(Path(scratch, f"{name}.jsonl"), records)
            for name, records in (("originals", originals), ("copies", copies))
        }
        recipe = write_recipe(
            scratch,
            sources=sources,
            languages="any",
            rules=False,
            dedup={"passages": False},
            tokenizer=False,
        )
        corpus_platform.build(recipe)
        rows = corpus_platform.query(
            recipe, "select id, source, source_id, kept, duplicate_of, text from documents"
        )
    texts = {row["id"]: row["text"] for row in rows}
    original_of = {row["source_id"]: row["text"] for row in rows if row["source"] == "originals"}
    planted, removed = Counter(), Counter()
    for row in rows:
        if row["source"] == "copies":
            similarity = jaccard(row["text"], original_of[row["source_id"]])
            floor = next(step for step in (0.8, 0.7, 0.55, 0) if similarity >= step)
            planted[row["source_id"][:2], floor] += 1
            removed[row["source_id"][:2], floor] += not row["kept"]
    merged = [jaccard(r["text"], texts[r["duplicate_of"]]) for r in rows if r["duplicate_of"]]
    report(
        removed_of_planted={
            f"{language}, Jaccard from {floor}": f"{removed[language, floor]} of {count}"
            for (language, floor), count in sorted(planted.items())
        },
        merged_pairs=len(merged),
        lowest_merged_jaccard=round(min(merged), 3),
    )


if __name__ == "__main__":
    main()
