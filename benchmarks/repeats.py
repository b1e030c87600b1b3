"""What dedup leaves and removes on the public corpus: the audit, passages, and a huge cluster."""

import random
import tempfile
from collections import Counter
from pathlib import Path

from common import (
    UNFILTERED,
    UNIT,
    arguments,
    build,
    corpus_sources,
    read_corpus,
    read_folder,
    report,
    write_recipe,
    write_records,
)

import corpus_platform

PAGES = ("en_web", "en_news", "zh_web", "zh_news")
SPARED = ("en_books", "zh_books", "code", "en_math", "zh_math")
PLAIN = UNFILTERED | {"tokenizer": False}


def audit(data, scratch, rng):
    """A fifth of all documents are copies: half exact, half with 1% of their units replaced."""
    texts = [record["text"] for records in read_corpus(data).values() for record in records]

    def copy(text):
        rate = rng.choice([0, 0.01])
        return (
            UNIT.sub(lambda unit: "x" if rng.random() < rate else unit[0], text) if rate else text
        )

    copies = [{"text": copy(text)} for text in rng.sample(texts, len(texts) // 4)]
    sources = corpus_sources(data) | {"copies": write_records(scratch / "copies.jsonl", copies)}
    recipe = write_recipe(scratch, sources=sources, **PLAIN)
    figures = {}
    for name, overrides in (("on", {}), ("off", {"dedup": False})):
        found = corpus_platform.build(recipe, overrides=overrides, workers=1).report["audit"]
        figures[name] = {key: value for key, value in found.items() if key != "pairs"}
    return figures


def boilerplate(number, rng):
    """Menus on one line and on many, and footers, in either language."""
    if number % 2:
        names = "首页 新闻 体育 财经 娱乐 科技 汽车 房产 教育 旅游 关于我们 联系方式 登录".split()
        footer = f"版权所有 © {2000 + number} 示例网{number}\n未经书面授权，禁止转载或建立镜像。"
    else:
        names = "Home News Sport Business Culture Travel Shop About Contact Jobs Help Login".split()
        footer = f"Copyright {2000 + number} Example Media.\nSite {number}. All rights reserved."
    menu = rng.choice([" | ", "\n", " "]).join(rng.sample(names, rng.randint(6, 9)))
    return (menu, "{1}\n{0}") if number % 4 < 2 else (footer, "{0}\n{1}")


def passages(data, scratch, rng):
    """No domain is declared, so code and mathematics must be recognised."""
    folders, planted = read_corpus(data), {}
    for number in range(20):
        text, layout = boilerplate(number, rng)
        source = rng.choice([name for name in PAGES if name.startswith(("en", "zh")[number % 2])])
        free = [r for r in folders[source] if (source, r["id"]) not in planted]
        for record in rng.sample([r for r in free if len(r["text"]) > 300], 50):
            record["text"] = layout.format(record["text"], text)
            planted[source, record["id"]] = text
    sources = corpus_sources(data, domains=False) | {
        name: write_records(scratch / f"{name}.jsonl", folders[name]) for name in PAGES
    }
    recipe = write_recipe(scratch, sources=sources, **PLAIN)
    release = corpus_platform.build(recipe, workers=1)
    columns = "source, source_id, kept, drop_reason, text, bytes, cut_bytes"
    fates, lost, sizes = Counter(), Counter(), Counter()
    for row in corpus_platform.query(recipe, f"select {columns} from documents"):
        if row["kept"] and (text := planted.get((row["source"], row["source_id"]))):
            parts = [text, *(line for line in text.split("\n") if len(line) > 12)]
            fates["left" if any(part in row["text"] for part in parts) else "gone"] += 1
        sizes[row["source"]] += row["bytes"]
        lost[row["source"]] += row["bytes"] if row["drop_reason"] == "stub" else row["cut_bytes"]
    return {
        "planted_in_kept_pages": fates,
        "lost": {name: f"{lost[name] / size:.2%}" for name, size in sizes.items()},
        "lost_bytes": {name: lost[name] for name in SPARED},
        **release.report["duplicates"]["passages"],
    }


def cluster(data, scratch, rng):
    """Near-copies of one page beside 1,000 other texts: the whole build, in one process."""
    texts = [record["text"] for record in read_folder(data / "corpus" / "en_medical")]
    page, figures = read_folder(data / "corpus" / "en_news")[0]["text"][:500], {}
    for count in (50_000, 200_000):
        copies = [f"{page} Request {rng.getrandbits(64):x}." for _ in range(count)]
        path = write_records(scratch / f"{count}.jsonl", [{"text": t} for t in copies + texts])
        run = build(
            write_recipe(scratch / str(count), sources={"pages": path}, **PLAIN), "--workers", 1
        )
        figures[count] = {
            "kept": run.result["funnel"]["documents_out"],
            "cpu_s": round(run.cpu_s, 2),
            "peak_mb": round(run.peak_mb),
        }
    return figures


def main():
    parts = {part.__name__: part for part in (audit, passages, cluster)}
    parser = arguments(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, help="build in this folder, and leave it")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        report(
            **{options.part: parts[options.part](options.data, folder, random.Random(options.seed))}
        )


if __name__ == "__main__":
    main()
