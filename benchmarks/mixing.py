"""Orders on the whole corpus, checked from the released files; or the speed of planning."""

import bisect
import math
import tempfile
import time
from collections import Counter

import numpy as np
import pyarrow.parquet as pq
from common import GPT2, arguments, corpus_sources, report, write_recipe

import corpus_platform
from corpus_platform.packing.layout import Shuffle, best_fit
from corpus_platform.stages import drawing, hands, ordering

BILINGUAL = {"weights": {"code": "15%", "rest": "85%"}, "languages": {"zh": "45%", "rest": "55%"}}
ORDERS = {
    "everything once": {},
    "bilingual, 30M": BILINGUAL | {"tokens": "30M"},
    "bilingual, 1M": BILINGUAL | {"tokens": "1M"},
    "books and news": {"tokens": "12M", "weights": {"books": 0.6, "news": 0.4, "rest": 0}},
    "temperature": {"tokens": "60M", "temperature": 0.7},
}
STRETCHES = 20


def fewest_rows(lengths, seq_len):
    """Best-fit-decreasing over all lengths at once, written apart from the product's."""
    rows, rooms = sum(length // seq_len for length in lengths), []
    for size in sorted((n % seq_len for n in lengths if n % seq_len), reverse=True):
        place = bisect.bisect_left(rooms, size)
        rows += place == len(rooms)
        bisect.insort(rooms, (rooms.pop(place) if place < len(rooms) else seq_len) - size)
    return rows


def check(recipe, order):
    release = corpus_platform.build(recipe, overrides={"mix": order}, workers=1)
    folder, config = release.path, release.config
    mix, seq_len = release.report["mix"], config["seq_len"]
    sql = "select id, domain, language, tokens, drawn_tokens from documents where uses > 0"
    ledger = {
        row["id"]: row for row in corpus_platform.query(recipe, sql, overrides={"mix": order})
    }
    rows = pq.read_table(
        [folder / name for name in config["paths"]["parquet"]["train"]],
        columns=["seq_lengths", "doc_ids", "doc_offsets"],
    ).to_pylist()
    pieces = [
        (n, *piece) for n, row in enumerate(rows) for piece in zip(*row.values(), strict=True)
    ]
    delivered, stretches, last_row, gaps = Counter(), Counter(), {}, []
    for row, length, name, offset in pieces:
        delivered[name] += length
        stretches[row * STRETCHES // len(rows), ledger[name]["domain"]] += length
        if (name, offset) in last_row:
            gaps.append(row - last_row[name, offset])
        last_row[name, offset] = row
    total, misses = sum(delivered.values()), []
    for axis, key in (("domain", "domains"), ("language", "by_language")):
        for label, account in mix[key].items():
            own = sum(n for name, n in delivered.items() if ledger[name][axis] == label)
            if account["ordered"] is not None:
                misses.append(abs(own / total - account["ordered_share"]))
            wanted = order.get("weights" if axis == "domain" else "languages", {}).get(label)
            if wanted:
                share = float(wanted[:-1]) / 100 if isinstance(wanted, str) else wanted
                misses.append(abs(own / total - share))
    lengths = [
        length
        for name, n in delivered.items()
        for length in [ledger[name]["tokens"]] * (n // ledger[name]["tokens"])
        + [n % ledger[name]["tokens"]]
    ]
    drift = (
        abs(n * STRETCHES / total - mix["domains"][domain]["delivered_share"])
        for (_, domain), n in stretches.items()
    )
    return {
        "ran": [stage for stage, count in release.tasks.items() if count["ran"]],
        "tokens": total,
        "tokens_in_equal_tokens_out": delivered
        == {n: r["drawn_tokens"] for n, r in ledger.items()},
        "worst_share_miss_points": round(100 * max(misses), 4),
        "most_epochs": max(n / ledger[name]["tokens"] for name, n in delivered.items()),
        "partial_draws": mix["partial_draws"],
        "rows": len(rows),
        "extra_rows_percent": round(100 * (len(rows) / fewest_rows(lengths, seq_len) - 1), 3),
        "split_though_fitting": sum(
            length < ledger[name]["tokens"] <= seq_len for _, length, name, _ in pieces
        ),
        "worst_stretch_drift_points": round(100 * max(drift), 2),
        "nearest_repeat_percent": round(100 * min(gaps) / len(rows), 1) if gaps else None,
    }


def planning(copies):
    """10 million draws, by pile as a build lays them out, against the rows of all at once."""
    random, count = np.random.default_rng(0), 10_000_002 // copies
    lengths = np.tile(random.lognormal(6.2, 1.2, count).astype(np.int64) + 1, copies)
    positions = (np.arange(copies)[:, None] + random.random(count)).ravel() / copies
    strata = random.integers(0, 30, len(lengths))
    piles = math.ceil((len(lengths) + lengths.sum() / 2048) / ordering.PILE_PIECES)
    members = [np.flatnonzero(np.arange(len(lengths)) % count % piles == n) for n in range(piles)]
    fewest = len(best_fit(lengths, 2048, 0).row_offsets) - 1
    started, rows = time.process_time(), 0
    for own in members:
        layout = best_fit(lengths[own], 2048, 0, Shuffle(positions[own], strata[own], copies))
        rows += len(layout.row_offsets) - 1
    seconds = round(time.process_time() - started, 2)
    return {"cpu_s": seconds, "extra_rows_percent": round(100 * (rows / fewest - 1), 3)}


def main():
    parser = arguments(__doc__)
    parser.add_argument("--planning", action="store_true", help="time the planning instead")
    parser.add_argument(
        "--partitioned", action="store_true", help="with limits so low that the corpus is large"
    )
    options = parser.parse_args()
    if options.partitioned:
        drawing.SECTION_DOCUMENTS, drawing.MAX_BUNDLES = 5000, 2000
        ordering.PILE_PIECES, hands.HAND_BYTES = 15_000, 16_000_000
    if options.planning:
        return report(once=planning(1), three_epochs=planning(3))
    with tempfile.TemporaryDirectory() as scratch:
        recipe = write_recipe(
            scratch,
            sources=corpus_sources(options.data),
            tokenizer={"from": GPT2},
            export="parquet",
        )
        return report(**{name: check(recipe, order) for name, order in ORDERS.items()})


if __name__ == "__main__":
    main()
