"""The main text of pages with a gold standard: mean F1 and speed, beside trafilatura."""

import re
import time
from collections import Counter, defaultdict
from statistics import mean

from common import arguments, read_records, report

from corpus_platform.sources.html import main_text

_UNIT = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]+")


def shingles(text):
    units = _UNIT.findall(text.lower())
    return Counter(tuple(units[at : at + 4]) for at in range(max(len(units) - 3, 1)))


def f1(text, gold):
    found, wanted = shingles(text), shingles(gold)
    return 2 * (found & wanted).total() / (found.total() + wanted.total())


def measure(extract, pages):
    extract(pages[0]["html"])
    started = time.process_time()
    texts = [extract(page["html"]) for page in pages]
    seconds = time.process_time() - started
    scores = defaultdict(list)
    for page, text in zip(pages, texts, strict=True):
        # Rules were chosen with the other sites' pages in view.
        half = "held out" if is_held_out(page) else "seen"
        for group in ("all", half, page["id"].rpartition("-")[0]):
            scores[group].append(f1(text, page["gold"]))
    speed = sum(len(page["html"].encode()) for page in pages) / 1e6 / seconds
    return {group: round(mean(own), 3) for group, own in sorted(scores.items())} | {
        "mb_per_cpu_s": round(speed, 1)
    }


def is_held_out(page):
    return sum(page["url"].split("/")[2].encode()) % 3 == 0


def main():
    import trafilatura

    pages = read_records(arguments(__doc__).parse_args().data / "html/pages.jsonl.zst")
    report(
        default=measure(lambda html: main_text(html, fast=False).text, pages),
        fast=measure(lambda html: main_text(html, fast=True).text, pages),
        trafilatura=measure(lambda html: trafilatura.extract(html) or "", pages),
    )


if __name__ == "__main__":
    main()
