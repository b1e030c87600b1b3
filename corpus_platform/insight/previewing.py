"""What a change to the recipe would do, tried in a scratch store that is then thrown away."""

import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import categories, constant, numbers, whole
from corpus_platform.core.compiled import I64, Bools
from corpus_platform.core.errors import CorpusError
from corpus_platform.engines.processes import ProcessPool
from corpus_platform.engines.threads import ThreadPool
from corpus_platform.stages import building, curated, filtered, tally, tokens
from corpus_platform.stages.graph import Graph, Shard
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.runner import Runner
from corpus_platform.stages.signals import SIGNALS
from corpus_platform.store.store import Overlay
from corpus_platform.store.stored import side_by_side

# Up to this size, dedup is tried too. Beyond it, that takes more than a moment.
MAX_EXACT_DOCUMENTS = 200_000
_FILTER_STAGES = ("cutoffs", "filtered")
_EXAMPLES, _EXAMPLE_CHARS = 5, 200
_GROUPS = ("source", "language", "domain", "reason")


@dataclass(frozen=True)
class _Side:
    """One shard under one of the two recipes."""

    graph: Graph
    shard: Shard
    stage: str
    """Whose verdicts count: `curated`, or short of that `filtered`."""

    def verdicts(self) -> pa.Table:
        stages = [("filtered", filtered.VERDICTS), ("curated", curated.VERDICTS)]
        file = self.graph.file(self.stage, self.shard, dict(stages)[self.stage])
        return file.table(["drop_reason"])

    def passes(self) -> Bools:
        return numbers(
            self.graph.file("filtered", self.shard, filtered.SURVIVORS).column("survives")
        )

    def ids(self) -> pa.Array:
        return whole(self.graph.file("cleaned", self.shard, RECORDS).column("id"))

    def describe(self, rows: I64, tokens_per_byte: float) -> pa.Table:
        graph, shard = self.graph, self.shard
        table = side_by_side(
            graph.file("signals", shard, SIGNALS).table(["language", "bytes"]),
            graph.file("filtered", shard, filtered.VERDICTS).table(["domain"]),
        ).take(rows)
        counted = graph.receipts["tokens"].get(shard.name)
        counts = counted.files[tokens.COUNTS].column("tokens").take(rows) if counted else None
        estimate = pa.array(numbers(table["bytes"]) * tokens_per_byte)
        table = table.append_column("tokens", estimate if counts is None else counts)
        return table.append_column("source", constant(shard.source, len(rows)))

    def examples(self, rows: I64, reasons: pa.Array) -> list[dict[str, Any]]:
        texts = self.graph.file("cleaned", self.shard, TEXT).column("text").take(rows).to_pylist()
        return [
            {
                "id": identity,
                "source": self.shard.source,
                "reason": reason,
                "text": text[:_EXAMPLE_CHARS],
            }
            for identity, reason, text in zip(
                self.ids().take(rows).to_pylist(), reasons.to_pylist(), texts, strict=False
            )
        ]


@dataclass
class _Flow:
    """The documents that would move in one direction."""

    wanted_examples: int
    sums: dict[str, Counter[tuple[str, str]]] = field(
        default_factory=lambda: {name: Counter() for name in _GROUPS}
    )
    examples: list[dict[str, Any]] = field(default_factory=list)

    def add(self, side: _Side, rows: I64, reasons: pa.Array, tokens_per_byte: float) -> None:
        if not len(rows):
            return
        table = side.describe(rows, tokens_per_byte).append_column("reason", reasons)
        for name, sums in self.sums.items():
            codes, values = categories(table[name])
            for amount, weights in (("documents", None), ("tokens", numbers(table["tokens"]))):
                totals = np.bincount(codes, weights).round().astype(int).tolist()
                sums.update({(value, amount): n for value, n in zip(values, totals, strict=True)})
        if room := self.wanted_examples - len(self.examples):
            self.examples += side.examples(rows[:room], reasons[:room])

    def total(self, amount: str) -> int:
        return sum(n for (_, kind), n in self.sums["source"].items() if kind == amount)

    def describe(self) -> dict[str, Any]:
        amounts = ("documents", "tokens")
        by = {
            f"by_{name}": {value: {a: sums[value, a] for a in amounts} for value, _ in sorted(sums)}
            for name, sums in self.sums.items()
        }
        return {amount: self.total(amount) for amount in amounts} | by | {"examples": self.examples}


def preview(
    base: Graph, changed: Graph, *, exact: bool = False, examples: int = _EXAMPLES
) -> dict[str, Any]:
    """Compare a built recipe with `changed`. `exact` tries every stage up to the verdicts."""
    books, plans = curated.groups(base), building.plan(changed.fresh())
    exact = exact or tally.total(books, "documents") <= MAX_EXACT_DOCUMENTS
    deciding = list(plans)[: list(plans).index("curated") + 1]
    costly = [name for name in deciding if plans[name].stale and name not in _FILTER_STAGES]
    if costly and not exact:
        raise CorpusError(
            f"This change reruns `{costly[0]}`, which stored columns cannot stand in for. "
            "Add --exact to try it all the same, or use `corpus build --smoke`."
        )
    stage = "curated" if exact else "filtered"
    lost, gained, flips = _Flow(examples), _Flow(examples), 0
    with tempfile.TemporaryDirectory(prefix="preview-") as scratch:
        trial = changed.fresh(store=Overlay(Path(scratch), base.store))
        with closing(ProcessPool() if exact else ThreadPool()) as engine:
            Runner(trial, engine).run(stage)
        for before, after in _pairs(base, trial, stage):
            flips += _compare(before, after, lost, gained, _tokens_per_byte(base, before))
    kept = tally.total(tally.kept(books), "documents")
    return {
        "kept_before": kept,
        "kept_after": kept - lost.total("documents") + gained.total("documents"),
        "changed": lost.total("documents") + gained.total("documents"),
        "filter_verdicts_changed": flips,
        "lost": lost.describe(),
        "gained": gained.describe(),
        "estimates": ["gained tokens"]
        if exact
        else ["documents and tokens, which leave out dedup's response"],
        "exact": exact,
        "would_rerun": {
            name: {"stale": plan.stale, "waiting": plan.waiting}
            for name, plan in plans.items()
            if plan.reasons
        },
    }


def _pairs(base: Graph, trial: Graph, stage: str) -> Iterator[tuple[_Side | None, _Side | None]]:
    old, new = set(base.shards), set(trial.shards)
    for shard in dict.fromkeys(base.shards + trial.shards):
        yield (
            _Side(base, shard, "curated") if shard in old else None,
            _Side(trial, shard, stage) if shard in new else None,
        )


def _tokens_per_byte(base: Graph, side: _Side | None) -> float:
    """Of the shard's kept documents, or failing that of the corpus's."""
    counted = base.receipts["tokens"]
    own = [side.shard] if side and side.shard.name in counted else []
    for shards in (own, [shard for shard in base.shards if shard.name in counted]):
        groups = [g for shard in shards for g in base.receipt("curated", shard).stats["groups"]]
        if size := tally.total(tally.kept(groups), "bytes"):
            return float(sum(counted[shard.name].stats["tokens"] for shard in shards) / size)
    return 0.0


def _compare(
    before: _Side | None, after: _Side | None, lost: _Flow, gained: _Flow, rate: float
) -> int:
    """Add a shard's moves to the flows, and count its changed filter verdicts."""
    if before and after and _same_records(before, after):
        flipped = before.passes() != after.passes()
        old, new = (whole(side.verdicts()["drop_reason"]) for side in (before, after))
        # Short of dedup, a document's fate is taken to change only if its filter verdict does.
        moves = flipped if after.stage == "filtered" else True
        was_kept, is_kept = numbers(old.is_null()), numbers(new.is_null())
        for flow, side, chosen, reasons in (
            (lost, before, was_kept & ~is_kept, new),
            (gained, after, is_kept & ~was_kept, old),
        ):
            rows = np.flatnonzero(chosen & moves)
            flow.add(side, rows, reasons.take(rows), rate)
        return int(flipped.sum())
    for flow, own, other in ((lost, before, after), (gained, after, before)):
        if own:
            reasons = _fates_elsewhere(own, other)
            rows = np.flatnonzero(
                numbers(pc.and_(own.verdicts()["drop_reason"].is_null(), reasons.is_valid()))
            )
            flow.add(own, rows, reasons.take(rows), rate)
    return 0


def _same_records(before: _Side, after: _Side) -> bool:
    old, new = (side.graph.file("raw", side.shard, RECORDS).digest for side in (before, after))
    return old == new


def _fates_elsewhere(own: _Side, other: _Side | None) -> pa.Array:
    """For each of a side's documents, why the other side lacks it; null if it is kept there."""
    ids = own.ids()
    if not other:
        return constant("not in the input", len(ids))
    places = pc.index_in(ids, other.ids())
    reasons = whole(other.verdicts()["drop_reason"]).take(places)
    return pc.if_else(places.is_null(), "not in the input", reasons)


def sweep_values(text: str) -> tuple[str, list[float]]:
    """`key=50,100,200`, or `key=start:stop:steps`."""
    key, _, values = text.partition("=")
    try:
        if ":" not in values:
            return key, [float(value) for value in values.split(",")]
        start, stop, *steps = values.split(":")
        count = int(steps[0]) if steps else 8
        if not 2 <= count <= 100 or len(steps) > 1:
            raise ValueError(count)
        return key, np.linspace(float(start), float(stop), count).round(6).tolist()
    except ValueError as error:
        raise CorpusError(
            f"--sweep {text}: expected KEY=50,100,200 or KEY=START:STOP:STEPS, with 2 to 100 steps."
        ) from error
