"""Rules that could never apply, and so would fail in silence."""

from collections.abc import Iterator

from corpus_platform.core.errors import RecipeError, suggest
from corpus_platform.filtering.catalog import SIGNALS
from corpus_platform.filtering.settings import RuleSet
from corpus_platform.quality.lexicon import FORMS, SUBJECTS
from corpus_platform.recipe.document import Document, Place
from corpus_platform.recipe.model import Recipe

_SHARES = {name for name, meaning in SIGNALS.items() if meaning.startswith("Share ")}


def check_rules(recipe: Recipe, document: Document, signals: list[str]) -> None:
    for place, cause in _faults(recipe, signals):
        raise RecipeError(document.error(place, cause))


def _faults(recipe: Recipe, signals: list[str]) -> Iterator[tuple[Place, str]]:
    for place, rules in _rule_sets(recipe):
        for name, ends in rules.items():
            if name not in signals:
                yield (*place, name), f"unknown signal. {suggest(name, signals)}"
            for end, value in ends.items():
                if name in _SHARES and value and value > 1:
                    yield (*place, name, end), f"a share is at most 1. Did you mean {value:g}%?"
    domains = _domains(recipe)
    for name in recipe.rules.domains if recipe.rules else ():
        if name not in domains:
            yield ("rules", "domains", name), f"unknown domain. {suggest(name, domains)}"


def _rule_sets(recipe: Recipe) -> Iterator[tuple[Place, RuleSet]]:
    if rules := recipe.rules:
        yield ("rules",), rules.model_extra or {}
        for key, named in (("languages", rules.languages), ("domains", rules.domains)):
            yield from ((("rules", key, name), own) for name, own in named.items())
    for name, source in recipe.sources.items():
        yield ("sources", name, "rules"), source.rules


def _domains(recipe: Recipe) -> list[str]:
    declared = [source.domain for source in recipe.sources.values() if source.domain]
    detecting = recipe.quality and recipe.quality.domains
    return ["web", *SUBJECTS, *FORMS, *declared, *(detecting.custom if detecting else ())]
