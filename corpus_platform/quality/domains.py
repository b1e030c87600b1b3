"""Telling a document's domain from keywords, its URL and its layout, and from a classifier."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from corpus_platform.core.arrays import numbers, text_batches, whole
from corpus_platform.core.compiled import F64, I64
from corpus_platform.quality.classifier import Classifier, features, features_of
from corpus_platform.quality.keywords import Keywords
from corpus_platform.quality.lexicon import FORMS, SCRIPT_PAIRS, SUBJECTS, Evidence
from corpus_platform.quality.settings import DomainRule
from corpus_platform.quality.structure import structure_strengths
from corpus_platform.text.units import Units, split_units

WEB = "web"
BUILT_IN = (WEB, *SUBJECTS, *FORMS)
# Strengths of evidence: enough to settle a domain, to suggest it, and too little to matter.
_SURE, _LIKELY, _ABSENT = 1.0, 0.7, 0.3
_CLASSIFIER_WEIGHT = 1.5
_CUSTOM_KEYWORDS = 3
_MIN_EXAMPLES = 20
# Per language, of what the rules label. The classifier would else learn to answer `web`.
_MAX_EXAMPLES = 150
# These lift rules, so a classifier alone may not assign them.
_NOT_PROSE = ("code", "math")
_TO_TRADITIONAL = {ord(pair[0]): pair[1] for pair in SCRIPT_PAIRS.split()}


@dataclass(frozen=True)
class DomainRules:
    custom: dict[str, DomainRule]
    builtin: bool

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*(BUILT_IN if self.builtin else [WEB]), *self.custom]))

    def strengths(self, units: Units, records: pa.Table) -> F64:
        """A column for each of `names`. `records` has `url` and `looks_like_code`."""
        names, strengths = self.names, _keywords(self).evidence(units).astype(np.float64)
        if self.builtin:
            for name, values in structure_strengths(units).items():
                strengths[:, names.index(name)] += values
            strengths[:, names.index("code")] += numbers(records["looks_like_code"]) * _LIKELY
        with_url = np.flatnonzero(numbers(records["url"].is_valid()))
        if len(with_url):
            places = _places(whole(records["url"]).take(with_url))
            for name, pattern, strength in self._url_patterns():
                matches = numbers(pc.match_substring_regex(places, pattern))
                strengths[with_url[matches], names.index(name)] += strength
        return strengths.round(4)

    def choose(self, strengths: F64) -> I64:
        """Each document's place in `names`: the user's own, then subjects, then forms, then web."""
        ranks = [0 if name in FORMS else 1 if name in BUILT_IN else 2 for name in self.names]
        chosen: I64 = np.where(strengths >= _SURE, strengths + 1e6 * np.array(ranks), 0).argmax(1)
        return chosen

    def _url_patterns(self) -> list[tuple[str, str, float]]:
        patterns = []
        for name, evidence in (SUBJECTS | FORMS if self.builtin else {}).items():
            patterns += [(name, evidence.urls, 2 * _SURE), (name, evidence.url_hints, _SURE / 2)]
        for name, rule in self.custom.items():
            starts = _places(pa.array(rule.urls, pa.string())).to_pylist()
            patterns += [(name, rf"^([^/]*\.)?{re.escape(start)}", 4 * _SURE) for start in starts]
        return [entry for entry in patterns if entry[1]]


def _places(urls: pa.Array) -> pa.Array:
    """`host/path` in lower case, without scheme, port or query."""
    pattern = r"^(?:[a-z]+://)?(?:\*\.)?([^/:?#]*)(?::\d+)?/?([^?#]*).*"
    return pc.replace_substring_regex(pc.utf8_lower(urls), pattern, r"\1/\2", max_replacements=1)


_KEYWORDS: dict[str, Keywords] = {}


def _keywords(rules: DomainRules) -> Keywords:
    if (key := repr(rules)) not in _KEYWORDS:
        columns: dict[str, dict[str, float]] = {name: {} for name in rules.names}
        for name, evidence in (SUBJECTS | FORMS if rules.builtin else {}).items():
            columns[name] |= _weighted(evidence)
        for name, rule in rules.custom.items():
            weight = _SURE / max(1, min(_CUSTOM_KEYWORDS, len(set(rule.keywords))))
            columns[name] |= dict.fromkeys(rule.keywords, weight)
        _KEYWORDS.clear()
        _KEYWORDS[key] = Keywords.of(list(columns.values()))
    return _KEYWORDS[key]


def _weighted(evidence: Evidence) -> dict[str, float]:
    return {
        phrase: weight / evidence.enough
        for weight, phrases in ((1, evidence.weak), (2, evidence.strong))
        for script in (phrases, phrases.translate(_TO_TRADITIONAL))
        for phrase in script.split(",")
    }


def train_classifier(rules: DomainRules, sample: pa.Table, effort: int) -> Classifier | None:
    """From each row's `declared` domain, or else the rules' verdict where they are clear."""
    declared = set(sample["declared"].drop_null().to_pylist()) - {WEB}
    labels = _labels(rules, sample, web_examples=_MAX_EXAMPLES * (4 if declared else 2))
    counts = Counter(labels[labels != ""].tolist())
    classes = [name for name, count in counts.items() if count >= _MIN_EXAMPLES]
    if len(classes) < 2:
        return None
    usable = np.isin(labels, classes)
    examples, labels = features_of(sample["text"].filter(usable)), labels[usable]
    is_web = (labels == WEB) & numbers(sample["declared"].is_null())[usable]
    if declared and is_web.any():
        # Rules call `web` whatever they do not know. A first classifier, which saw the other half
        # of those, weeds out the ones that resemble a declared source.
        is_checked = is_web & (np.cumsum(is_web) % 2 == 0)
        first = Classifier.train(examples.filter(~is_checked), labels[~is_checked].tolist(), effort)
        guesses = np.array(first.classes)[first.logits(examples).argmax(axis=1)]
        usable = ~is_web | (is_checked & ~np.isin(guesses, list(declared)))
        examples, labels = examples.filter(usable), labels[usable]
    return Classifier.train(examples, labels.tolist(), effort, sharp=rules.names == [WEB])


def _labels(rules: DomainRules, sample: pa.Table, web_examples: int) -> NDArray[np.str_]:
    """Empty for a row that is no example."""
    strengths = np.concatenate(
        [rules.strengths(units, records) for units, records in _batches(sample["text"], sample)]
    )
    strongest = strengths.max(axis=1)
    is_clear = (strongest >= _SURE) | (rules.names != [WEB]) & (strongest < _ABSENT)
    by_rules = np.where(is_clear, np.array(rules.names)[rules.choose(strengths)], "").tolist()
    labels, taken = sample["declared"].to_pylist(), Counter[tuple[str, str]]()
    for row, group in enumerate(zip(by_rules, sample["language"].to_pylist(), strict=True)):
        if not labels[row]:
            taken[group] += 1
            is_wanted = taken[group] <= (web_examples if group[0] == WEB else _MAX_EXAMPLES)
            labels[row] = group[0] if is_wanted else ""
    return np.array(labels, str)


@dataclass(frozen=True)
class DomainDetector:
    rules: DomainRules
    classifier: Classifier | None
    retired: list[str]
    """Classes of a pinned classifier that the recipe no longer has."""

    def detect(self, excerpts: pa.Array, records: pa.Table) -> pa.Array:
        chosen = [self._choose(*batch) for batch in _batches(excerpts, records)]
        return pa.array(self._names, pa.string()).take(np.concatenate(chosen))

    @cached_property
    def _names(self) -> list[str]:
        learnt = self.classifier.classes if self.classifier else []
        return list(dict.fromkeys(self.rules.names + learnt))

    def _choose(self, units: Units, records: pa.Table) -> I64:
        """Where the rules are not sure, the classifier's chance adds to their evidence."""
        strengths = self.rules.strengths(units, records)
        sure = self.rules.choose(strengths)
        support = np.pad(strengths, ((0, 0), (0, len(self._names) - strengths.shape[1])))
        if self.classifier:
            chances = np.zeros((len(units), len(self.classifier.classes)))
            chances[sure == 0] = self.classifier.chances(features(units).filter(sure == 0))
            for name, chance in zip(self.classifier.classes, chances.T, strict=True):
                if name not in self.retired:
                    own = support[:, self._names.index(name)]
                    own += chance * _CLASSIFIER_WEIGHT * (name not in _NOT_PROSE or own >= _ABSENT)
        support /= [_LIKELY if name in FORMS else _SURE for name in self._names]
        # Without rules there is nothing to fall back on, so the classifier's best guess stands.
        if self.rules.names != [WEB]:
            support[:, 0] = _SURE
        return np.where(sure > 0, sure, support.argmax(axis=1))


def _batches(texts: pa.Array, records: pa.Table) -> Iterator[tuple[Units, pa.Table]]:
    start = 0
    for batch in text_batches(texts):
        yield split_units(batch), records.slice(start, len(batch))
        start += len(batch)
