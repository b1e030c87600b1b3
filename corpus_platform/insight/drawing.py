"""Drawing documents for a reviewer or a model to label."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import categories, numbers
from corpus_platform.core.compiled import Bools
from corpus_platform.core.errors import CorpusError
from corpus_platform.core.hashing import id_numbers, lottery
from corpus_platform.dedup.clusters import resembling
from corpus_platform.dedup.settings import DedupSettings
from corpus_platform.engines.processes import ProcessPool
from corpus_platform.insight.ledger import require_built
from corpus_platform.stages import filtered, takedowns
from corpus_platform.stages.graph import Graph, Shard
from corpus_platform.stages.raw import RECORDS, TEXT
from corpus_platform.stages.runner import Runner
from corpus_platform.stages.signals import FINGERPRINTS, SIGNALS
from corpus_platform.store.stored import side_by_side

KEPT, DROPPED, DISPUTED = "kept", "dropped", "disputed"


@dataclass(frozen=True)
class Drawn:
    facts: dict[str, Any]
    """Its row of `Verdicts.table`, with `source`."""
    text: str
    stratum: str
    stratum_size: int


class Verdicts:
    """What rules and scores decided, before any reviewer overrode it."""

    def __init__(self, graph: Graph) -> None:
        if not graph.recipe.quality:
            raise CorpusError("Labels have no effect while `quality` is false.")
        self.graph, graph.recalls_listings = graph, True
        # New labels make the verdicts stale, and those come from stored columns alone.
        runner = Runner(graph, ProcessPool(1), wanted=lambda stage, _: stage.name == "filtered")
        runner.run("takedowns")
        require_built(runner, "takedowns")
        named = [
            graph.file("signals", shard, FINGERPRINTS).table().take(numbers(own.column("row")))
            for shard in (graph.shards if graph.recipe.takedown else ())
            if (own := graph.file("takedowns", shard, takedowns.NAMED)).rows
        ]
        self._named = pa.concat_tables(named) if named else None

    def _is_taken_down(self, shard: Shard) -> Bools | bool:
        """The named documents and their copies, which a build finds only after the verdicts."""
        if not self._named:
            return False
        fingerprints = self.graph.file("signals", shard, FINGERPRINTS).table()
        return resembling(
            fingerprints, self._named, (self.graph.recipe.dedup or DedupSettings()).matcher
        )

    def table(self, shard: Shard) -> pa.Table:
        """`fate` is null for what no label can bring back, which is never shown or sent."""
        table = side_by_side(
            self.graph.file("cleaned", shard, RECORDS).table(["id"]),
            self.graph.file("signals", shard, SIGNALS).table(["language"]),
            self.graph.file("filtered", shard, filtered.VERDICTS).table(),
        )
        is_reviewed_out = pc.equal(table["drop_reason"], filtered.REVIEW).fill_null(False)
        fails = numbers(pc.list_value_length(table["failed_rules"])) > 0
        passes = ~fails | numbers(is_reviewed_out)
        fates = np.where(numbers(table["disputed"]), DISPUTED, np.where(passes, KEPT, DROPPED))
        is_final = filtered.is_final(table) | self._is_taken_down(shard)
        added = {"passes": passes, "fate": pa.array(fates, pa.string(), mask=is_final)}
        return side_by_side(table, pa.table(added))

    def draw(
        self,
        count: int,
        stratify: Callable[[pa.Table], pa.Array],
        without: Collection[str],
        max_chars: int,
    ) -> list[Drawn]:
        """As many from each value of `stratify`, and within it from each source, as can be had."""
        sizes = Counter[tuple[str, str]]()
        best: dict[tuple[str, str], list[tuple[int, int, int]]] = defaultdict(list)
        excluded = pa.array(without, pa.string())
        for index, shard in enumerate(self.graph.shards):
            table = self.table(shard)
            tickets = lottery(id_numbers(table["id"]), self.graph.recipe.seed, "labels")
            is_new = ~numbers(pc.is_in(table["id"], excluded))
            strata = pc.if_else(table["fate"].is_valid(), stratify(table), None)
            codes, kinds = categories(strata.fill_null(""))
            for code, kind in enumerate(kinds):
                if kind:
                    sizes[kind, shard.source] += int((codes == code).sum())
                    fresh = np.flatnonzero((codes == code) & is_new)
                    rows = fresh[np.argsort(tickets[fresh])[:count]].tolist()
                    own = best[kind, shard.source] + [(int(tickets[r]), index, r) for r in rows]
                    best[kind, shard.source] = sorted(own)[:count]
        by_shard = defaultdict(list)
        for stratum, (ticket, index, row) in _evenly(best, count):
            by_shard[index].append((ticket, stratum, row))
        drawn = {}
        for index, chosen in by_shard.items():
            shard, rows = self.graph.shards[index], [row for *_, row in chosen]
            texts = self.graph.file("cleaned", shard, TEXT).column("text").take(rows)
            starts = pc.utf8_slice_codeunits(texts, 0, max_chars).to_pylist()
            facts = self.table(shard).take(rows).append_column("chars", pc.utf8_length(texts))
            for (ticket, stratum, _), found, text in zip(
                chosen, facts.to_pylist(), starts, strict=True
            ):
                # Not by the ticket itself, which would put the large strata first.
                drawn[found["id"][::-1], ticket] = Drawn(
                    found | {"source": shard.source}, text, "/".join(stratum), sizes[stratum]
                )
        return [drawn[key] for key in sorted(drawn)]

    def passes(self, ids: Collection[str]) -> dict[str, bool]:
        wanted, found = pa.array(ids, pa.string()), dict[str, bool]()
        for table in map(self.table, self.graph.shards if ids else ()):
            own = table.filter(pc.is_in(table["id"], wanted))
            found |= zip(own["id"].to_pylist(), own["passes"].to_pylist(), strict=True)
        return found


def _evenly(best: dict[tuple[str, str], list[Any]], count: int) -> Iterator[Any]:
    """Kinds take turns, and within a kind its sources do."""
    turns = []
    for kind in sorted({kind for kind, _ in best}):
        own = sorted(
            (rank, stratum, entry)
            for stratum, entries in best.items()
            if stratum[0] == kind
            for rank, entry in enumerate(entries)
        )
        turns += [(turn, stratum, entry) for turn, (_, stratum, entry) in enumerate(own)]
    return ((stratum, entry) for _, stratum, entry in sorted(turns)[:count])
