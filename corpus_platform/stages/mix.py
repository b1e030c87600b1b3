"""The `mix` stage."""

import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import numbers
from corpus_platform.core.errors import RecipeError
from corpus_platform.core.formatting import short_count
from corpus_platform.mixing.presets import missing_domains
from corpus_platform.mixing.receipt import ACCOUNTS, USES, model_budget, receipt
from corpus_platform.stages import curated, drawing, ordering
from corpus_platform.stages.exchange import Exchange, Inbox
from corpus_platform.stages.finding import Finding
from corpus_platform.stages.graph import Graph, Rounds
from corpus_platform.stages.hands import hands
from corpus_platform.stages.task import Planned, Stats, Task
from corpus_platform.stages.tokenizer import synthetic_sources
from corpus_platform.store.store import Output
from corpus_platform.store.stored import Receipt, Stored
from corpus_platform.tokenizing.fit import MIN_BYTES_PER_TOKEN

PART = "mix"
# A lot of documents holds this many bytes of text for each of `pack.shard_tokens`.
_BYTES_PER_TOKEN = 4
_MAX_SHARE_MISS = 0.001
_MIN_FIT_BYTES, _MIN_FIT_SHARE = 10_000, 0.01


@dataclass(frozen=True)
class Series:
    """Files that are read in one go: a split, or one phase of the training split."""

    split: str
    phase: str | None = None
    number: int = 0

    @property
    def name(self) -> str:
        return f"{self.split}-{self.number:02d}-{self.phase}" if self.phase else self.split

    def stem(self, index: int) -> str:
        """Of its nth file. A split's stems sort in training order."""
        label = f"{self.number:02d}-{self.phase}-" if self.phase else ""
        return f"{self.split}/{label}{index:05d}"

    def stems(self, piles: list[Receipt]) -> list[str]:
        """Of the lots that these piles have laid out."""
        return [self.stem(index) for index in range(len(ordering.lots_in(piles)))]


def rounds(graph: Graph) -> Rounds:
    """How often each document is used, in which phase, and the shuffled order of the draws."""
    recipe, strata, own_hands = graph.recipe, drawing.strata_of(graph), hands(graph)
    phases = [phase.name for phase in recipe.mix.phases]
    rows = [phase.seq_len or recipe.pack.seq_len for phase in recipe.mix.phases]
    longest_row = max(rows, default=recipe.pack.seq_len) if recipe.tokenizer else None
    by_luck = {"seed": recipe.seed, "longest_row": longest_row}
    labelled = {"strata": list(strata), "synthetic": synthetic_sources(graph)}

    sections = yield from drawing.bundled(graph, own_hands, strata)
    exchange = Exchange.of("owed", senders=1, partitions=len(sections))
    arguments = {
        "sections": [section.files[drawing.BUNDLES] for section in sections],
        "splits": drawing.splits_of(graph),
        "settings": recipe.mix,
        "exchange": exchange,
    }
    yield [Task("apportion", drawing.apportion, arguments | labelled | by_luck)]
    plan = graph.receipt("mix", "apportion")
    owed = yield from exchange.deliver(graph, "mix", [plan])

    piles = _pile_counts(graph, plan.stats)
    exchange = Exchange.of("drawn", senders=len(sections), partitions=sum(piles.values()))
    shared = {"piles": list(piles.values()), "phases": len(phases), "exchange": exchange} | by_luck
    yield [
        Task(f"draw-{n}", drawing.draw, {"section": section.files, "owed": owed[n]} | shared)
        for n, section in enumerate(sections)
    ]
    drawn = [graph.receipt("mix", f"draw-{n}") for n in range(len(sections))]
    draws, sizes, weights = np.sum([own.stats["totals"] for own in drawn], axis=0).tolist()
    if not all(draws):
        raise RecipeError("mix: no document fits so small a budget. Raise mix.tokens.")
    inboxes = yield from exchange.deliver(graph, "mix", drawn)
    names, inboxes = yield from _shuffle(graph, piles, weights, inboxes, len(own_hands))

    shared = {"phases": phases, "has_tokens": bool(recipe.tokenizer)}
    tasks: list[Planned] = []
    for n, (hand, inbox) in enumerate(zip(own_hands, inboxes, strict=True)):
        files = [graph.file("curated", graph.shards[index], curated.CANDIDATES) for index in hand]
        arguments = {"inbox": inbox, "rows": [file.rows or 0 for file in files]}
        tasks.append(Task(f"uses-{n}", ordering.record_uses, arguments | shared))
    arguments = {
        "usage": [own.files[drawing.USAGE] for own in drawn],
        "orders": dict(zip(["", *phases], plan.stats["orders"], strict=True)),
        "series": [
            {"series": vars(series), "draws": draws[n], "size": sizes[n], "piles": names[n]}
            for n, series in enumerate(piles)
        ],
        "unit": "tokens" if recipe.tokenizer else "bytes",
        "model": model_budget(recipe.mix),
    }
    yield [*tasks, Task(PART, account, arguments | labelled)]


def _pile_counts(graph: Graph, plan: Stats) -> dict[Series, int]:
    """A draw is packed as one piece, and one more for each row that it fills."""
    counts = {}
    for names, size, draws in zip(plan["series"], plan["sizes"], plan["about_draws"], strict=True):
        series = Series(*names)
        counts[series] = math.ceil(
            (draws + size / seq_len_of(graph, series)) / ordering.PILE_PIECES
        )
    return counts


def _shuffle(
    graph: Graph, piles: dict[Series, int], weights: list[int], inboxes: list[Inbox], hands: int
) -> Generator[list[Planned], None, tuple[list[list[str]], list[Inbox]]]:
    """Returns the names of each series' piles, and each hand's draws."""
    limit = graph.recipe.pack.shard_tokens * _BYTES_PER_TOKEN
    exchange = Exchange.of("placed", senders=len(inboxes), partitions=hands)
    shared, waiting = {"seed": graph.recipe.seed, "exchange": exchange}, enumerate(inboxes)
    tasks = [
        [
            Task(
                f"pile-{n}",
                ordering.shuffle_pile,
                {"inbox": inbox, "series": series, "slots": slots} | shared,
            )
            for slots, (n, inbox) in zip(own, waiting, strict=False)
            if inbox
        ]
        for series, own in enumerate(ordering.slots_for(list(piles.values()), weights, limit))
    ]
    yield [task for own in tasks for task in own]
    senders = [graph.receipt("mix", task.part) for own in tasks for task in own]
    names = [[task.part for task in own] for own in tasks]
    return names, (yield from exchange.deliver(graph, "mix", senders))


def account(
    _out: Output,
    *,
    usage: list[Stored],
    orders: dict[str, Stats],
    series: list[Stats],
    unit: str,
    model: Stats | None,
    strata: list[drawing.Labels],
    synthetic: list[str],
) -> Stats:
    """`orders` has that of the whole mix first, and then each phase's."""
    table, receipts = pa.concat_tables(file.table() for file in usage), {}
    for scope, (phase, order) in enumerate(orders.items()):
        own = table.filter(numbers(table["scope"]) == scope)
        pool = drawing.pool_of(own, strata, synthetic)
        receipts[phase] = receipt(pool, {name: numbers(own[name]) for name in USES}, order)
    return {
        "unit": unit,
        **receipts.pop(""),
        "phases": receipts,
        "held_out": {
            split: {"documents": facts["draws"], "size": facts["size"]}
            for facts in series
            if (split := facts["series"]["split"]) != curated.TRAIN
        },
        "model": model,
        "text_bytes": pool.labels["language"].sums(numbers(own["bytes"])),
        "series": series,
    }


def series_of(graph: Graph) -> list[tuple[Series, Stats]]:
    """In output order, each with its `draws`, `size` and the names of its `piles`."""
    found = graph.receipt("mix", PART).stats["series"]
    return [(Series(**facts["series"]), facts) for facts in found]


def seq_len_of(graph: Graph, series: Series) -> int:
    own = graph.recipe.mix.phases[series.number].seq_len if series.phase else None
    return own or graph.recipe.pack.seq_len


def piles_of(graph: Graph, stage: str = "mix") -> dict[Series, list[Receipt]]:
    """Of the stage's tasks that are named after the piles."""
    return {
        series: [graph.receipt(stage, name) for name in facts["piles"]]
        for series, facts in series_of(graph)
    }


def used_hands(graph: Graph) -> list[tuple[range, Receipt]]:
    """Each hand, and the receipt of its `record_uses`."""
    return [(hand, graph.receipt("mix", f"uses-{n}")) for n, hand in enumerate(hands(graph))]


def uses_files(graph: Graph) -> dict[int, Stored]:
    """The ledger's columns by the shard's place, as far as they are built."""
    found = graph.receipts["mix"]
    return {
        index: used.files[ordering.uses_file(index - hand.start)]
        for n, hand in enumerate(hands(graph) if found else ())
        if (used := found.get(f"uses-{n}"))
        for index in hand
    }


def summary(graph: Graph) -> Stats:
    stats = graph.receipt("mix", PART).stats
    return {name: value for name, value in stats.items() if name != "series"}


def findings(graph: Graph) -> Iterator[Finding]:
    stats, settings = graph.receipt("mix", PART).stats, graph.recipe.mix
    if stats["unit"] == "tokens":
        yield from _misfit_languages(stats)
    for phase in settings.stretches:
        own = stats["phases"][phase.name] if phase else stats
        where = f"Phase `{phase.name}`" if phase else "The mix"
        misses = [
            f"`{name}` {row['delivered_share']:.2%} for {row['ordered_share']:.2%}"
            for key in ACCOUNTS.values()
            for name, row in own[key].items()
            if row["ordered"]
            and abs(row["delivered_share"] - row["ordered_share"]) > _MAX_SHARE_MISS
        ]
        if misses:
            yield Finding(
                "mix_missed",
                f"{where} delivers {', '.join(misses)}. Whole documents come no closer in a "
                f"budget of {short_count(own['ordered'])} {stats['unit']}.",
            )
        if missing := missing_domains(blend := settings.blend(phase), own["domains"]):
            yield Finding(
                "preset_incomplete",
                f"{where} follows the preset `{blend.preset}`, but no kept document is in "
                f"{', '.join(f'`{name}`' for name in missing)}. The others took their shares.",
            )


def _misfit_languages(stats: Stats) -> Iterator[Finding]:
    for language, size in stats["text_bytes"].items():
        row = stats["by_language"][language]
        ratio = size / row["available"]
        matters = size >= _MIN_FIT_BYTES and row["delivered_share"] >= _MIN_FIT_SHARE
        if matters and ratio < MIN_BYTES_PER_TOKEN:
            yield Finding(
                "tokenizer_fit",
                f"The tokenizer fits `{language}` badly: {ratio:.2f} bytes per token, where "
                f"{MIN_BYTES_PER_TOKEN} is the least expected. `corpus tokenizer compare` shows "
                "what others would give.",
                language=language,
            )
