"""Applying bounds to stored signals."""

from collections import defaultdict
from collections.abc import Callable, Container
from dataclasses import dataclass
from itertools import compress, product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import Column, categories, numbers, offsets_of, whole
from corpus_platform.core.compiled import F64, I64, Bools
from corpus_platform.filtering.defaults import Layer, default_layers
from corpus_platform.filtering.settings import RuleSet, RuleSettings, Targets

LANGUAGE_RULE = "language"
# How a value fails each end, and which of several bounds is the strictest.
_ENDS = {"min": (np.less, np.nanmax), "max": (np.greater, np.nanmin)}

Bounds = dict[str, dict[str, float | None]]


@dataclass(frozen=True)
class Policy:
    """Everything that decides the verdicts of one source."""

    targets: Targets
    min_share: float
    rules: RuleSettings | None
    source_rules: RuleSet
    raw_web: bool
    block_rules: Layer
    """They hold even where `rules` is false."""

    def bounds(self, language: str, domain: str) -> Bounds:
        """The defaults, under the recipe's rules for all, the language, the domain, the source."""
        layers: list[Layer] = [self.block_rules]
        # Comments and strings in any language leave code as useful as it was.
        if self.targets != "any" and domain != "code":
            layers.append({LANGUAGE_RULE: {"min": self.min_share}})
        if rules := self.rules:
            if rules.defaults:
                layers += default_layers(language, domain, raw_web=self.raw_web)
            layers += [
                rules.model_extra or {},
                rules.languages.get(language, {}),
                rules.domains.get(domain, {}),
            ]
        merged: Bounds = {}
        for layer in [*layers, self.source_rules]:
            for signal, ends in layer.items():
                merged.setdefault(signal, {}).update(ends)
        return merged


def target_share(language_shares: pa.ChunkedArray, targets: Targets) -> pa.Array:
    """The share of the wanted languages together; null where no language was found."""
    shares = whole(language_shares)
    counts = np.diff(numbers(shares.offsets))
    values = numbers(shares.items).astype(np.float64)
    if targets != "any":
        values *= numbers(pc.is_in(shares.keys, pa.array(targets)))
    sums = np.bincount(np.repeat(np.arange(len(counts)), counts), values, len(counts))
    return pa.array(sums.round(6).astype(np.float32), mask=counts == 0)


class Checks:
    """A policy's bounds for some documents, by their languages and domains."""

    def __init__(self, policy: Policy, languages: Column, domains: Column) -> None:
        self._targets = policy.targets
        self._groups, self._pairs = _groups(languages, domains)
        self._checks = _checks([policy.bounds(*pair) for pair in self._pairs])

    def terms(self) -> dict[str, list[Any]]:
        """By rule, all that decides which of the documents fail it, apart from their signals."""
        found: dict[str, list[Any]] = {}
        for (rule, end), (bounds, _) in self._checks.items():
            targets = self._targets if rule == LANGUAGE_RULE else None
            found.setdefault(rule, [self._pairs, targets]).append([end, bounds.tolist()])
        return found

    def judge(
        self, read: Callable[[list[str]], pa.Table], judged: Bools, skipped: Container[str] = ()
    ) -> dict[str, pa.Array]:
        """Every rule that each judged row fails, and the value and bound of the first.

        `read` gives the signals of these names.
        """
        checks = {key: own for key, own in self._checks.items() if key[0] not in skipped}
        names, groups = list(dict.fromkeys(rule for rule, _ in checks)), self._groups
        signals = read([name for name in names if name != LANGUAGE_RULE])
        share = pa.nulls(len(groups), pa.float32())
        if LANGUAGE_RULE not in skipped:
            share = target_share(read(["language_shares"])["language_shares"], self._targets)
        failures = [np.empty((5, 0))]
        for (rule, end), (bounds, places) in checks.items():
            values = numbers(share if rule == LANGUAGE_RULE else signals[rule])
            exceeds, strictest = _ENDS[end]
            # Compared at the column's precision, so that 3/10 meets a max of 0.3.
            limits = bounds.astype(np.result_type(values, 0.0))
            rows = np.flatnonzero(exceeds(values, strictest(limits)))
            rows = rows[judged[rows] & exceeds(values[rows], limits[groups[rows]])]
            own, name = groups[rows], np.full(len(rows), names.index(rule))
            failures.append(np.array([rows, places[own], name, values[rows], bounds[own]], float))
        return _verdicts(failures, names, len(groups)) | {"target_language_share": share}


def _verdicts(failures: list[F64], names: list[str], count: int) -> dict[str, pa.Array]:
    """A failure is a row, the rule's place and its number in `names`, the value and the bound."""
    table = np.concatenate(failures, axis=1)
    rows, _, rules, values, bounds = table[:, np.lexsort(table[1::-1])]
    counts = np.bincount(rows.astype(np.int64), minlength=count)
    offsets = offsets_of(counts).astype(np.int32)
    failed = pa.array(names, pa.string()).take(rules.astype(np.int32))
    firsts = pa.array(offsets[:-1], mask=counts == 0)
    return {
        "drop_reason": failed.take(firsts),
        "drop_value": pa.array(values.round(6)).take(firsts),
        "drop_bound": pa.array(bounds).take(firsts),
        "failed_rules": pa.ListArray.from_arrays(offsets, failed),
    }


def _groups(languages: Column, domains: Column) -> tuple[I64, list[tuple[str, str]]]:
    """A number for each row's language and domain, and the pairs that occur."""
    (rows, language_names), (columns, domain_names) = map(categories, (languages, domains))
    cells = rows * len(domain_names) + columns
    occurs = np.bincount(cells) > 0
    pairs = compress(product(language_names, domain_names), occurs)
    return (occurs.cumsum() - 1)[cells], list(pairs)


def _checks(by_group: list[Bounds]) -> dict[tuple[str, str], F64]:
    """By rule and end: each group's bound, or NaN, and the rule's place in that group's order."""
    checks = defaultdict[tuple[str, str], list[tuple[float, float]]](
        lambda: [(np.nan, np.nan)] * len(by_group)
    )
    for group, bounds in enumerate(by_group):
        for place, (rule, end) in enumerate(product(bounds, _ENDS)):
            if (bound := bounds[rule].get(end)) is not None:
                checks[rule, end][group] = bound, place
    return {key: np.array(own, float).T for key, own in checks.items()}
