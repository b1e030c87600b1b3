"""The shares of documents that are lost, by cause, and how far a sample can be trusted."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from corpus_platform.core.intervals import wilson
from corpus_platform.stages import tally
from corpus_platform.stages.graph import Graph

FILTER_STAGES = ("raw", "cleaned", "filtered")
FILTERED, DUPLICATES, RULE, LANGUAGE = "filtered", "duplicates", "rule", "language"
# Records that a source's own settings pass over. Their number says nothing of its quality.
_LEFT_OUT = ("subset", "time_window", "held_out_split", "not_data", "not_text", "http_status")
# Three standard errors: one false alarm in 700 at the very edge of a range.
_Z = 3

# What is counted, and for a rule or a language its name.
Series = tuple[str, str]
OVERALL: Series = (FILTERED, "")


class Rate(NamedTuple):
    lost: float
    of: int

    @property
    def value(self) -> float:
        return self.lost / self.of if self.of else 0.0

    @property
    def interval(self) -> tuple[float, float]:
        return wilson(self.value, self.of, _Z) if self.of else (0.0, 1.0)

    def is_outside(self, low: float, high: float) -> bool:
        """By more than chance explains."""
        least, most = self.interval
        return (least > high and self.value > high) or (most < low and self.value < low)


class Rates(dict[Series, Rate]):
    """A rule that dropped nothing has a rate of 0; a language that is absent has no documents."""

    def __missing__(self, series: Series) -> Rate:
        return Rate(0, self[OVERALL].of if series[0] == RULE else 0)

    @classmethod
    def of(cls, groups: Iterable[tally.Group]) -> Rates:
        lost, languages = Counter[Series](), Counter[str]()
        for group in groups:
            languages[group["language"]] += group["documents"]
            if group["drop_stage"] in FILTER_STAGES:
                for series in OVERALL, (RULE, group["drop_reason"]), (LANGUAGE, group["language"]):
                    lost[series] += group["documents"]
            elif group["drop_stage"] == DUPLICATES:
                lost[DUPLICATES, ""] += group["documents"]
        sizes = dict.fromkeys([OVERALL, (DUPLICATES, ""), *lost], languages.total())
        sizes |= {(LANGUAGE, name): count for name, count in languages.items()}
        return cls({series: Rate(lost[series], size) for series, size in sizes.items()})

    @classmethod
    def from_rows(cls, rows: list[list[Any]]) -> Rates:
        return cls({(kind, name): Rate(lost, of) for kind, name, lost, of in rows})

    def rows(self) -> list[list[Any]]:
        return [[*series, *rate] for series, rate in sorted(self.items())]


def _judged(groups: list[tally.Group]) -> list[tally.Group]:
    return [g for g in groups if g["drop_stage"] != "raw" or g["drop_reason"] not in _LEFT_OUT]


def by_source(graph: Graph) -> dict[str, Rates]:
    books: dict[str, list[tally.Group]] = defaultdict(list)
    for shard, stats in graph.stats("curated"):
        books[shard.source] += stats["groups"]
    return {source: Rates.of(_judged(groups) or groups) for source, groups in books.items()}


def by_shard(graph: Graph) -> dict[str, dict[str, Rates]]:
    """By source, then by the shard's name."""
    found: dict[str, dict[str, Rates]] = defaultdict(dict)
    for shard, stats in graph.stats("curated"):
        found[shard.source][shard.name] = Rates.of(_judged(stats["groups"]))
    return found
