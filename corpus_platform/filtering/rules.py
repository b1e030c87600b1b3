"""Applying bounds to stored signals."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from corpus_platform.core.arrays import categories, numbers, whole
from corpus_platform.core.compiled import F64, Bools
from corpus_platform.filtering.defaults import Layer, default_layers
from corpus_platform.filtering.settings import RuleSet, RuleSettings, Targets

LANGUAGE_RULE = "language"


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

    def bounds(self, language: str, domain: str) -> dict[str, dict[str, float | None]]:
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
        merged: dict[str, dict[str, float | None]] = {}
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


def judge(
    signals: pa.Table, domains: pa.Array, judged: Bools, policy: Policy
) -> dict[str, pa.Array]:
    """Every rule that each judged row fails, and the value and bound of the first."""
    share = target_share(signals["language_shares"], policy.targets)
    language_codes, languages = categories(signals["language"])
    domain_codes, domain_names = categories(domains)
    groups = language_codes * len(domain_names) + domain_codes
    first_value: F64 = np.full(len(groups), np.nan)
    first_bound = first_value.copy()
    failing_rows, failed_rules = [np.empty(0, np.int64)], list[str]()
    for group in np.unique(groups[judged]).tolist():
        rows = np.flatnonzero(judged & (groups == group))
        language, domain = divmod(group, len(domain_names))
        for rule, ends in policy.bounds(languages[language], domain_names[domain]).items():
            values = numbers(share if rule == LANGUAGE_RULE else signals[rule])[rows]
            for end, exceeds in (("min", np.less), ("max", np.greater)):
                if (bound := ends.get(end)) is None:
                    continue
                # A Python float is compared at the column's precision, so 3/10 meets a max of 0.3.
                fails = exceeds(values, float(bound))
                first = fails & np.isnan(first_bound[rows])
                first_value[rows[first]], first_bound[rows[first]] = values[first], bound
                failing_rows.append(rows[fails])
                failed_rules += [rule] * int(fails.sum())
    failing = np.concatenate(failing_rows)
    order = np.argsort(failing, kind="stable")
    offsets = np.searchsorted(failing[order], np.arange(len(groups) + 1)).astype(np.int32)
    names = pa.array(failed_rules, pa.string()).take(order)
    passed = np.isnan(first_bound)
    return {
        "drop_reason": names.take(pa.array(offsets[:-1], mask=passed)),
        "drop_value": pa.array(first_value.round(6), mask=passed),
        "drop_bound": pa.array(first_bound, mask=passed),
        "failed_rules": pa.ListArray.from_arrays(offsets, names),
        "target_language_share": share,
    }
