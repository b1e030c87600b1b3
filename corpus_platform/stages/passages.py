"""The `duplicates` stage's choice of who keeps each repeated passage."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from corpus_platform.core.arrays import categories, numbers
from corpus_platform.core.compiled import U64, Bools
from corpus_platform.dedup.passages import LINES, NOTHING, PASSAGES, Pages, award
from corpus_platform.dedup.sentences import Sentences
from corpus_platform.dedup.settings import PassageSettings
from corpus_platform.stages import filtered
from corpus_platform.stages.circuit import Circuit, Step
from corpus_platform.stages.copies import COPIES
from corpus_platform.stages.entrants import Batch, Entrants
from corpus_platform.stages.graph import Graph, Rounds, Shard
from corpus_platform.stages.recurring import RECURRING, weight_of
from corpus_platform.stages.task import Stats
from corpus_platform.store.stored import Stored

CUTTING = Circuit("duplicates", "passages")
"""Gives `CUTS`."""
CUTS = pa.schema(dict.fromkeys(("row", "start", "end"), pa.int64()) | {"is_stub": pa.bool_()})
# A stored sentence may open several windows.
_GROWTH = 2


def rounds(graph: Graph, settings: PassageSettings, batches: list[Batch]) -> Rounds:
    members = [
        _Claimant(suspects, _Kept.of(graph, batch.shard, index) if batch.shard else None, settings)
        if (suspects := RECURRING.file(graph, index))
        else None
        for index, batch in enumerate(batches)
    ]
    yield from CUTTING.rounds(graph, members, Step(_award))


def summary(graph: Graph) -> Stats:
    parts = CUTTING.stats(graph)
    return {name: sum(part[name] for part in parts) for name in ("documents", "bytes", "stubs")}


@dataclass(frozen=True)
class _Kept:
    """What document dedup left of a shard."""

    entrants: Entrants
    copies: Stored | None
    domains: Stored

    @classmethod
    def of(cls, graph: Graph, shard: Shard, index: int) -> _Kept:
        domains = graph.file("filtered", shard, filtered.DOMAINS)
        return cls(Entrants.of(graph, shard), COPIES.file(graph, index), domains)

    def read(self) -> tuple[Bools, Bools]:
        """Whether each row is kept, and whether it is in a cluster."""
        is_kept = self.entrants.chosen().copy()
        is_member = np.zeros_like(is_kept)
        if self.copies:
            rows, reasons = self.copies.table(["row", "reason"]).columns
            is_kept[numbers(rows)], is_member[numbers(rows)] = numbers(reasons.is_null()), True
        return is_kept, is_member


@dataclass(frozen=True)
class _Claimant:
    suspects: Stored
    kept: _Kept | None
    """None in an earlier release, which loses nothing."""
    settings: PassageSettings

    @property
    def weight(self) -> int:
        return _GROWTH * weight_of(self.suspects)

    def ask(self) -> tuple[pa.Table, U64]:
        table, pages = self._pages
        claims = pages.claims(numbers(table["standing"]), numbers(table["place"]))
        return claims, numbers(claims["window"])

    def settle(self, answers: pa.Table) -> tuple[pa.Table, Stats]:
        if not self.kept:
            return CUTS.empty_table(), {}
        table, pages = self._pages
        cuts = pages.cuts(numbers(table["place"]), answers)
        rows, is_stub = numbers(table["row"])[cuts.documents], cuts.is_stub
        # Its copies name it as their survivor, so it stays, and whole.
        chosen = ~(is_stub & numbers(table["has_copies"])[cuts.documents])
        stats = {
            "documents": len(np.unique(rows[~is_stub])),
            "bytes": int((cuts.ends - cuts.starts)[~is_stub].sum()),
            "stubs": len(np.unique(rows[chosen & is_stub])),
        }
        return pa.table([rows, cuts.starts, cuts.ends, is_stub], schema=CUTS).filter(chosen), stats

    @cached_property
    def _pages(self) -> tuple[pa.Table, Pages]:
        table, settings = self.suspects.table(), self.settings
        exposure = np.full(len(table), NOTHING)
        if self.kept:
            is_kept, is_member = (own[numbers(table["row"])] for own in self.kept.read())
            table = table.append_column("has_copies", [is_member]).filter(is_kept)
            codes, domains = categories(self.kept.domains.column("domain").take(table["row"]))
            by_domain = dict.fromkeys(settings.lines_only, LINES)
            by_domain |= dict.fromkeys(settings.spare, NOTHING)
            exposure = np.array([by_domain.get(name, PASSAGES) for name in domains], np.int64)[
                codes
            ]
            if "code" in settings.spare:
                has_code = numbers(table["looks_like_code"])
                exposure[has_code] = np.minimum(exposure[has_code], LINES)
        return table, Pages(Sentences.of(table["sentences"]), exposure, settings)


def _award(tables: Iterator[pa.Table]) -> tuple[pa.Table, Stats]:
    return award(pa.concat_tables(tables)), {}
