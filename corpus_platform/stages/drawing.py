"""The `mix` stage's choice of documents, in three steps of bounded size.

The kept documents are lined up by source, domain and language, and the line is cut into sections.
Each section ties its documents into bundles, one task schedules the bundles, and each section
then draws the documents that its bundles owe.
"""

import math
from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import categories, numbers, offsets_of
from corpus_platform.core.compiled import I64
from corpus_platform.core.errors import RecipeError
from corpus_platform.core.hashing import lottery
from corpus_platform.core.shuffling import enumerate_repeats
from corpus_platform.mixing.bundles import bundle, open_bundles
from corpus_platform.mixing.pool import AXES, Pool
from corpus_platform.mixing.receipt import ordered, usage, usage_of_runs
from corpus_platform.mixing.sampling import Draws
from corpus_platform.mixing.schedule import schedule
from corpus_platform.mixing.settings import MixSettings
from corpus_platform.stages import curated, tally, tokens
from corpus_platform.stages.exchange import Addressed, Exchange, Inbox, Load, gather
from corpus_platform.stages.graph import Graph
from corpus_platform.stages.hands import ROW_BYTES
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt, Stored

DOCUMENTS, BUNDLES, USAGE = "documents.parquet", "bundles.parquet", "usage.parquet"
SECTION_DOCUMENTS = 250_000
# A corpus with more documents than this is scheduled in about this many bundles.
MAX_BUNDLES = 250_000
# A small stratum still has this many, so that its ranks by quality are good to a percent.
_MIN_BUNDLES = 100
_AMOUNTS = pa.schema(dict.fromkeys(("series", "bundle", "amount"), pa.int64()))

# A domain, a language and a source.
Labels = tuple[str, ...]


@dataclass(frozen=True)
class Stratum:
    labels: Labels
    index: int
    first: int
    """Where its stretch of the line starts."""
    documents: int


def strata_of(graph: Graph) -> dict[Labels, Stratum]:
    counts = Counter[Labels]()
    for group in curated.kept_groups(graph):
        counts[tuple(group[axis] for axis in AXES)] += group["documents"]
    names = sorted(counts)
    firsts = [0, *accumulate(counts[labels] for labels in names)]
    return {labels: Stratum(labels, n, firsts[n], counts[labels]) for n, labels in enumerate(names)}


def splits_of(graph: Graph) -> list[str]:
    return [curated.TRAIN, *sorted(graph.recipe.holdout)]


def bundled(
    graph: Graph, hands: list[range], strata: dict[Labels, Stratum]
) -> Generator[list[Planned], None, list[Receipt]]:
    """Yields the rounds that make the sections, and returns the receipt of each."""
    recipe, total = graph.recipe, sum(stratum.documents for stratum in strata.values())
    sections = math.ceil(total / SECTION_DOCUMENTS)
    shared = {
        "splits": splits_of(graph),
        "section_documents": math.ceil(total / sections),
        "most": math.ceil(total / MAX_BUNDLES),
    }
    loads = []
    for index, hand in enumerate(hands):
        shards = graph.shards[hand.start : hand.stop]
        present = {
            (group["domain"], group["language"], shard.source)
            for shard in shards
            for group in tally.kept(graph.receipt("curated", shard).stats["groups"])
        }
        arguments = {
            "hand": index,
            "candidates": [graph.file("curated", s, curated.CANDIDATES) for s in shards],
            "counts": [graph.file("tokens", s, tokens.COUNTS) for s in shards if recipe.tokenizer],
            "sources": [shard.source for shard in shards],
            "strata": [strata[labels] for labels in sorted(present)],
        }
        loads += [Load(read_kept, arguments | shared)] if present else []
    inboxes = yield from gather(graph, "mix", "kept", loads, sections)
    tasks = [
        Task(f"tie-{n}", tie, {"inbox": inbox, "settings": recipe.mix, "seed": recipe.seed})
        for n, inbox in enumerate(inboxes)
        if inbox
    ]
    yield list(tasks)
    return [graph.receipt("mix", task.part) for task in tasks]


def read_kept(
    *,
    hand: int,
    candidates: list[Stored],
    counts: list[Stored],
    sources: list[str],
    strata: list[Stratum],
    splits: list[str],
    section_documents: int,
    most: int,
) -> Addressed:
    """Sizes are tokens, with each document's end token; without `counts` they are bytes."""
    table = pa.concat_tables(file.table() for file in candidates)
    sizes = (
        pa.concat_tables(file.table() for file in counts)["tokens"] if counts else table["bytes"]
    )
    shards, rows = enumerate_repeats(np.array([file.rows or 0 for file in candidates]))
    kept = np.flatnonzero(table["split"].is_valid())
    table, shards = table.take(kept), shards[kept]
    labels = (table["domain"], table["language"], pa.array(sources).take(shards))
    codes, names = categories(pc.binary_join_element_wise(*labels, "\n"))
    known = {"\n".join(stratum.labels): stratum for stratum in strata}
    indices, firsts, totals = np.array(
        [(own.index, own.first, own.documents) for own in map(known.__getitem__, names)]
    )[codes].T
    small = {
        "hand": np.full(len(kept), hand),
        "shard": shards,
        "row": rows[kept],
        "split": numbers(pc.index_in(table["split"], pa.array(splits))),
        "stratum": indices,
        "most": np.minimum(most, -(-totals // _MIN_BUNDLES)),
    }
    columns = {name: values.astype(np.int32) for name, values in small.items()} | {
        "size": sizes.take(kept).cast(pa.int64()),
        "bytes": table["bytes"].cast(pa.int64()),
        **{name: table[name] for name in ("identity", "quality_score", "cluster_size")},
    }
    places = firsts + (numbers(table["identity"]) % totals.astype(np.uint64)).astype(np.int64)
    return pa.table(columns), places // section_documents


def tie(out: Output, *, inbox: Inbox, settings: MixSettings, seed: int) -> Stats:
    documents = inbox.read().combine_chunks()
    order, bundles = bundle(documents, settings, seed)
    needed = ["hand", "shard", "row", "identity", "stratum", "size", "bytes"]
    out.write_table(DOCUMENTS, documents.select(needed).take(order))
    out.write_table(BUNDLES, bundles)
    return {}


def pool_of(table: pa.Table, strata: list[Labels], synthetic: list[str]) -> Pool:
    """`table` has the number of a `stratum` in place of its labels."""
    for axis, names in zip(AXES, zip(*strata, strict=True), strict=True):
        table = table.append_column(axis, pa.array(names).take(table["stratum"]))
    return Pool.of(table, synthetic)


def apportion(
    out: Output,
    *,
    sections: list[Stored],
    strata: list[Labels],
    splits: list[str],
    synthetic: list[str],
    settings: MixSettings,
    seed: int,
    longest_row: int | None,
    exchange: Exchange,
) -> Stats:
    """Tell each section how much its bundles owe to each series: the phases, then other splits."""
    bundles = pa.concat_tables(file.table() for file in sections).combine_chunks()
    split_of, sizes = numbers(bundles["split"]), numbers(bundles["size"])
    if not len(training := np.flatnonzero(split_of == 0)):
        raise RecipeError("`holdout` leaves no document for training.")
    pool = pool_of(bundles.take(training), strata, synthetic)
    deliveries = schedule(pool, settings, seed, longest_row or math.inf)
    series, owed = [], []
    for number, delivery in enumerate(deliveries):
        amounts = delivery.draws.per_document(len(training))
        series.append((curated.TRAIN, delivery.phase and delivery.phase.name, number))
        owed.append((training[amounts > 0], amounts[amounts > 0]))
    for code, split in enumerate(splits[1:], 1):
        if len(own := np.flatnonzero(split_of == code)):
            series.append((split, None, 0))
            owed.append((own, sizes[own]))
    chosen, amounts = map(np.concatenate, zip(*owed, strict=True))
    series_of = np.repeat(np.arange(len(owed)), [len(own) for own, _ in owed])
    section_of, places = enumerate_repeats(np.array([file.rows or 0 for file in sections]))
    table = pa.table([series_of, places[chosen], amounts], _AMOUNTS.names)
    draws = amounts / sizes[chosen] * numbers(bundles["documents"])[chosen]
    return {
        "series": series,
        "sizes": [int(own.sum()) for _, own in owed],
        "about_draws": np.ceil(np.bincount(series_of, draws)).astype(np.int64).tolist(),
        "orders": [ordered(deliveries), *(ordered([own]) for own in deliveries if own.phase)],
        **exchange.send(out, table, section_of[chosen]),
    }


def draw(
    out: Output,
    *,
    section: dict[str, Stored],
    owed: Inbox,
    piles: list[int],
    phases: int,
    seed: int,
    longest_row: int | None,
    exchange: Exchange,
) -> Stats:
    """Send each draw to one of its series' `piles`; all draws of a document go to the same."""
    table, tied = section[DOCUMENTS].table(), section[BUNDLES].table()
    sizes, identities = numbers(table["size"]), numbers(table["identity"])
    series, chosen, amounts = map(numbers, owed.read(_AMOUNTS).columns)
    orders = [(chosen[series == n], amounts[series == n]) for n in range(len(piles))]
    luck = lottery(identities, seed, "draw")
    drawn = open_bundles(numbers(tied["documents"]), sizes, luck, orders, longest_row or math.inf)
    out.write_table(
        USAGE, _usage(tied, sizes, [Draws.joined(drawn[: phases or 1]), *drawn[:phases]])
    )
    draws = Draws.joined(drawn)
    series = np.repeat(np.arange(len(drawn)), [len(own.documents) for own in drawn])
    portions = draws.lengths / sizes[draws.documents]
    weights = ROW_BYTES + np.ceil(numbers(table["bytes"])[draws.documents] * portions)
    added = {
        "start": draws.starts,
        "end": draws.ends,
        "is_partial": portions < 1,
        "weight": weights.astype(np.int64),
    }
    table = table.drop_columns(["size", "bytes"]).take(draws.documents)
    for name, values in added.items():
        table = table.append_column(name, [values])
    tickets = (lottery(identities, seed, "pile") >> np.uint64(1)).astype(np.int64)
    pile_of = offsets_of(np.array(piles))[series] + tickets[draws.documents] % np.take(
        piles, series
    )
    totals = (np.bincount(series, own, len(piles)) for own in (None, draws.lengths, weights))
    return {
        "totals": [own.astype(np.int64).tolist() for own in totals],
        **exchange.send(out, table, pile_of),
    }


def _usage(bundles: pa.Table, sizes: I64, scopes: list[Draws]) -> pa.Table:
    """For each `scope`, a row for each stratum and length of the training split."""
    keys = [numbers(bundles[name]) for name in ("split", "stratum", "length")]
    firsts = np.append(0, np.flatnonzero(np.any(np.diff(keys), axis=0)) + 1)
    starts = offsets_of(numbers(bundles["documents"]))[firsts]
    columns = {name: bundles[name].take(firsts) for name in ("identity", "stratum", "length")} | {
        name: np.add.reduceat(numbers(bundles[name]), firsts) for name in ("size", "bytes")
    }
    return pa.concat_tables(
        pa.table(
            columns
            | usage_of_runs(usage(sizes, draws), starts)
            | {"scope": np.full(len(firsts), scope)}
        ).filter(keys[0][firsts] == 0)
        for scope, draws in enumerate(scopes)
    )
